"""The servers on loopback that some commands need, each for as long as its `with` lasts."""

import contextlib
import functools
import http.server
import threading
from types import SimpleNamespace

from harness.registry import Registry


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web(disk):
    """Serves $WEB/data."""
    folder = disk.aside / "web"
    folder.mkdir(exist_ok=True)
    (folder / "data").write_bytes(bytes(range(256)) * 200)
    handler = functools.partial(Files, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *_: None  # its clients get killed
        threading.Thread(target=server.serve_forever, daemon=True).start()
        disk.environment |= {"WEB": f"http://127.0.0.1:{server.server_port}"}
        disk.environment |= {"no_proxy": "127.0.0.1"}
        yield
        server.shutdown()


@contextlib.contextmanager
def registry(disk):
    """An empty one at $REGISTRY."""
    with contextlib.ExitStack() as cleanups:
        started = Registry(SimpleNamespace(addClassCleanup=cleanups.callback), guarded=False)
        disk.environment |= started.environment | {"REGISTRY": started.host}
        yield
