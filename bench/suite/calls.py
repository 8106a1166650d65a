"""Calls through the Python library, beside the same guest's plain stdin and stdout."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable

from . import images
from .measure import HUTCH, REPO, Bench, Comparison, elapsed_ms, interleave

sys.path.insert(0, str(REPO / "sdk/python"))
import hutch  # noqa: E402

TRIPS = 200
MEBIBYTES = 100
ROUNDS_MAX = 7


def median_ms(action: Callable[[], object]) -> float:
    return statistics.median(elapsed_ms(action) for _ in range(TRIPS))


def compare(bench: Bench) -> list[Comparison]:
    looping = images.build(bench, "bench/guests/loop")
    driven = images.build(bench, "bench/guests/driven")
    data = os.urandom(MEBIBYTES << 20)
    with (
        subprocess.Popen(looping.run, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as loop,
        hutch.Sandbox(driven.path, emulate=not bench.has_kvm, program=HUTCH) as box,
    ):
        assert loop.stdin and loop.stdout
        orders, answers = loop.stdin, loop.stdout

        def ask(line: bytes, more: bytes = b"", size: int = 0) -> None:
            orders.writelines([line, more])
            orders.flush()
            answers.read(size)
            answers.readline()

        trips = {
            "eval": lambda: median_ms(lambda: box.eval("1+1")),
            "line": lambda: median_ms(lambda: ask(b"1+1\n")),
        }
        files = {
            "write": lambda: elapsed_ms(lambda: box.write("/tmp/data", data)),
            "stdin": lambda: elapsed_ms(lambda: ask(b"take(%d)\n" % len(data), data)),
            "read": lambda: elapsed_ms(lambda: box.read("/tmp/data")),
            "stdout": lambda: elapsed_ms(lambda: ask(b"give()\n", size=len(data))),
        }
        samples: dict[str, list[float]] = {}
        for ways, rounds in (trips, bench.rounds), (files, min(bench.rounds, ROUNDS_MAX)):
            interleave(1, ways)
            samples |= interleave(rounds, ways)
    size = f"a file of {MEBIBYTES} MiB"
    return [
        Comparison(work, baseline, "ms", samples[ours], samples[theirs])
        for work, baseline, ours, theirs in [
            ("an eval of 1+1", "a line through a Python loop on stdin", "eval", "line"),
            (f"writing {size}", "the same through stdin", "write", "stdin"),
            (f"reading {size}", "the same through stdout", "read", "stdout"),
        ]
    ]
