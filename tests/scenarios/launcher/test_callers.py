"""Nothing that shares a run's streams, or that steers it, can make it stall."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
import time

import pytest
from live import PATIENCE, Live, hutch, need, shell, state_of, twofold, wait_until

pytestmark = pytest.mark.image("twofold", "busybox")


def is_listed(name):
    return name in need("ps")


def full_pipe():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    return reader, writer


def test_another_reader_of_its_stdin():
    reader, writer = os.pipe()
    script = "cat >/dev/null & sleep 4; echo over"
    with (
        subprocess.Popen(["cat"], stdin=reader, stdout=subprocess.DEVNULL) as rival,
        Live("shared", "run", "busybox.hutch", "--", "sh", "-c", script, stdin=reader) as run,
    ):
        try:
            for _ in range(300):
                os.write(writer, b"line\n")
                time.sleep(0.01)
            assert (run.line(), run.result()["status"]) == ("over", 0)
        finally:
            rival.kill()


def test_a_result_that_nobody_reads():
    os.mkfifo("result")
    command = "hutch run --emulate busybox.hutch --name unread --result result -- true".split()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: "end" in hutch("audit", "show", "unread").stdout.split())
            wait_until(lambda: not is_listed("unread"))
            with open("result") as result:
                assert '"status": 0' in result.read()
            assert run.wait(PATIENCE) == 0
        finally:
            run.kill()


def test_a_stderr_that_is_full_from_the_start():
    _, writer = full_pipe()
    with shell("full", stderr=writer):
        need("stop", "full", "--grace", "0s")


def test_a_run_that_was_stopped_by_a_checkpoint_can_be_resumed_at_once():
    with twofold("brief") as run:
        run.python("write(7)")
        checkpoint = need("checkpoint", "brief", "--stop")
        flags = ["--bind=out=out", "--bind=extra=extra", "--bind=web=0", "--overwrite"]
        with Live("brief", "resume", checkpoint, *flags) as resumed:
            assert resumed.python("result = list(look())") == [7, 7]


def test_a_checkpoint_whose_caller_goes_while_it_is_saved_stops_nothing():
    with twofold("spared") as run:
        run.python("ballast = os.urandom(40 << 20)")
        before = need("checkpoint", "--list")
        with subprocess.Popen(["hutch", "checkpoint", "spared", "--stop"]) as caller:
            wait_until(lambda: len(os.listdir(f"/proc/{run.pid}/task")) > 2)
            caller.kill()
        assert run.python("result = len(ballast)") == 40 << 20
        assert "not-done" in run.events()
        assert need("checkpoint", "--list") == before


def test_a_continue_that_follows_a_suspend_at_once():
    with shell("jolted", process_group=0) as run:  # as a job of a shell is
        for pause in range(400):
            run.process.send_signal(signal.SIGTSTP)
            time.sleep(pause / 1_000_000)
            run.process.send_signal(signal.SIGCONT)
            time.sleep(0.003)
            assert state_of(run.pid) != "T"
        assert run.ask("echo awake") == "awake"


class Bash:
    """An interactive one, on a terminal of its own."""

    def __enter__(self):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execvp("bash", ["bash", "--norc", "--noediting", "-i"])
        os.set_blocking(self.terminal, False)
        self.screen = b""
        return self

    def __exit__(self, *_):
        os.close(self.terminal)
        os.waitpid(self.pid, 0)

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def shows(self, text):
        try:
            self.screen += os.read(self.terminal, 65536)
        except BlockingIOError:
            pass
        return text.encode() in self.screen


def test_ctrl_c_breaks_off_a_loop_of_runs():
    with Bash() as bash:
        run = "hutch run --emulate busybox.hutch -- sh -c 'echo $((40+2)); exec sleep 600'"
        bash.type(f'bash -c "for i in 1 2; do {run.replace("$", chr(92) + "$")}; done"\n')
        wait_until(lambda: bash.shows("42"))
        bash.type("\x03")
        wait_until(lambda: os.tcgetpgrp(bash.terminal) == bash.pid)


@pytest.mark.image("data")
def test_ctrl_c_ends_a_detached_run_that_waits_for_a_value_to_be_typed():
    flags = "--without=in --without=settings --without=out --bind-from=level=file:/dev/stdin"
    with Bash() as bash:
        bash.type(f"hutch run --emulate --detach --name typed data.hutch {flags} -- true\n")
        wait_until(lambda: is_listed("typed"))
        bash.type("\x03")
        wait_until(lambda: not is_listed("typed"))


def test_a_terminal_is_taken_when_a_job_comes_to_the_foreground():
    with Bash() as bash:
        bash.type("hutch run --emulate --tty busybox.hutch -- sh -c 'echo $((40+2)); cat' &\n")
        wait_until(lambda: bash.shows("42"))
        bash.type("fg\n")
        wait_until(lambda: not termios.tcgetattr(bash.terminal)[3] & termios.ECHO)
        bash.type("\x04")
