"""A terminal gets text and colour. Pipes and files get every byte."""

import os
import pty
import subprocess
import tty

import pytest
from live import PATIENCE

pytestmark = pytest.mark.image("busybox")

HOSTILE = "\033]52;c;eA==\a\033]0;title\033\\\033[21t\033P$qm\033\\\033[c"
TEXT = f"a{HOSTILE}\033[1;31mé\033[0m\033[?1049h\033[2;3Hz"
PRINT = ["hutch", "run", "--emulate", "busybox.hutch"]


def shown(*flags, script='printf %s "$0"'):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    streams = {"stdout": theirs, "stderr": subprocess.DEVNULL}
    if ">&2" in script:
        streams = {"stdout": subprocess.DEVNULL, "stderr": theirs}
    command = [*PRINT, *flags, "--", "sh", "-c", script, TEXT]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=PATIENCE, **streams)
    os.write(theirs, b"$")
    screen = b""
    while not screen.endswith(b"$"):
        screen += os.read(ours, 4096)
    return screen[:-1].decode().rpartition("boundary\n")[2]


def test_only_text_and_colour_pass():
    assert shown() == "a\033[1;31mé\033[0mz"
    assert shown(script='printf %s "$0" >&2') == "a\033[1;31mé\033[0mz"


def test_a_full_screen_program_can_draw_and_the_screen_is_given_back():
    assert shown("--tty").endswith("a\033[1;31mé\033[0m\033[?1049h\033[2;3Hz\033[?1049l")


def test_a_pipe_gets_every_byte():
    command = [*PRINT, "--", "printf", "%s", TEXT]
    assert subprocess.check_output(command, stdin=subprocess.DEVNULL).decode() == TEXT
