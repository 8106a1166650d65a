"""What each benchmark is given, how it takes turns with its baseline, and what it hands back."""

import random
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
HUTCH = REPO / "build/bin/hutch"

Command = Sequence[str | Path]
Counts = dict[str, int]


@dataclass(frozen=True)
class Bench:
    """The environment already names keys and state of the benchmark's own, and the user's cache."""

    work: Path  # this module's folder: empty, or as its prepare() left it
    has_kvm: bool
    rounds: int  # for work of a second or less
    guests: int
    held: int


@dataclass
class Comparison:
    """Samples of a cost, so less is better."""

    work: str
    baseline: str
    unit: str = "ms"
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)
    counts: dict[str, Counts] = field(default_factory=dict)  # by the work's or baseline's name
    parts: dict[str, list[float]] = field(default_factory=dict)  # of hutch's samples
    remark: str | None = None
    skipped: str | None = None  # the reason


def interleave(rounds: int, ways: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Takes one sample of each way in turn, so that all meet the same conditions."""
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            samples[name].append(way())
    return samples


def shuffle_turns(rounds: int, ways: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """The same in a new order for each round, so that no way always follows another."""
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name in random.sample(list(ways), len(ways)):
            samples[name].append(ways[name]())
    return samples


def output(command: Command, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    """A command's stdout. Its stderr is shown only if it fails."""
    done = subprocess.run(command, input=stdin, capture_output=True, env=env)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace")
        raise SystemExit(f"{command[0]} ended with the status {done.returncode}:\n{said}")
    return done.stdout.decode(errors="replace")


def elapsed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)
