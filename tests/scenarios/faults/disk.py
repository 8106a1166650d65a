"""A small disk in a private mount namespace, with all that one user of hutch has on it."""

import ctypes
import os
import subprocess
import unittest
from pathlib import Path

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_REMOUNT, MS_REC, MS_PRIVATE = 0x20, 0x4000, 0x40000
PAGE = 4096
ROOMY = {"pages": 1 << 18, "inodes": 1 << 16}
HOMES = {
    "XDG_CONFIG_HOME": "config",
    "XDG_CACHE_HOME": "cache",
    "XDG_STATE_HOME": "state",
    "TMPDIR": "tmp",
}
libc = ctypes.CDLL(None, use_errno=True)


def mount(path, flags, options=""):
    if libc.mount(b"small", bytes(path), b"tmpfs", ctypes.c_ulong(flags), options.encode()) < 0:
        raise OSError(ctypes.get_errno(), f"can't mount {path} with {options}")


def enter_namespace():
    """An ordinary user keeps their id, so the commands that this starts have no privileges."""
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWNS | (CLONE_NEWUSER if user else 0)) < 0:
        raise unittest.SkipTest("there are no mount namespaces for this user")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    mount(Path("/"), MS_REC | MS_PRIVATE)


class Disk:
    """Make it before any thread. Commands run in `work`, and XDG's folders lie beside that."""

    def __init__(self):
        enter_namespace()
        self.folder, self.aside = Path("disk").resolve(), Path("aside").resolve()
        for folder in (self.folder, self.aside):
            folder.mkdir()
            mount(folder, 0, f"mode=755,size={ROOMY['pages'] * PAGE},nr_inodes={ROOMY['inodes']}")
        self.environment = os.environ | {
            "FIXTURES": os.getcwd(),
            "FIXTURE_KEYS": f"{os.environ['XDG_CONFIG_HOME']}/hutch/keys",
            "SAMPLES": f"{os.environ['REPO']}/tests/samples",
            "SHARED_CACHE": os.environ["XDG_CACHE_HOME"],
            **{variable: str(self.folder / name) for variable, name in HOMES.items()},
        }

    def run(self, script, *wrapper, pass_fds=()):
        return subprocess.run(
            [*wrapper, "bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.folder / "work",
            env=self.environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=2400,
            pass_fds=pass_fds,
        )

    def _manage(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.folder.parent, check=True)

    def clear(self):
        self._manage("rm -rf disk/*")

    def empty(self):
        self._manage("rm -rf disk/*; mkdir disk/work disk/tmp")

    def save(self):
        self._manage("rm -rf aside/saved; cp -a disk aside/saved")

    def restore(self):
        self._manage("rm -rf disk/*; exec cp -a aside/saved/. disk")

    def used(self):
        status = os.statvfs(self.folder)
        return {
            "pages": status.f_blocks - status.f_bfree,
            "inodes": status.f_files - status.f_ffree,
        }

    def resize(self, **sizes):
        """What is not named becomes roomy."""
        sizes = ROOMY | sizes
        mount(self.folder, MS_REMOUNT, f"size={sizes['pages'] * PAGE},nr_inodes={sizes['inodes']}")
