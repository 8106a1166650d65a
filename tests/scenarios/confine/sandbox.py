"""Runs of the image `loads`, watched from the host with no help from hutch."""

import itertools
import json
import os
import re
import subprocess
import time
from pathlib import Path

from harness.process import child_of

MIB = 1 << 20
STATE = Path(os.environ["XDG_STATE_HOME"]) / "hutch"
POLICY = Path(os.environ["XDG_CONFIG_HOME"]) / "hutch/policy.json"
numbers = itertools.count()


def hutch(*arguments):
    return subprocess.run(["hutch", *arguments], capture_output=True, text=True, timeout=120)


def report(*arguments):
    return json.loads(hutch(*arguments, "--format", "json").stdout)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.02)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True


def cgroups_of(runs):
    """The cgroups on this host that belong to any of these runs."""
    names = {f"hutch-{run}{role}" for run in runs for role in ("", "-worker", "-gate")}
    return [path for path, _, _ in os.walk("/sys/fs/cgroup") if os.path.basename(path) in names]


class Sandbox:
    def __init__(self, *load, flags=(), **limits):
        self.result_path = Path(f"result-{next(numbers)}.json")
        command = [
            "hutch-launch",
            "run",
            "loads.hutch",
            "--emulate",
            "--result",
            self.result_path,
            *flags,
        ]
        command += ["--bind", "disk=hammered"] if load[0] == "volume" else ["--without", "disk"]
        for name, value in limits.items():
            command += ["--limit", f"{name}={value}"]
        self.launcher = subprocess.Popen(
            [*command, "--", *load],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.launcher.kill()
        self.launcher.__exit__(None, None, None)

    def wait_for(self, line=b"ready\n"):
        """Reads one line from the guest, after which the monitor is known."""
        if self.launcher.stdout.raw.readline() != line:
            raise AssertionError(self.launcher.stderr.read().decode())
        self.monitor = child_of(self.launcher.pid, "qemu")
        return self

    def figure(self, file, key):
        lines = Path(f"/proc/{self.monitor}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key + ":"))

    def guest_ram(self):
        """How many bytes of the guest's RAM the host has had to provide."""
        sizes = re.findall(
            r"^Size: +(\d+).*?^Rss: +(\d+).*?^VmFlags:(.*?)$",
            Path(f"/proc/{self.monitor}/smaps").read_text(),
            re.M | re.S,
        )
        # QEMU keeps the two parts of that RAM, and nothing else so large, out of core dumps.
        parts = sorted((int(size), int(rss)) for size, rss, flags in sizes if " dd" in flags)[-2:]
        return 1024 * sum(rss for _, rss in parts)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.monitor}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def stop(self):
        self.launcher.terminate()
        return self.finish()

    def finish(self):
        self.output, self.errors = self.launcher.communicate(timeout=180)
        return json.loads(self.result_path.read_text())
