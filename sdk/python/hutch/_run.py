"""The launcher's process, and the commands that steer it. All of this blocks."""

import json
import os
import socket
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from ._call import STDERR, STDOUT, Call, Listener
from ._errors import EndedError, HutchError, LimitError, RefusedError

Path = str | os.PathLike[str]
FAILED = 125


class Run:
    """What both kinds of sandbox share."""

    id: str
    """By which hutch's commands and the audit log know the run."""

    def __init__(
        self,
        image: Path,
        *,
        bind: Mapping[str, Path] | None = None,
        limits: Mapping[str, str] | None = None,
        name: str | None = None,
        emulate: bool = False,
        options: Sequence[str] = (),
        timeout: float | None = 600,
        max_reply: int = 256 << 20,
        program: Path = "hutch",
    ) -> None:
        """Takes the options of `hutch run`: `options` holds any that has no keyword here.

        `timeout` is the default for each call, in seconds, and `max_reply` the most bytes that one
        may return.
        """
        self.timeout, self.max_reply = timeout, max_reply
        self.result: dict[str, Any] | None = None
        """What `hutch run --result` wrote, once the sandbox is closed."""
        self._program = os.fspath(program)
        self._words = [os.path.abspath(image), *options]
        self._words += [f"--bind={key}={os.fspath(value)}" for key, value in (bind or {}).items()]
        self._words += [f"--limit={key}={value}" for key, value in (limits or {}).items()]
        self._words += [f"--name={name}"] * bool(name) + ["--emulate"] * emulate
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = -1
        self._calls: dict[socket.socket, Any] = {}  # that go on, each with its lock for sending
        self._has_told_of_end = False
        self._ending = threading.Lock()
        runs.add(self)

    def _leave_to_parent(self) -> None:
        """A child that kept these open would keep the run and its commands from ending."""
        self._ending = threading.Lock()
        if self._process and self._process.stdout:
            self._process.stdout.close()
        while self._calls:
            self._calls.popitem()[0].close()

    def _start(self) -> None:
        """The run ends when nobody reads its stdout any more, and so with this process."""
        if self._process:
            return
        # `run` would start an image's own program. This refuses such an image, and boots nothing.
        self._command("mcp", self._words[0], failure=RefusedError)
        self._report = tempfile.TemporaryFile()
        words = ["run", *self._words, f"--result=/dev/fd/{self._report.fileno()}"]
        self._process = subprocess.Popen(
            [self._program, *words],
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            pass_fds=[self._report.fileno()],
            start_new_session=True,
        )
        try:
            self._find_calls()
        except BaseException:
            self._end()
            raise

    def _find_calls(self) -> None:
        assert self._process and self._process.stdout
        self.id = self._process.stdout.readline(100).decode(errors="replace").strip()
        listed = json.loads(self._command("ps", "--format=json"))["runs"]
        paths = [run.get("calls") for run in listed if run["id"] == self.id]
        if not any(paths):
            cause = self._end().get("error") or "the run has ended"
            raise RefusedError(cause)
        folder, name = os.path.split(paths[0])
        self._folder = os.open(folder, os.O_PATH)
        self._address = f"/proc/self/fd/{self._folder}/{name}"  # the whole path may be too long

    def _end(self) -> dict[str, Any]:
        with self._ending:
            if self._process and self._process.stdout and self.result is None:
                self._process.stdout.close()
                self._process.wait()
                with self._report as report:
                    report.seek(0)
                    self.result = json.loads(report.read() or "{}")
                folder, self._folder = self._folder, -1
                if folder >= 0:
                    os.close(folder)
        return self.result or {}

    def _close(self, is_failing: bool) -> None:
        was_open = self.result is None
        result = self._end()
        if (
            was_open
            and result.get("status") == FAILED
            and not (is_failing or self._has_told_of_end)
        ):
            raise (LimitError if result["limit"] else HutchError)(result["error"])

    def _explain_end(self) -> HutchError:
        if not self._process:
            return HutchError("the sandbox has not been started: use `with`, or call start()")
        self._has_told_of_end = True
        result = self._end()
        kind = LimitError if result.get("limit") else EndedError
        return kind(result.get("error") or "the run has ended")

    def _command(self, *words: str, failure: type[HutchError] = HutchError) -> bytes:
        try:
            done = subprocess.run(
                [self._program, *words], stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise HutchError(f"can't start {self._program}: {error.strerror}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().removeprefix("hutch: error: ")
            raise RefusedError(said) if done.returncode == 1 else failure(said)
        return done.stdout

    def _steer(self, verb: str, *words: str) -> bytes:
        if not self._process or self._process.poll() is not None:
            raise self._explain_end()
        return self._command(verb, self.id, *words)

    def _connect(
        self, call: Call, on_stdout: Listener | None, on_stderr: Listener | None
    ) -> socket.socket:
        call.room, call.listeners = self.max_reply, {STDOUT: on_stdout, STDERR: on_stderr}
        if self._folder < 0:
            raise self._explain_end()
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self._address)
        except (ConnectionError, FileNotFoundError):
            connection.close()
            raise self._explain_end() from None
        return connection


runs: weakref.WeakSet[Run] = weakref.WeakSet()


def leave_to_parent() -> None:
    for run in runs:
        run._leave_to_parent()


os.register_at_fork(after_in_child=leave_to_parent)
