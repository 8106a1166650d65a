"""Many small files that a guest hands back, against copying them on the host."""

import os
import shutil
import subprocess
import time

from . import images
from .measure import Bench, Comparison, elapsed_ms, interleave, output

FILES = 2000
ROUNDS_MAX = 7


def compare(bench: Bench) -> list[Comparison]:
    files = images.build(bench, "bench/guests/files")
    source, target = bench.work / "source", bench.work / "target"

    def clear() -> None:
        shutil.rmtree(target, ignore_errors=True)
        os.sync()

    def hand_back() -> float:
        """From the application's last word to the end of the run."""
        clear()
        command = [*files.run, "--bind", f"out={target}", "--", str(FILES)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            assert run.stdout
            run.stdout.readline()
            start = time.perf_counter()
        elapsed = 1000 * (time.perf_counter() - start)
        if run.returncode != 0 or len(os.listdir(target)) != FILES:
            raise SystemExit("the guest did not hand back all of its files")
        return elapsed

    def copy() -> float:
        clear()
        return elapsed_ms(
            lambda: output(["sh", "-c", 'cp -r "$0" "$1" && sync -f "$1"', source, target])
        )

    hand_back()
    target.rename(source)
    samples = interleave(min(bench.rounds, ROUNDS_MAX), {"hutch": hand_back, "cp": copy})
    work = f"{FILES:,} small outputs"
    return [Comparison(work, "cp -r and one sync", "ms", samples["hutch"], samples["cp"])]
