"""People with keys and policies of their own, and a proxy that can spoil a registry's answers."""

import http.client
import http.server
import json
import os
import subprocess
import tempfile
import threading
from pathlib import Path

IMAGE = Path(os.environ["PWD"], "hello.hutch")
CHECKOUT = Path(os.environ["PWD"], "hello.spec")
INDEX = "application/vnd.oci.image.index.v1+json"


class User:
    """The builder is the user whose key signed the fixtures."""

    def __init__(self, test, registry, is_builder=False):
        self.test = test
        self.home = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.env = os.environ | registry.environment | {"XDG_STATE_HOME": str(self.home)}
        if not is_builder:
            self.env["XDG_CONFIG_HOME"] = str(self.home)

    def run(self, *command, expect=0):
        done = subprocess.run(command, cwd=self.home, env=self.env, capture_output=True, text=True)
        self.errors = done.stderr
        self.test.assertEqual(done.returncode, expect, done.stderr)
        return done.stdout.strip()

    def hutch(self, *arguments, expect=0):
        return self.run("hutch", *arguments, expect=expect)

    def push(self, image, reference, *options):
        return json.loads(self.hutch("push", image, reference, *options, "--format", "json"))

    def public_key(self):
        path = self.home / "key.pub"
        path.write_text(self.hutch("key", "show") + "\n")
        return path

    def signature_count(self, reference):
        self.hutch("pull", reference, "-o", "counted.hutch")
        return (
            len(json.loads((self.home / "counted.hutch/index.json").read_text())["manifests"]) - 1
        )


class Exchange(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(f"{self.command} {self.path}")
        self.answer(*(self.server.meddle(self) or self.forward()))

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    def forward(self):
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, self.body, dict(self.headers))
        with upstream.getresponse() as response:
            return response.status, dict(response.headers), response.read()

    def answer(self, status, headers, body):
        self.send_response(status)
        headers.pop("Transfer-Encoding", None)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
            self.close_connection = len(body) < int(headers.get("Content-Length", 0))

    def log_message(self, *arguments):
        pass


class Proxy(http.server.ThreadingHTTPServer):
    """MEDDLE gets each exchange, and returns a status, headers and body, or None to pass it on."""

    def __init__(self, test, registry, meddle, context=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.upstream, self.meddle, self.seen = registry.host, meddle, []
        self.host = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)

    def handle_error(self, request, address):
        """hutch hangs up on answers that it refuses."""
