"""Passwords typed on a real terminal."""

import os
import pty
import select
import subprocess
import termios
import unittest

import pytest

pytestmark = [pytest.mark.needs("minisign"), pytest.mark.timeout(300)]


class Terminal:
    def __init__(self, *arguments):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.execvp("hutch", ["hutch", *arguments])
        self.seen = b""

    def answer(self, prompt, keys):
        while prompt not in self.seen:
            assert select.select([self.fd], [], [], 60)[0], self.seen
            self.seen += os.read(self.fd, 4096)
        os.write(self.fd, keys)

    def finish(self):
        """The exit status, and whether the terminal echoes again."""
        try:
            while chunk := os.read(self.fd, 4096):
                self.seen += chunk
        except OSError:
            pass
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        echoes = bool(termios.tcgetattr(self.fd)[3] & termios.ECHO)
        os.close(self.fd)
        return status, echoes


class Passwords(unittest.TestCase):
    def test_a_typed_password_is_not_shown_and_opens_the_key_in_minisign(self):
        terminal = Terminal("key", "new", "-o", "typed.key", "--password")
        terminal.answer(b"new key: ", b"open sesame\n")
        terminal.answer(b"Once more: ", b"open sesame\n")
        self.assertEqual(terminal.finish(), (0, True))
        self.assertNotIn(b"sesame", terminal.seen)

        sign = ["minisign", "-S", "-s", "typed.key", "-m", "typed.pub"]
        signed = subprocess.run(sign, input=b"open sesame\n", check=True, capture_output=True)
        self.assertIn(b"Password", signed.stdout + signed.stderr)
        subprocess.run(["minisign", "-Vq", "-p", "typed.pub", "-m", "typed.pub"], check=True)

    def test_two_different_passwords_make_no_key(self):
        terminal = Terminal("key", "new", "-o", "differ.key", "--password")
        terminal.answer(b"new key: ", b"one\n")
        terminal.answer(b"Once more: ", b"two\n")
        self.assertEqual(terminal.finish(), (2, True))
        self.assertFalse(os.path.exists("differ.key"))

    def test_an_interrupt_turns_the_echo_on_again(self):
        terminal = Terminal("key", "new", "-o", "never.key", "--password")
        terminal.answer(b"new key: ", b"\x03")
        self.assertEqual(terminal.finish(), (2, True))
        self.assertFalse(os.path.exists("never.key"))
