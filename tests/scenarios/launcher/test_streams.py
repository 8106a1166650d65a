"""An application can't tell that it was checkpointed, and its streams lose no byte to that."""

import json
import os
import random
import subprocess
import threading
import time
from pathlib import Path

import pytest
from live import Live, hutch, need, old_image, twofold, wait_until

pytestmark = pytest.mark.image("twofold", "busybox")

SIZE = 3_000_000


def position(file):
    return os.lseek(file.fileno(), 0, os.SEEK_CUR)


def settles(gauge):
    """Waits until the figure has risen and then stands still."""
    wait_until(gauge)
    while True:
        before = gauge()
        time.sleep(1)
        if gauge() == before:
            return


def test_a_write_to_a_slow_reader_stays_whole_and_nothing_is_signalled():
    with twofold("slow", stderr=subprocess.PIPE) as run:
        run.python("""
import subprocess
seen = []
for number in signal.SIGCONT, signal.SIGCHLD:
    signal.signal(number, lambda number, _: seen.append(number))
sleeper = subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE)
os.sched_setscheduler(sleeper.pid, os.SCHED_BATCH, os.sched_param(0))
sleeper.send_signal(signal.SIGSTOP)
os.waitpid(sleeper.pid, os.WUNTRACED)
time.sleep(0.2)
seen.clear()""")
        run.send(json.dumps(f"result = os.write(2, b'#' * {SIZE})"))
        while run.process.stderr.read(1) != b"#":
            pass
        time.sleep(1)
        need("checkpoint", "slow")
        threading.Thread(target=run.process.stderr.readall, daemon=True).start()
        assert run.answer() == SIZE
        status = "open(f'/proc/{sleeper.pid}/stat').read().split()[2]"
        policies = "os.sched_getscheduler(0), os.sched_getscheduler(sleeper.pid)"
        assert run.python(f"result = seen, {status}, {policies}") == [[], "T", 0, os.SCHED_BATCH]
        run.process.stdin.close()
        assert run.result()["measured_by_host"]["stderr_bytes"] == SIZE


def test_no_thread_runs_before_the_entropy_is_fresh():
    """Two rollbacks share only what was drawn before the checkpoint, and so at the same times."""
    with twofold("drawing") as run:
        run.python("""
import subprocess
code = '''
import collections, json, os, signal, sys, time
drawn = collections.deque(maxlen=2000)
signal.signal(signal.SIGTERM, lambda *_: (json.dump(list(drawn), sys.stdout), sys.exit()))
print(flush=True)
last = time.time()
while True:
    now = time.time()
    drawn.append((time.monotonic_ns(), os.urandom(8).hex()))
    if now - last > 2:
        signal.pause()
    last = now
'''
children = [subprocess.Popen([sys.executable, "-Sc", code], stdout=subprocess.PIPE) for _ in "12"]
[child.stdout.readline() for child in children]""")
        checkpoint = need("checkpoint", "drawing")
        draws = []
        for _ in range(2):
            time.sleep(2)  # so that each child sees the clock jump, and stops drawing
            need("rollback", "drawing", checkpoint)
            texts = run.python("""
time.sleep(0.5)
[child.terminate() for child in children]
result = [child.stdout.read().decode() for child in children]""")
            draws.append({value: at for text in texts for at, value in json.loads(text)})
        shared = draws[0].keys() & draws[1].keys()
        assert shared and all(draws[0][value] == draws[1][value] for value in shared)


def stop_and_resume(image):
    """Copies stdin to a reader that only starts after the checkpoint. Gives stdout and stderr."""
    Path("input").write_bytes(random.Random(1).randbytes(SIZE))
    with open("input", "rb") as source:
        with Live("first", "run", image, "--", "cat", stdin=source) as first:
            settles(lambda: position(source))
            saved = hutch("checkpoint", "first", "--stop")
            output = first.process.stdout.readall()
            assert first.result()["ending"] == "stopped"
        with Live("second", "resume", saved.stdout.strip(), stdin=source) as second:
            output += second.process.stdout.readall()
            assert second.result()["status"] == 0, second.errors()
    return output, saved.stderr, first.errors()


def test_every_byte_of_stdin_arrives_once_across_a_resume():
    output, *errors = stop_and_resume("busybox.hutch")
    assert len(output) == SIZE and output == Path("input").read_bytes()
    assert "lock --update" not in "".join(errors)


def test_an_old_image_names_its_losses_and_their_remedy():
    _, *errors = stop_and_resume(old_image("busybox"))
    for text in errors:
        assert "may have cut a write" in text and "will drop the stdin" in text
        assert "hutch lock --update" in text
