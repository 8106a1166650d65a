"""A live run, driven through its stdin and steered with hutch's own commands."""

import json
import os
import select
import shutil
import subprocess
import time
from pathlib import Path

STATE = Path(os.environ["XDG_STATE_HOME"]) / "hutch"
PATIENCE = 120
VOLUMES = ["--bind=left=left", "--bind=right=right"]
OTHERS = ["--bind=out=out", "--bind=extra=extra", "--bind=web=0", "--overwrite"]
TWOFOLD = ["run", "twofold.hutch", *VOLUMES, *OTHERS]

# `look` reads from the disks, and not from the guest's cache of them.
TOOLS = """
import os, signal, sys, threading, time
def write(value):
    global step
    step = value
    for folder in "/left", "/right", "/out":
        with open(folder + "/step", "r+" if os.path.exists(folder + "/step") else "w") as file:
            file.write(f"{value:9}")
            file.flush()
            os.fsync(file.fileno())
def look():
    for folder in "/left", "/right":
        with open(folder + "/step") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            yield int(file.read())
"""


def hutch(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True} | options
    return subprocess.run(["hutch", *arguments], timeout=PATIENCE, **options)


def need(*arguments):
    done = hutch(*arguments)
    assert done.returncode == 0, f"{arguments}: {done.stderr}"
    return done.stdout.strip()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def state_of(pid):
    """R, S, T and so on; Z also once it has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


class Live:
    def __init__(self, name, *words, before=(), **streams):
        self.name = name
        flags = ["--emulate", "--name", name, "--result", f"{name}.json"]
        Path(f"{name}.json").unlink(missing_ok=True)
        with open(f"{name}.stderr", "w") as errors:
            streams = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": errors,
            } | streams
            self.process = subprocess.Popen(
                [*before, "hutch", *words[:2], *flags, *words[2:]], bufsize=0, **streams
            )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def errors(self):
        return Path(f"{self.name}.stderr").read_text()

    def send(self, line):
        self.process.stdin.write(line.encode() + b"\n")

    def line(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the guest is silent"
        line = self.process.stdout.readline()
        assert line, self.errors()
        return line.decode().strip()

    def ask(self, line):
        self.send(line)
        return self.line()

    def answer(self):
        answer = json.loads(self.line())
        assert "error" not in answer, answer
        return answer["result"]

    def python(self, code):
        self.send(json.dumps(code))
        return self.answer()

    def result(self):
        self.process.wait(PATIENCE)
        return json.loads(Path(f"{self.name}.json").read_text())

    def end(self):
        self.process.communicate(timeout=PATIENCE)
        return self.result()

    def events(self):
        lines = hutch("audit", "show", self.name, "--format", "json").stdout.splitlines()
        return [json.loads(line)["event"] for line in lines]


def twofold(name, **options):
    run = Live(name, *TWOFOLD, **options)
    run.python(TOOLS)
    return run


def shell(name, *flags, image="busybox.hutch", **options):
    run = Live(name, "run", image, *flags, "--", "sh", **options)
    assert run.ask("echo ready") == "ready"
    return run


def old_image(name):
    """The test image NAME, with the init of the first release."""
    shutil.copytree(f"{name}.spec", "old")
    subprocess.run(["lock-of-format-1"], cwd="old", check=True)
    need("build", "old", "--locked", "-o", "old.hutch")
    return "old.hutch"
