"""The gate, against QEMU's user networking with Debian's cloud kernel and a virtio card.

Both guests run bench/guests/network.c, against one server in a network namespace with no route out.
"""

import json
import lzma
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from . import counts, images, plain
from .measure import HUTCH, REPO, Bench, Command, Comparison, Counts, output, shuffle_turns

SERVER = "192.0.2.10"
CLOUD_PACKAGE = "linux-image-cloud-amd64"
ROUNDS_MAX = 7
WARM_UP_MS, SAMPLE_MS, COUNTED_MS = 100, 700, 3000
MODULES = ["virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci"]
MODULES += ["failover", "net_failover", "virtio_net"]
SPEC = {
    "hutch": 1,
    "name": "network",
    "files": [{"from": "load", "to": "/load"}],
    "command": ["/load"],
    "limits": {"time": "1h"},
    "grants": {
        "plain": {"egress": [f"{SERVER}:8080"]},
        "inspected": {"egress": [f"{SERVER}:8081"], "requests": ["POST /*"]},
    },
}
# By the names that the guest knows.
LOADS = {
    "download": "a MiB downloaded",
    "upload": "a MiB uploaded",
    "requests": "a request for 1 KiB",
    "requests_32": "a request, on 32 connections",
    "connections": "a request, on a new connection",
    "download_inspected": "a MiB downloaded, with request rules",
    "requests_inspected": "a request, with request rules",
}
BASELINE = "user networking"
# Beside those that all groups count.
EVENTS = {
    "exits to the monitor": "kvm/kvm_userspace_exit",
    "interrupts": "kvm/kvm_apic_accept_irq",
    "context switches": "sched/sched_switch",
}


def modules(kernel: Path) -> dict[str, bytes]:
    """Named in the order in which the guest loads them."""
    return {
        f"{order}.ko": lzma.decompress(path.read_bytes())
        if path.suffix == ".xz"
        else path.read_bytes()
        for order, name in enumerate(MODULES)
        for path in kernel.rglob(f"{name}.ko*")
    }


def prepare_baseline(folder: Path, init: bytes) -> None:
    """Writes `kernel` and `initrd`. The package comes from the mirror that apt uses."""
    package = re.findall(r"Depends: (\S+)", output(["apt-cache", "depends", CLOUD_PACKAGE]))[0]
    with tempfile.TemporaryDirectory() as name:
        unpacked, files = Path(name), Path(name, "files")
        steps = 'cd "$1" && apt-get -qq download "$2" && dpkg-deb -x ./*.deb . && mkdir files'
        output(["sh", "-c", steps, "sh", unpacked, package])
        for file, content in {"init": init, **modules(unpacked)}.items():
            (files / file).write_bytes(content)
            (files / file).chmod(0o755)
        output(
            ["sh", "-c", 'cd "$1" && ls | cpio -o -H newc >"$2"', "sh", files, folder / "initrd"]
        )
        shutil.copy(next(unpacked.glob("boot/vmlinuz-*")), folder / "kernel")


def prepare(bench: Bench) -> None:
    spec = bench.work / "spec/network"
    spec.mkdir(parents=True)
    program, source = spec / "load", REPO / "bench/guests/network.c"
    output(["musl-gcc", "-O2", "-static", "-D_GNU_SOURCE", f"-I{REPO}", "-o", program, source])
    (spec / "hutch.yaml").write_text(json.dumps(SPEC))
    images.build(bench, spec)
    output([HUTCH, "trust", "private", SERVER])
    prepare_baseline(bench.work, program.read_bytes())


@contextmanager
def server(program: Path) -> Iterator[list[str]]:
    """Gives the words that run a command beside it."""
    as_user = os.geteuid() != 0
    apart = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if as_user else [])]
    steps = f'ip link set lo up && ip address add {SERVER} dev lo && echo && exec "$0" serve'
    with subprocess.Popen([*apart, "sh", "-c", steps, program], stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout or not process.stdout.readline():
                raise SystemExit("can't make a network namespace")
            enter = ["nsenter", f"--target={process.pid}", "--net"]
            yield [*enter, *(["--user", "--preserve-credentials"] if as_user else [])]
        finally:
            process.kill()


class Guest:
    def __init__(self, command: Command):
        self.process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.hear()

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

    def hear(self) -> None:
        """Passes over the echo of a console."""
        for line in self.process.stdout or []:
            if found := re.search(rb"done (\d+) (\d+)", line):
                self.units, self.microseconds = map(int, found.groups())
                return
        raise SystemExit(f"a guest ended with the status {self.process.wait()}")

    def work(self, load: str, milliseconds: int) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{load} {milliseconds}\n".encode())
        self.hear()

    def cost_ms(self, load: str) -> float:
        self.work(load, SAMPLE_MS)
        return self.microseconds / 1000 / self.units


def count_request(guest: Guest, count: Callable[[Callable[[], object]], Counts]) -> Counts:
    """For each of many requests, less what it takes to ask the guest for none."""

    def totals() -> Counts:
        return {name: sum(counts.tally(EVENTS[name], "hitcount").values()) for name in EVENTS}

    def take(milliseconds: int) -> Counts:
        before = totals()
        found = count(partial(guest.work, "requests", milliseconds))
        usual = {name: found[name] for name in ("system calls", "VM exits")}
        return usual | {name: total - before[name] for name, total in totals().items()}

    none, many = take(0), take(COUNTED_MS)
    return {name: round((many[name] - none[name]) / guest.units) for name in many}


def count_requests(guests: dict[str, Guest]) -> dict[str, Counts]:
    with counts.counter() as count:
        if not os.access(counts.INSTANCE, os.W_OK):
            return {}
        for event in EVENTS.values():
            counts.append(counts.INSTANCE / "events" / event / "trigger", "hist:keys=common_type")
        return {name: count_request(guest, count) for name, guest in guests.items()}


def compare_load(bench: Bench, load: str, ours: Guest, theirs: Guest) -> Comparison:
    for guest in ours, theirs:
        guest.work(load, WARM_UP_MS)
    ways = {"ours": partial(ours.cost_ms, load), "theirs": partial(theirs.cost_ms, load)}
    samples = shuffle_turns(min(bench.rounds, ROUNDS_MAX), ways)
    return Comparison(LOADS[load], BASELINE, "ms", samples["ours"], samples["theirs"])


def compare(bench: Bench) -> list[Comparison]:
    qemu = [*plain.qemu(bench, 320, "q35"), "-nic", "user,model=virtio-net-pci", "-serial", "stdio"]
    qemu += ["-kernel", f"{bench.work}/kernel", "-initrd", f"{bench.work}/initrd"]
    with (
        server(bench.work / "network/load") as beside,
        closing(Guest([*beside, *images.find(bench, "network").on("builtin")])) as ours,
        closing(Guest([*beside, *qemu, "-append", plain.QUIET_BOOT])) as theirs,
    ):
        rows = {load: compare_load(bench, load, ours, theirs) for load in LOADS}
        rows["requests"].counts = count_requests({LOADS["requests"]: ours, BASELINE: theirs})
    return list(rows.values())
