"""A sandbox with pandas preloaded: its first answer, that of a fork, and what forks take."""

import os
from contextlib import ExitStack
from functools import partial

from . import counts, footprint, images
from .measure import HUTCH, Bench, Command, Comparison, elapsed_ms, output, shuffle_turns
from .starts import greet

ROUNDS_MAX = 3
QUESTION = b"import pandas; print(pandas.Series([1, 2]).sum())"

WARM, COLD = "first eval, with pandas preloaded", "the same image, cold"
FORK, HELLO = "a fork of it, to its first answer", "a warm hello"


class Sandboxes(ExitStack):
    """All that it has started are stopped when it is closed."""

    def start(self, command: Command) -> str:
        """From the command, which prints a run's id, to that run's first answer."""
        run = output(command).strip()
        self.callback(output, [HUTCH, "stop", run, "--grace", "0s"])
        if (said := output([HUTCH, "eval", run], QUESTION)) != "3\n":
            raise SystemExit(f"pandas answered {said!r}")
        return run


def prepare(bench: Bench) -> None:
    images.build(bench, "bench/guests/pandas")
    images.build(bench, "recipes/hello")


def compare(bench: Bench) -> list[Comparison]:
    run = [*images.find(bench, "pandas").on("builtin"), "--detach"]
    hello = partial(greet, images.find(bench, "hello").on("builtin"))
    rounds = min(bench.rounds, ROUNDS_MAX)
    memory = Comparison("an idle fork of it", "an unshared copy", "MiB")

    # The first run of each image saves its template.
    hello()
    with Sandboxes() as sandboxes:
        sandboxes.start(run)

    with Sandboxes() as sandboxes:
        copies: list[str] = []
        cold = [elapsed_ms(lambda: copies.append(sandboxes.start([*run, "--cold"])))]
        if os.geteuid() == 0:
            memory.theirs = [sum(footprint.proportional(footprint.members(copies[0])).values())]
        warm = [elapsed_ms(partial(sandboxes.start, run)) for _ in range(rounds)]
        with counts.counter() as count:
            counted = {WARM: count(partial(sandboxes.start, run))}
    rows = [Comparison(WARM, COLD, "ms", warm, cold, counted)]

    with Sandboxes() as sandboxes:
        parent = sandboxes.start(run)
        forks: list[str] = []

        def fork() -> None:
            forks.append(sandboxes.start([HUTCH, "fork", parent]))

        ways = {FORK: fork, HELLO: hello}
        samples = shuffle_turns(
            rounds, {name: partial(elapsed_ms, way) for name, way in ways.items()}
        )
        with counts.counter() as count:
            counted = {name: count(way) for name, way in ways.items()}
        rows.append(Comparison(FORK, HELLO, "ms", samples[FORK], samples[HELLO], counted))
        if os.geteuid() == 0:
            weights = [footprint.proportional(footprint.members(fork)) for fork in forks]
            memory.ours = [sum(shares.values()) for shares in weights]
            memory.parts = {role: [shares[role] for shares in weights] for role in weights[0]}
        else:
            memory.skipped = "only root may read a launcher's memory map"
    return [*rows, memory]
