"""A run among other processes: signals, pipes that close or stall, and terminals."""

import fcntl
import json
import os
import pty
import signal
import socket
import struct
import subprocess
import termios
import time
import unittest
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest
from harness.process import child_of

pytestmark = pytest.mark.image("busybox")

PATIENCE = 120


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


class Process(unittest.TestCase):
    def start(self, script, *flags, **streams):
        command = ["hutch-launch", "run", "--emulate", "busybox.hutch", "--result", "result.json"]
        streams = {"stdin": DEVNULL, "stdout": PIPE, "stderr": DEVNULL} | streams
        run = subprocess.Popen([*command, *flags, "--", "sh", "-c", script], **streams)
        self.enterContext(run)
        self.addCleanup(run.kill)
        return run

    def assert_ends(self, run, status, ending):
        self.assertEqual(run.wait(PATIENCE), status)
        self.assertEqual(json.loads(Path("result.json").read_text())["ending"], ending)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_signals_are_passed_on(self):
        traps = "".join(f"trap 'echo {name}' {name};" for name in ("INT", "HUP", "USR1"))
        run = self.start(traps + "echo up; sleep 200 & while ! wait; do :; done")
        self.assertEqual(run.stdout.readline(), b"up\n")
        for name in ("INT", "HUP", "USR1"):
            if signal.getsignal(signal.Signals[f"SIG{name}"]) != signal.SIG_IGN:
                run.send_signal(signal.Signals[f"SIG{name}"])
                self.assertEqual(run.stdout.readline().decode(), f"{name}\n")
        run.terminate()
        self.assert_ends(run, 128 + signal.SIGTERM, "signal")

    def test_a_suspended_launcher_suspends_its_guest(self):
        run = self.start("echo up; read line; echo $line", stdin=PIPE)
        run.stdout.readline()
        monitor = child_of(run.pid, "qemu")
        run.send_signal(signal.SIGTSTP)
        self.wait_until(lambda: state_of(run.pid) == state_of(monitor) == "T")
        run.send_signal(signal.SIGCONT)
        self.assertEqual(run.communicate(b"awake\n", PATIENCE)[0], b"awake\n")

    def test_an_open_stdin_does_not_outlast_the_application(self):
        self.assert_ends(self.start("sleep 200 & exit 7", stdin=PIPE), 7, "exit")

    def test_a_closed_stdout_ends_even_an_application_that_goes_on(self):
        run = self.start("trap '' PIPE; for i in $(seq 2000); do echo $i; sleep 0.1; done")
        run.stdout.readline()
        run.stdout.close()
        self.assert_ends(run, 128 + signal.SIGPIPE, "stdout_closed")

    def test_a_stalled_stdout_delays_neither_stderr_nor_a_signal(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            script = "yes & while read line; do echo $line >&2; done"
            run = self.start(script, stdin=PIPE, stdout=theirs, stderr=PIPE, bufsize=0)
            self.assertIn(b"--emulate", run.stderr.readline())
            ours.recv(1)
            for _ in range(10):
                time.sleep(0.05)
                run.stdin.write(b"echo\n")
                self.assertEqual(run.stderr.readline(), b"echo\n")
            run.terminate()
            theirs.close()
            while ours.recv(1 << 20):
                pass
        self.assert_ends(run, 128 + signal.SIGTERM, "signal")

    def test_the_time_limit_holds_while_nobody_reads(self):
        self.assert_ends(self.start("yes", "--limit", "time=1s"), 124, "limit")

    def test_a_terminal(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        before = termios.tcgetattr(slave)
        seen = b""

        def resize(rows, columns):
            fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

        def expect(text):
            nonlocal seen
            while text not in seen:
                seen += os.read(master, 4096)

        resize(30, 100)
        script = "trap 'stty size' WINCH; trap 'exit 9' INT; echo $TERM $(tty); stty size;"
        script += "read line; echo got $line; sleep 200 & while :; do wait; done"
        streams = {"stdin": slave, "stdout": slave, "stderr": slave}
        run = self.start(script, "--tty", env=os.environ | {"TERM": "vt220"}, **streams)
        expect(b"vt220 /dev/pts/0\r\n30 100\r\n")
        os.write(master, b"typx\x7fed\r")
        expect(b"got typed\r\n")
        resize(40, 120)
        run.send_signal(signal.SIGWINCH)
        expect(b"40 120\r\n")
        os.write(master, b"\x03")
        self.assert_ends(run, 9, "exit")
        self.assertEqual(termios.tcgetattr(slave), before)
