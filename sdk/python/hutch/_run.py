"""The launcher's process, and the commands that steer it. All of this blocks."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ._call import STDERR, STDOUT, Call, Listener
from ._errors import EndedError, HutchError, LimitError, RefusedError

Path = str | os.PathLike[str]
FAILED = 125

Kind = TypeVar("Kind", bound="Run")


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
        self._parent: Run | None = None
        self._forks: set[Run] = set()  # that have not been closed
        self._has_started = False
        self._owner = os.getpid()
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

    def _plan_fork(self: Kind, **options: Any) -> Kind:
        """It has yet to be started."""
        fork = object.__new__(type(self))
        options |= {"timeout": self.timeout, "max_reply": self.max_reply, "program": self._program}
        Run.__init__(fork, self._words[0], **options)
        fork._parent = self
        return fork

    def _start(self) -> None:
        if self._has_started:
            return
        self._report = tempfile.TemporaryFile()
        words = [*self._words[1:], f"--result=/dev/fd/{self._report.fileno()}"]
        try:
            if self._parent:
                self._start_fork(self._parent, words)
            else:
                self._launch(words)
        except BaseException:
            self._report.close()
            raise
        self._has_started = True
        try:
            if self._process and self._process.stdout:
                self.id = self._process.stdout.readline(100).decode(errors="replace").strip()
            self._find_calls()
        except BaseException:
            self._end()
            raise

    def _launch(self, words: list[str]) -> None:
        """The run ends when nobody reads its stdout any more, and so with this process."""
        # `run` would start an image's own program. This refuses such an image, and boots nothing.
        self._command("mcp", self._words[0], failure=RefusedError)
        self._process = subprocess.Popen(
            [self._program, "run", self._words[0], *words],
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            pass_fds=[self._report.fileno()],
            start_new_session=True,
        )

    def _start_fork(self, parent: "Run", words: list[str]) -> None:
        """A fork is detached, and ends with its parent at the latest."""
        parent._need_alive()
        said = self._command("fork", parent.id, *words, failure=RefusedError, starts_run=True)
        self.id = said.decode().strip()
        parent._forks.add(self)

    def _find_calls(self) -> None:
        listed = json.loads(self._command("ps", "--format=json"))["runs"]
        paths = [run.get("calls") for run in listed if run["id"] == self.id]
        if not any(paths):
            cause = self._end().get("error") or "the run has ended"
            raise RefusedError(cause)
        folder, name = os.path.split(paths[0])
        self._folder = os.open(folder, os.O_PATH)
        self._address = f"/proc/self/fd/{self._folder}/{name}"  # the whole path may be too long

    def _stop(self) -> None:
        if self._process and self._process.stdout:
            self._process.stdout.close()
            self._process.wait()
        elif os.getpid() == self._owner:
            with contextlib.suppress(HutchError):  # it may have ended already
                self._command("stop", self.id)
            subprocess.run([self._program, "wait", self.id], stdout=subprocess.DEVNULL)

    def _end(self) -> dict[str, Any]:
        with self._ending:
            if self._has_started and self.result is None:
                self._stop()
                with self._report as report:
                    report.seek(0)
                    self.result = json.loads(report.read() or "{}")
                folder, self._folder = self._folder, -1
                if folder >= 0:
                    os.close(folder)
        return self.result or {}

    def _close(self, is_failing: bool) -> None:
        """Also closes its forks. Raises the first failure that nobody has been told of."""
        was_open = self.result is None
        result = self._end()
        failures: list[HutchError] = []
        if was_open and result.get("status") == FAILED and not self._has_told_of_end:
            failures.append((LimitError if result["limit"] else HutchError)(result["error"]))
        if was_open and not result and not self._has_told_of_end and os.getpid() == self._owner:
            failures.append(HutchError("the run's launcher died, and its work is lost"))
        if self._parent:
            self._parent._forks.discard(self)
        for fork in self._forks.copy():
            try:
                fork._close(is_failing)
            except HutchError as failure:
                failures.append(type(failure)(f"the fork {fork.id}: {failure}"))
        if failures and not is_failing:
            raise failures[0]

    def _explain_end(self) -> HutchError:
        if not self._has_started:
            return HutchError("the sandbox has not been started: use `with`, or call start()")
        self._has_told_of_end = True
        result = self._end()
        kind = LimitError if result.get("limit") else EndedError
        return kind(result.get("error") or "the run has ended")

    def _command(
        self, *words: str, failure: type[HutchError] = HutchError, starts_run: bool = False
    ) -> bytes:
        try:
            done = subprocess.run(
                [self._program, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                pass_fds=[self._report.fileno()] if starts_run else [],
            )
        except OSError as error:
            raise HutchError(f"can't start {self._program}: {error.strerror}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().removeprefix("hutch: error: ")
            raise RefusedError(said) if done.returncode == 1 else failure(said)
        if starts_run:
            sys.stderr.write(done.stderr.decode(errors="replace"))
        return done.stdout

    def _need_alive(self) -> None:
        if self._folder < 0 or not os.path.exists(self._address):
            raise self._explain_end()
        if self._process and self._process.poll() is not None:
            raise self._explain_end()

    def _steer(self, verb: str, *words: str) -> bytes:
        self._need_alive()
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
