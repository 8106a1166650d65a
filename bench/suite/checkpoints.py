"""Saving a large guest that has changed little, and going back, each until it has answered."""

import json
import subprocess
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from . import counts, images, plain
from .measure import HUTCH, Bench, Comparison, Counts, elapsed_ms, output

MEBIBYTES, SCRATCH = 1096, 8 << 20  # as in the spec
ROUNDS_MAX, QEMU_ROUNDS_MAX = 5, 2

# The guest is told how many MiB to change.
CHANGE, ANSWER = "1", "0"

Cost = TypeVar("Cost")


class Ours:
    def __init__(self, image: images.Image):
        command, pipe = [*image.on("builtin"), "--name", "bench"], subprocess.PIPE
        self.run = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe)
        self.checkpoint = ""

    def close(self) -> None:
        self.run.communicate()

    def ask(self, line: str) -> None:
        assert self.run.stdin and self.run.stdout
        self.run.stdin.write(f"{line}\n".encode())
        if not self.run.stdout.readline():
            raise SystemExit("the guest has ended")

    def save(self) -> None:
        self.checkpoint = output([HUTCH, "checkpoint", "bench"]).strip()
        self.ask(ANSWER)

    def restore(self) -> None:
        output([HUTCH, "rollback", "bench", self.checkpoint])
        self.ask(ANSWER)


class Theirs:
    def __init__(self, bench: Bench, image: images.Image):
        self.bench, self.image = bench, image
        self.machine = plain.Machine(bench, image, MEBIBYTES)
        self.machine.expect(plain.READY)
        self.machine.start(json.loads(image.blob("plan").read_text())["command"], SCRATCH)
        self.states = list[Path]()

    def close(self) -> None:
        self.machine.close()
        for state in self.states:
            state.unlink(missing_ok=True)

    def ask(self, line: str) -> None:
        self.machine.ask(line)

    def save(self) -> None:
        self.states.append(self.bench.work / f"state-{len(self.states)}")
        self.machine.save(self.states[-1])
        self.ask(ANSWER)

    def restore(self) -> None:
        self.machine.close()
        self.machine = plain.Machine(self.bench, self.image, MEBIBYTES, self.states[-1])
        self.ask(ANSWER)


def go_round(guest: Ours | Theirs, judge: Callable[[Callable[[], object]], Cost]) -> list[Cost]:
    """What JUDGE says of a save, and of a restore. Before each, the guest changes 1 MiB."""
    costs = []
    for step in guest.save, guest.restore:
        guest.ask(CHANGE)
        costs.append(judge(step))
    return costs


def measure(
    bench: Bench, guest: Ours | Theirs, rounds: int
) -> tuple[list[list[float]], list[Counts]]:
    """The times of each round, and the counts of one more."""
    with closing(guest):
        guest.ask(str(bench.held))
        times = [go_round(guest, elapsed_ms) for _ in range(rounds)]
        with counts.counter() as count:
            return times, go_round(guest, count)


def prepare(bench: Bench) -> None:
    images.build(bench, "bench/guests/holder")


def compare(bench: Bench) -> list[Comparison]:
    image = images.find(bench, "holder")
    (first, *later), our_counts = measure(bench, Ours(image), 1 + min(bench.rounds, ROUNDS_MAX))
    plains, their_counts = measure(bench, Theirs(bench, image), min(bench.rounds, QEMU_ROUNDS_MAX))

    rows = []
    for step, (work, way) in enumerate([("checkpoint", "save"), ("rollback", "restore")]):
        ours, theirs = ([times[step] for times in side] for side in (later, plains))
        opening = f"the first {work}, {bench.held:,} MiB in use"
        again, baseline = f"a later {work}, 1 MiB changed", f"QEMU's {way}"
        counted = {again: our_counts[step], baseline: their_counts[step]}
        rows.append(Comparison(opening, baseline, "ms", [first[step]], theirs))
        rows.append(Comparison(again, baseline, "ms", ours, theirs, counted))
    return rows
