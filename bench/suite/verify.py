"""Checking every byte of a large image, against hashing the same files, both from the cache."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

from .measure import (
    HUTCH,
    REPO,
    Bench,
    Command,
    Comparison,
    elapsed_ms,
    interleave,
    output,
    shuffle_turns,
)

MEBIBYTES = 1024
ROUNDS_MAX = 7


def check_ms(image: Path, *, has_hints: bool) -> float:
    """A run that copies and hashes the image, and is then refused for a band that it lacks."""
    if not has_hints:
        shutil.rmtree(Path(os.environ["XDG_STATE_HOME"], "hutch/hints"), ignore_errors=True)
    said: list[bytes] = []
    command: Command = [HUTCH, "run", image, "--band", "absent"]
    took = elapsed_ms(lambda: said.append(subprocess.run(command, capture_output=True).stderr))
    if b"absent" not in said[0]:
        raise SystemExit(f"the run did not get past its check: {said[0]!r}")
    return took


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
    check_ms(image, has_hints=False)
    checks = shuffle_turns(
        bench.rounds,
        {
            "first": partial(check_ms, image, has_hints=False),
            "later": partial(check_ms, image, has_hints=True),
        },
    )
    return [
        Comparison("a run's check of 1 GiB", "its first", "ms", checks["later"], checks["first"]),
        Comparison("verify, 1 GiB", "openssl dgst", "ms", times["ours"], times["theirs"]),
        Comparison("verify, its memory", "openssl dgst", "MiB", peaks["ours"], peaks["theirs"]),
    ]
