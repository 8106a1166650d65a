"""Real runs of hutch on the island."""

import json
import re
import select
import subprocess
import tempfile
from pathlib import Path

import island


def hutch(*arguments):
    return subprocess.run(
        ["hutch", *arguments], capture_output=True, text=True, timeout=island.PATIENCE
    )


def enter_island():
    context = island.enter()
    hutch("trust", "private", island.OPEN_RANGE).check_returncode()
    return context


class Run:
    def __init__(self, image, name, *flags, stderr=None, verb="run"):
        self.name, self.result = name, Path(f"{name}.json")
        self.log = tempfile.NamedTemporaryFile()
        operand = f"{image}.hutch" if verb == "run" else image
        command = ["hutch", verb, operand, "--emulate", "--name", name]
        self.process = subprocess.Popen(
            [*command, "--result", self.result, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr or self.log,
            text=True,
        )

    def messages(self):
        return Path(self.log.name).read_text()

    def address(self):
        pattern = r"listening on ([\d.]+):(\d+)"
        island.wait_until(lambda: re.search(pattern, self.messages()) or self.process.poll())
        found = re.search(pattern, self.messages())
        assert found, self.messages()
        return found[1], int(found[2])

    def children(self):
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in children}

    def end(self):
        """Returns the exit status and stdout."""
        output, _ = self.process.communicate(timeout=4 * island.PATIENCE)
        return self.process.returncode, output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def records(self, event):
        lines = Path(json.loads(self.result.read_text())["audit"]["path"]).read_text().splitlines()
        return [item["details"] for item in map(json.loads, lines) if item["event"] == event]

    def python(self, code):
        """For tests/images/clients: runs CODE in the guest, and returns its `result`."""
        print(json.dumps(code), file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], 4 * island.PATIENCE)[0]:
            self.kill()
        line = self.process.stdout.readline()
        assert line, self.messages()
        answer = json.loads(line)
        assert "error" not in answer, answer["error"] + "\n" + self.messages()
        return answer["result"]

    def command(self, *words):
        """The same for a program: its status, stdout and stderr."""
        return self.python(f"result = run(*{words!r})")
