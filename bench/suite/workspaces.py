"""A large checkout with one edit: the way in against cp -a, the way back against a small one."""

import os
import random
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import images
from .measure import HUTCH, Bench, Comparison, interleave, output

LARGE, SMALL = 100_000, 100
ROUNDS_MAX = 3


def make_checkout(folder: Path, files: int) -> None:
    """Files of source code's size, a hundred in each folder, with a packed history."""
    chance = random.Random(1)
    for number in range(files):
        path = folder / f"{number // 2000}/{number // 100 % 20}/{number % 100}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(chance.randbytes(chance.randrange(50, 2000)).hex("\n", 32))
    git: list[str | Path] = ["git", "-C", folder, "-c", "gc.auto=0", "-c", "core.fsync=none"]
    git += ["-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    for words in ("init -q", "add .", "commit -qm first", "repack -adq --window=0", "status -s"):
        output([*git, *words.split()])


def processor_ms(action: Callable[[], object]) -> float:
    """Of all the processes that the action starts."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    action()
    return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


class Workspace:
    """Each run adds a sample to each list."""

    def __init__(self, image: images.Image, folder: Path, files: int) -> None:
        make_checkout(folder, files)
        self.command = [*image.run, "--name", "bench", "--bind", f"repo={folder}"]
        self.back: list[float] = []
        self.ended: list[float] = []
        self.applied: list[float] = []
        self.memory: list[float] = []

    def boot(self) -> None:
        quiet = subprocess.DEVNULL
        with subprocess.Popen(self.command, stdout=subprocess.PIPE, stderr=quiet) as run:
            assert run.stdout
            run.stdout.readline()
            start = time.time()
            _, status, usage = os.wait4(run.pid, 0)
        if status != 0:
            raise SystemExit("the run with a workspace failed")
        self.ended.append(1000 * (time.time() - start))
        summaries = Path(os.environ["XDG_STATE_HOME"], "hutch/changes").glob("*.json")
        self.back.append(1000 * (max(path.stat().st_mtime for path in summaries) - start))
        self.memory.append(usage.ru_maxrss / 1024)

    def run(self) -> float:
        cost = processor_ms(self.boot)
        review = ["sh", "-c", '"$0" changes bench && "$0" apply bench', HUTCH]
        self.applied.append(processor_ms(partial(output, review)))
        return cost


def compare(bench: Bench) -> list[Comparison]:
    image = images.build(bench, "bench/guests/workspace")
    large = Workspace(image, bench.work / "large", LARGE)
    small = Workspace(image, bench.work / "small", SMALL)

    def copy() -> float:
        shutil.rmtree(bench.work / "copy", ignore_errors=True)
        return processor_ms(lambda: output(["cp", "-a", bench.work / "large", bench.work / "copy"]))

    # The first run boots, and saves a snapshot.
    small.run()
    rounds = min(bench.rounds, ROUNDS_MAX)
    samples = interleave(rounds, {"large": large.run, "small": small.run, "cp": copy})
    copies = [cost - statistics.median(samples["small"]) for cost in samples["large"]]
    work, few = f"a workspace of {LARGE:,} files", f"one of {SMALL}"
    return [
        Comparison(f"{work}, going in", "cp -a", "ms", copies, samples["cp"]),
        Comparison(f"{work}, one edit back", few, "ms", large.back, small.back[1:]),
        Comparison(f"{work}, to the run's end", few, "ms", large.ended, small.ended[1:]),
        Comparison(f"{work}, changes and apply", few, "ms", large.applied, small.applied[1:]),
        Comparison(f"{work}, largest process", few, "MiB", large.memory, small.memory[1:]),
    ]
