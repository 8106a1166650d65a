"""The folders, the programs and the environment with which a test runs."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import REPO
from .process import run_process


def remove(folder):
    subprocess.run(["chmod", "-R", "u+rwX", folder], stderr=subprocess.DEVNULL)
    shutil.rmtree(folder, ignore_errors=True)


def build_folder(mode):
    return "build" if mode == "release" else f"build/{mode}"


class Workspace:
    """What the workers of one run share: the programs, a signing key, images and caches."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("MAKE", "MFLAGS", "XDG_", "NO_COLOR", "PYTEST_"))
            or name == "XDG_RUNTIME_DIR"  # where a user's systemd listens, which gives out cgroups
        }
        self.cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")

    @classmethod
    def create(cls):
        folder = Path(tempfile.mkdtemp(prefix="hutch-test-"))
        folder.chmod(0o755)
        shutil.copytree(REPO / "tests/bin", folder / "tools")
        return cls(folder)

    @contextmanager
    def lock(self, name, kind=fcntl.LOCK_EX):
        with open(self.folder / f"{name}.lock", "w") as file:
            fcntl.flock(file, kind)
            yield
            fcntl.flock(file, fcntl.LOCK_UN)  # also for a child that a test has left

    def compile(self, mode, targets):
        """The first worker that asks compiles for all, with warnings as errors."""
        done, log = self.folder / mode, self.folder / f"{mode}.log"
        with self.lock(mode):
            if done.exists():
                return
            if log.exists():
                pytest.fail("not compiled; the first such failure says why", pytrace=False)
            make = ["make", "-s", f"-j{os.cpu_count()}", "WERROR=1", f"MODE={mode}", *targets]
            make += ["CC=clang"] if mode == "fuzz" else []
            status, output = run_process(make, REPO, self.inherited, None, log)
            if status != 0:
                lines = [line for line in output.splitlines() if not line.startswith("  compile")]
                pytest.fail("\n".join(lines), pytrace=False)
            # Copies, so that another user can run them and a `make` meanwhile changes nothing.
            if "all" in targets:
                shutil.copytree(REPO / build_folder(mode) / "bin", done / "bin")
            done.mkdir(exist_ok=True)


class Place:
    """A worker's folder, keys, policy and state. Each test finds them empty."""

    def __init__(self, workspace, name):
        self.workspace = workspace
        self.root = workspace.folder / name
        self.folder, self.records = self.root / "work", self.root / "records"
        self.mode = "release"

    @property
    def environment(self):
        shared, inherited = self.workspace.folder, self.workspace.inherited
        return inherited | {
            "PATH": f"{shared}/{self.mode}/bin:{shared}/tools:{inherited['PATH']}:/usr/sbin:/sbin",
            "PWD": str(self.folder),
            "REPO": str(REPO),
            "WORKSPACE": str(shared),
            "XDG_CACHE_HOME": str(self.workspace.cache),
            "XDG_CONFIG_HOME": str(self.root / "config"),
            "XDG_STATE_HOME": str(self.root / "state"),
            "TMPDIR": str(self.root / "tmp"),
            "AUDITOR_CACHE": inherited.get("AUDITOR_CACHE") or f"{shared}/auditor-cache",
            # Else hutch would find Debian's own service, when a mirror lacks a file.
            "HUTCH_SNAPSHOT_MIRROR": "file:///nonexistent",
            "LC_ALL": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            "ASAN_OPTIONS": "abort_on_error=1",
            "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
        }

    def export(self):
        """Makes the environment this process's own."""
        os.environ.clear()
        os.environ.update(self.environment)
        tempfile.tempdir = None

    def open(self, mode):
        self.mode = mode
        for name in ("work", "records", "tmp"):
            (self.root / name).mkdir(parents=True, exist_ok=True)

    def run(self, arguments, timeout):
        return run_process(arguments, self.folder, self.environment, timeout, self.records / "log")

    def close(self, keep):
        """Returns where the folder is kept, if it is."""
        # The cgroups of a killed run are removed only by a command that finds its folder.
        if (self.root / "state/hutch").exists():
            self.run(["sh", "-c", "hutch ps"], timeout=60)
        if self.root.exists():
            spent = self.root.rename(tempfile.mkdtemp(prefix="", dir=self.workspace.folder))
            return spent if keep else remove(spent)
        return None
