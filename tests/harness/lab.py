"""The lab: an emulated Debian machine with a KVM of its own. tests/lab/ makes and boots it."""

import functools
import os
import shutil
import socket
import subprocess
from dataclasses import dataclass

import pytest

from . import REPO
from .process import run_process, succeeded

SCRIPTS = REPO / "tests/lab"
ACCOUNTS = {"root": "root", "user": "tester"}
MONITORS = ["qemu", "builtin"]
TIMED_OUT = 124  # timeout(1)'s status
PREPARATION_SECONDS = 3600
BOOT_SECONDS = 900
TRANSFER_SECONDS = 600


@functools.cache
def host_release():
    return subprocess.check_output([SCRIPTS / "host-release"], text=True).strip()


def reason_to_skip():
    """What keeps this user from making a machine, if anything does."""
    if not shutil.which("debootstrap"):
        return "not installed: debootstrap"
    as_root = ["unshare", "--map-auto", "--map-root-user", "true"]
    if os.geteuid() != 0 and subprocess.run(as_root, capture_output=True).returncode != 0:
        return "the lab needs root, or uidmap and a range for this user in /etc/subuid"
    return None


@dataclass(frozen=True)
class Setting:
    release: str
    form: str = "programs"  # or "packages"

    @property
    def name(self):
        return f"debian-{self.release}" + ("-packages" if self.form == "packages" else "")

    @property
    def is_default(self):
        return self == Setting(host_release() or "12")


SETTINGS = [Setting("12"), Setting("13"), Setting("13", "packages")]


class Lab:
    """One boot. It runs one job at a time."""

    def __init__(self, setting, place):
        self.setting, self.folder = setting, place.workspace.folder / f"lab-{setting.name}"
        self.console = self.folder.with_suffix(".console")
        self.folder.mkdir(exist_ok=True)
        (self.folder / "takes-jobs").touch()

        def script(name, *arguments):
            command, log = [SCRIPTS / name, *arguments], place.records / "lab"
            environment = place.environment
            return succeeded(*run_process(command, REPO, environment, PREPARATION_SECONDS, log))

        machine = script("make-root", setting.release).splitlines()[-1]
        script("supply", setting.release, setting.form, self.folder)

        self.channel, far_end = socket.socketpair()
        self.answers = self.channel.makefile()
        command = [SCRIPTS / "boot", machine, self.folder, "-serial", "stdio"]
        command += ["-chardev", f"socket,id=jobs,fd={far_end.fileno()}"]
        command += ["-device", "virtio-serial-pci", "-device", "virtconsole,chardev=jobs"]
        with far_end, self.console.open("wb") as console:
            self.qemu = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[far_end.fileno()],
                env=place.environment | {"TMPDIR": str(place.workspace.folder)},
            )
        self.await_answer(BOOT_SECONDS)

    @property
    def is_running(self):
        return self.qemu.poll() is None

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()
        self.answers.close()
        self.channel.close()

    def await_answer(self, seconds):
        self.channel.settimeout(seconds)
        try:
            answer = self.answers.readline()
        except OSError:
            answer = ""
        if not answer:
            self.stop()
            console = self.console.read_text(errors="replace")[-6000:]
            pytest.fail(f"the lab does not answer. Its console:\n{console}", pytrace=False)
        return answer

    def run(self, place, role, seconds, has_qemu=True):
        """Runs records/script in a copy of the place, and brings the records back."""
        # A fixture is a link out of the place.
        for link in [path for path in place.folder.iterdir() if path.is_symlink()]:
            source = link.resolve()
            link.unlink()
            shutil.copytree(source, link)
        subprocess.run(
            ["tar", "--record-size=1M", "-cf", self.folder / "job.tar", "-C", place.root, "."],
            check=True,
        )
        qemu = "with-qemu" if has_qemu else "without-qemu"
        self.channel.sendall(f"{ACCOUNTS[role]} {seconds} {qemu}\n".encode())
        status = int(self.await_answer(seconds + TRANSFER_SECONDS))
        unpack = ["tar", "--no-same-owner", "-xf", self.folder / "records.tar", "-C", place.root]
        subprocess.run(unpack, check=True)
        output = (place.records / "log").read_text(errors="replace")
        # A test that stopped half way has not ended what it started.
        if status != 0:
            self.stop()
        return None if status == TIMED_OUT else status, output


class Labs:
    """A worker's one lab, which stays up for as long as its tests want the same setting."""

    def __init__(self):
        self.current, self.broken = None, set()

    def get(self, setting, place):
        if setting in self.broken:
            pytest.fail("the lab did not start; the first such failure says why", pytrace=False)
        if not (self.current and self.current.setting == setting and self.current.is_running):
            self.stop()
            self.broken.add(setting)
            self.current = Lab(setting, place)
            self.broken.remove(setting)
        return self.current

    def stop(self):
        if self.current:
            self.current.stop()
        self.current = None
