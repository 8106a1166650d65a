"""The gate, against QEMU's user networking with Debian's cloud kernel and a virtio card.

Both guests run bench/guests/network.c, against one server in a network namespace with no route out.
"""

import json
import lzma
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import images, plain
from .measure import HUTCH, REPO, Bench, Command, Comparison, output

SERVER = "192.0.2.10"
ROUNDS_MAX = 3
MODULES = ["virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci"]
MODULES += ["failover", "net_failover", "virtio_net"]
SPEC = {
    "hutch": 1,
    "name": "network",
    "files": [{"from": "load", "to": "/load"}],
    "command": ["/load"],
    "grants": {
        "plain": {"egress": [f"{SERVER}:8080"]},
        "inspected": {"egress": [f"{SERVER}:8081"], "requests": ["POST /*"]},
    },
}
# By the names that the guest prints.
LOADS = {
    "download": "a MiB downloaded",
    "upload": "a MiB uploaded",
    "requests": "a request for 1 KiB",
    "requests_32": "a request, on 32 connections",
    "connections": "a request, on a new connection",
    "download_inspected": "a MiB downloaded, with request rules",
    "requests_inspected": "a request, with request rules",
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


def costs_ms(command: Command) -> dict[str, float]:
    rates = re.findall(r"rate (\w+) ([\d.]+)", output(command))
    return {load: 1000 / float(rate) for load, rate in rates}


def compare(bench: Bench) -> list[Comparison]:
    spec = bench.work / "spec/network"
    spec.mkdir(parents=True)
    program, source = spec / "load", REPO / "bench/guests/network.c"
    output(["musl-gcc", "-O2", "-static", "-D_GNU_SOURCE", f"-I{REPO}", "-o", program, source])
    (spec / "hutch.yaml").write_text(json.dumps(SPEC))
    ours = images.build(bench, spec).run
    output([HUTCH, "trust", "private", SERVER])

    kernel = plain.cloud_kernel(bench)
    theirs = [*plain.qemu(bench, 320, "q35"), "-nic", "user,model=virtio-net-pci"]
    theirs += plain.cloud_boot(kernel, {"init": program.read_bytes(), **modules(kernel)})

    rows = {load: Comparison(work, "user networking") for load, work in LOADS.items()}
    with server(program) as beside:
        for _ in range(min(bench.rounds, ROUNDS_MAX)):
            gate, card = costs_ms([*beside, *ours]), costs_ms([*beside, *theirs])
            for load, row in rows.items():
                row.ours.append(gate[load])
                row.theirs.append(card[load])
    return list(rows.values())
