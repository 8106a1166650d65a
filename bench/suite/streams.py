"""Bytes through a guest: dd from stdin to stdout, and from one virtio disk to another."""

import os
import subprocess

from . import images
from .measure import Bench, Comparison, elapsed_ms, interleave

MEBIBYTES = 256
ROUNDS_MAX = 5


def compare(bench: Bench) -> list[Comparison]:
    copy = images.build(bench, "bench/guests/copy")
    data, result = bench.work / "data", bench.work / "result.json"
    with data.open("wb") as file:
        for _ in range(MEBIBYTES):
            file.write(os.urandom(1 << 20))

    def application_ms(stdin: str, *flags: str) -> float:
        """Without the boot or the copying of an input. A volume is synced, so stdout is too."""
        with open(stdin, "rb") as source, (bench.work / "out").open("wb") as sink:
            command = [*copy.run, "--result", result, *flags]
            quiet = subprocess.DEVNULL
            subprocess.run(command, stdin=source, stdout=sink, stderr=quiet, check=True)
            if os.path.getsize(sink.name) != os.path.getsize(stdin):
                raise SystemExit("the guest did not copy all of its stdin")
            return images.spans(result)["application"] + elapsed_ms(lambda: os.fsync(sink))

    disks = ["--band", "disks", "--bind", f"in={data}", "--bind", "disk=copy"]
    samples = interleave(
        min(bench.rounds, ROUNDS_MAX),
        {
            "streams": lambda: application_ms(str(data)),
            "disks": lambda: application_ms(os.devnull, *disks, "--", "if=/in", "of=/disk/out"),
        },
    )
    work = f"stdin to stdout, {MEBIBYTES} MiB"
    return [Comparison(work, "disk to disk", "ms", samples["streams"], samples["disks"])]
