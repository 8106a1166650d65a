"""How long a sandbox takes to hash beside each hostile neighbour, against its time alone."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import images
from .measure import Bench, Command, Comparison, output

HASHED_MEBIBYTES = 32
ROUNDS_MAX = 3

# Each neighbour may use half of a CPU. The last leans on all of its vCPUs with no real ceiling.
CAPPED = ["--limit", "cpus=0.5"]
NO_DISK = ["--without", "disk"]
NEIGHBOURS = {
    "spins": [*CAPPED, *NO_DISK, "--", "spin"],
    "allocates": [*CAPPED, *NO_DISK, "--", "allocate"],
    "forks": [*CAPPED, *NO_DISK, "--", "fork"],
    "fills scratch": [*CAPPED, *NO_DISK, "--", "scratch"],
    "hammers a volume": [*CAPPED, "--bind", "disk=hammered", "--", "volume", "64k"],
    "floods stdout": [*CAPPED, *NO_DISK, "--", "flood"],
    "spins on 2 CPUs": [*NO_DISK, "--", "spin"],
}


@contextmanager
def neighbour(command: Command) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as launcher:
        if launcher.stdout is None or launcher.stdout.readline() != b"ready\n":
            raise SystemExit(f"the neighbour did not start: {command}")

        drainer = subprocess.Popen(["cat"], stdin=launcher.stdout, stdout=quiet)
        time.sleep(1)
        try:
            yield
            if launcher.poll() is not None:
                raise SystemExit(f"the neighbour ended early: {command}")
        finally:
            launcher.terminate()
            drainer.wait()


def compare(bench: Bench) -> list[Comparison]:
    loads = images.build(bench, "tests/images/loads")
    result = bench.work / "result.json"

    def hashing_ms() -> float:
        work = ["--limit", "cpus=1", *NO_DISK, "--", "work", str(HASHED_MEBIBYTES)]
        output([*loads.run, "--result", result, *work])
        return images.spans(result)["application"]

    rows = {name: Comparison(f"beside a guest that {name}", "alone") for name in NEIGHBOURS}
    for _ in range(min(bench.rounds, ROUNDS_MAX)):
        for name, flags in NEIGHBOURS.items():
            rows[name].theirs.append(hashing_ms())
            with neighbour([*loads.run, *flags]):
                rows[name].ours.append(hashing_ms())
    return list(rows.values())
