"""For a host whose CPU can't virtualize: measures a prepared group in the lab of tests/lab."""

import json
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

from .measure import REPO, output
from .report import Json

SCRIPTS = REPO / "tests/lab"
MEMORY = "8G"  # for two guests of 1 GiB, with their saved states

# The lab's own, less AVX2, whose emulation halves the speed of SHA-256. The tests need it for gpgv.
PROCESSOR = "max,-erms,-fsrm,-la57,-avx2"
BOOT_SECONDS, GROUP_SECONDS = 900, 7200

# The suite finds hutch where a checkout has it.
SCRIPT = """mkdir build && ln -s /usr/local/lib/hutch build/bin &&
python3 -m bench.suite --prepared prepared --json ../records/figures.json {arguments}
"""


class Lab:
    def __init__(self) -> None:
        release = output([SCRIPTS / "host-release"]).strip() or "12"
        machine = output([SCRIPTS / "make-root", release]).splitlines()[-1]
        self.scratch = tempfile.TemporaryDirectory(prefix="hutch-bench-lab-")
        self.folder = Path(self.scratch.name)
        output([SCRIPTS / "supply", release, "programs", self.folder])
        (self.folder / "takes-jobs").touch()

        self.channel, far_end = socket.socketpair()
        self.answers = self.channel.makefile()
        options = ["-m", MEMORY, "-cpu", PROCESSOR, "-serial", f"file:{self.folder}/console"]
        options += ["-chardev", f"socket,id=jobs,fd={far_end.fileno()}"]
        options += ["-device", "virtio-serial-pci", "-device", "virtconsole,chardev=jobs"]
        with far_end:
            self.qemu = subprocess.Popen(
                [SCRIPTS / "boot", machine, self.folder, *options], pass_fds=[far_end.fileno()]
            )
        self.await_answer(BOOT_SECONDS)

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.answers.close()
        self.channel.close()
        self.scratch.cleanup()

    def await_answer(self, seconds: int) -> str:
        self.channel.settimeout(seconds)
        if answer := self.answers.readline().strip():
            return answer
        console = (self.folder / "console").read_text(errors="replace")
        raise SystemExit(f"the lab has ended. Its console:\n{console[-4000:]}")

    def measure(self, prepared: Path, sizes: dict[str, int]) -> Json:
        """PREPARED is named for its group."""
        arguments = " ".join([prepared.name, *(f"--{name} {n}" for name, n in sizes.items())])
        (self.folder / "script").write_text(SCRIPT.format(arguments=arguments))
        with tarfile.open(self.folder / "job.tar", "w") as job:
            for source, name in [
                (self.folder / "script", "records/script"),
                (REPO / "bench/suite", "work/bench/suite"),
                (prepared, f"work/prepared/{prepared.name}"),
            ]:
                job.add(source, name, filter=roots)
        self.channel.sendall(f"root {GROUP_SECONDS} with-qemu\n".encode())
        status = self.await_answer(2 * GROUP_SECONDS)

        def record(name: str) -> str:
            return output(["tar", "-xOf", self.folder / "records.tar", f"records/{name}"])

        if status != "0":
            raise SystemExit(f"in the lab, {prepared.name} ended with {status}:\n{record('log')}")
        return dict(json.loads(record("figures.json"))["groups"][prepared.name])


def roots(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member
