"""The sandbox for plain Python. Several threads may use one at once."""

import contextlib
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ._call import EVAL, INTERRUPT, READ, WINDOW, WRITE, Call, Listener, exec_call
from ._errors import CallTimeout, FileError
from ._results import EvalResult, ExecResult
from ._run import Path, Run


class Sandbox(Run):
    """A run of an image that has an executor. It starts at `with`, or at start()."""

    def start(self) -> "Sandbox":
        self._start()
        return self

    def close(self) -> None:
        """Ends the run, which hands back its outputs and changes. Raises if any of them is lost."""
        self._close(False)

    def __enter__(self) -> "Sandbox":
        return self.start()

    def __exit__(self, kind: type | None, *_: Any) -> None:
        self._close(kind is not None)

    def exec(
        self,
        args: Sequence[str],
        *,
        stdin: bytes | str | None = None,
        workdir: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        check: bool = True,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> ExecResult:
        """Runs a command. A listener gets that stream as it comes, in place of the result."""
        call = exec_call(args, stdin, workdir, env)
        return self._make(call, timeout, on_stdout, on_stderr).exec_result(check)

    def eval(
        self,
        code: str,
        *,
        timeout: float | None = None,
        check: bool = True,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> EvalResult:
        """Runs Python in the interpreter, which keeps its variables."""
        return self._make(Call(EVAL, [f"a{code}"]), timeout, on_stdout, on_stderr).eval_result(
            check
        )

    def read(self, path: str) -> bytes:
        return self._make(Call(READ, [f"a{path}"])).exec_result(True, FileError).stdout

    def write(self, path: str, data: bytes | str) -> None:
        """Makes or replaces the file, whole or not at all, and makes the folders above it."""
        self._make(Call(WRITE, [f"a{path}"], data)).exec_result(True, FileError)

    def checkpoint(self) -> str:
        return self._steer("checkpoint").decode().strip()

    def rollback(self, checkpoint: str) -> None:
        self._steer("rollback", "--", checkpoint)

    def fork(
        self,
        *,
        bind: Mapping[str, Path] | None = None,
        limits: Mapping[str, str] | None = None,
        name: str | None = None,
        options: Sequence[str] = (),
    ) -> "Sandbox":
        """Starts a copy, with the options of `hutch fork`. It ends with this one at the latest."""
        return self._plan_fork(bind=bind, limits=limits, name=name, options=options).start()

    def changes(self) -> bytes:
        """The workspace's changes so far, as a patch."""
        return self._steer("changes", "--format=patch")

    def interrupt(self) -> None:
        """Does what Ctrl-C would to each call that other threads are waiting for."""
        for connection, sending in self._calls.copy().items():
            with sending, contextlib.suppress(OSError):
                connection.sendall(INTERRUPT)

    def _make(
        self,
        call: Call,
        timeout: float | None = None,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> Call:
        timeout = self.timeout if timeout is None else timeout
        deadline = None if timeout is None else time.monotonic() + timeout
        sending = threading.Lock()
        with self._connect(call, on_stdout, on_stderr) as connection:
            try:
                while call.status is None:
                    if deadline is not None:
                        if (left := deadline - time.monotonic()) <= 0:
                            raise TimeoutError
                        connection.settimeout(left)
                    # If the host has closed its end, it has first said why.
                    with sending, contextlib.suppress(ConnectionError):
                        if data := call.outgoing():
                            connection.sendall(data)
                    self._calls[connection], data = sending, b""
                    with contextlib.suppress(ConnectionError):
                        data = connection.recv(WINDOW)
                    call.take(data)
            except TimeoutError:
                raise CallTimeout(f"the call did not end in {timeout} s") from None
            finally:
                self._calls.pop(connection, None)
        return call
