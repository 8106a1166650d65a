"""An application that does not read stdin leaves it alone, and one that does gets all of it."""

import os
import random
import socket
import subprocess
import threading

import pytest
from live import PATIENCE

pytestmark = pytest.mark.image("busybox")

RUN = "hutch run --emulate busybox.hutch --"


def stdin_of(kind, data):
    if kind == "file":
        with open("data", "wb") as file:
            file.write(data)
        return open("data", "rb")
    reader, writer = os.pipe() if kind == "pipe" else (end.detach() for end in socket.socketpair())

    def write():
        with open(writer, "wb") as file:
            file.write(data)

    threading.Thread(target=write, daemon=True).start()
    return open(reader, "rb")


def bash(script, stdin):
    with stdin:
        done = subprocess.run(
            ["bash", "-c", script], stdin=stdin, capture_output=True, timeout=PATIENCE
        )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["file", "pipe", "socket"])
def test_a_loop_gets_all_of_its_lines(kind):
    script = f"""while read -r x; do {RUN} sh -c 'sleep 0.1; exec <&-; echo $0' "$x"; done"""
    assert bash(script, stdin_of(kind, b"one\ntwo\nthree\n")) == b"one\ntwo\nthree\n"


@pytest.mark.parametrize("kind", ["file", "pipe", "socket"])
@pytest.mark.parametrize("size", [5, 1_000_000])
def test_a_reader_gets_each_byte_once_and_leaves_none(kind, size):
    data = random.Random(size).randbytes(size)
    assert bash(f"{RUN} cat; cat", stdin_of(kind, data)) == data


def test_what_was_read_by_an_application_that_then_ends_is_gone():
    assert bash(f"{RUN} head -1; cat", stdin_of("pipe", b"only\n")) == b"only\n"


def test_a_checkpoint_takes_none_of_it():
    script = """hutch run --emulate --name idle busybox.hutch -- sh -c 'echo on; exec sleep 600' |
        { read -r; hutch checkpoint idle >/dev/null; hutch stop idle; }; cat"""
    assert bash(script, stdin_of("pipe", b"list\n")) == b"list\n"
