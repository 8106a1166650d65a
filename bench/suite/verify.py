"""Checking every byte of a large image, against hashing the same files, both from the cache."""

import os
import shutil
from functools import partial

from .measure import HUTCH, REPO, Bench, Command, Comparison, elapsed_ms, interleave, output

MEBIBYTES = 1024
ROUNDS_MAX = 7


def compare(bench: Bench) -> list[Comparison]:
    image, root, peak = bench.work / "image", bench.work / "root", bench.work / "peak"
    shutil.copytree(REPO / "tests/samples/image-1", image)
    with root.open("wb") as file:
        for _ in range(MEBIBYTES):
            file.write(os.urandom(1 << 20))
    output([REPO / "tests/bin/blob", image, "root", root])
    output([HUTCH, "sign", image])
    os.sync()

    commands: dict[str, Command] = {
        "ours": [HUTCH, "verify", image],
        "theirs": ["openssl", "dgst", "-sha256", *image.glob("blobs/sha256/*")],
    }
    rounds = min(bench.rounds, ROUNDS_MAX)

    def peak_mebibytes(command: Command) -> float:
        output(["time", "-o", peak, "-f", "%M", *command])
        return int(peak.read_text()) / 1024

    times = interleave(
        rounds,
        {name: partial(elapsed_ms, partial(output, words)) for name, words in commands.items()},
    )
    peaks = interleave(
        1, {name: partial(peak_mebibytes, words) for name, words in commands.items()}
    )
    return [
        Comparison("verify, 1 GiB", "openssl dgst", "ms", times["ours"], times["theirs"]),
        Comparison("verify, its memory", "openssl dgst", "MiB", peaks["ours"], peaks["theirs"]),
    ]
