"""From the command to its exit: hello on the built-in monitor, warm and cold."""

from functools import partial

from . import counts, images, plain
from .measure import REPO, Bench, Command, Comparison, elapsed_ms, output, shuffle_turns

MEBIBYTES = 40  # as in the recipe
COLD_ROUNDS_MAX = 5
PHASE_ROUNDS_MAX = 3

QUIT = "QEMU starting and quitting"
FLOOR = "a VM that runs one instruction"


def greet(command: Command) -> None:
    if "Hello, world!" not in (said := output(command)):
        raise SystemExit(f"{command[0]} did not greet: {said!r}")


def add_phases(bench: Bench, command: Command, comparison: Comparison) -> None:
    """A run of its own, since --result costs a sync that the samples don't pay."""
    result = bench.work / "result.json"
    took = elapsed_ms(partial(greet, [*command, "--result", result]))
    spans = images.spans(result)
    del spans["total"]
    for phase, span in {**spans, "the rest": took - sum(spans.values())}.items():
        comparison.parts.setdefault(phase, []).append(span)


def prepare(bench: Bench) -> None:
    images.build(bench, "recipes/hello")
    sources = [REPO / "bench/floor.c", REPO / "base/processor.c"]
    output(["gcc", "-O2", "-static", f"-I{REPO}", "-o", bench.work / "floor", *sources])


def compare(bench: Bench) -> list[Comparison]:
    hello = images.find(bench, "hello")
    warm_run, cold_run = hello.on("builtin"), [*hello.on("builtin"), "--cold"]
    quitter = [*plain.qemu(bench, MEBIBYTES), "-S", "-monitor", "stdio"]
    quick = {
        "hello, warm": partial(greet, warm_run),
        QUIT: partial(output, quitter, b"quit\n"),
        FLOOR: partial(output, [bench.work / "floor"]),
    }
    slow = {
        "hello, cold": partial(greet, cold_run),
        "the same on QEMU": partial(greet, [*hello.on("qemu"), "--cold"]),
    }
    samples: dict[str, list[float]] = {}
    for ways, rounds in (quick, bench.rounds), (slow, min(bench.rounds, COLD_ROUNDS_MAX)):
        for way in ways.values():
            way()
        samples |= shuffle_turns(
            rounds, {name: partial(elapsed_ms, way) for name, way in ways.items()}
        )
    with counts.counter() as count:
        counted = {name: count(way) for name, way in (quick | slow).items()}

    warm, floor, cold = (
        Comparison(ours, theirs, "ms", samples[ours], samples[theirs], counted)
        for ours, theirs in [("hello, warm", QUIT), ("hello, warm", FLOOR), tuple(slow)]
    )
    for _ in range(min(bench.rounds, PHASE_ROUNDS_MAX)):
        add_phases(bench, warm_run, warm)
        add_phases(bench, cold_run, cold)
    return [warm, floor, cold]
