"""From the command to its exit: hello, cold and warm."""

from functools import partial

from . import images, plain
from .measure import Bench, Command, Comparison, elapsed_ms, interleave, output


def greeting_ms(command: Command) -> float:
    said: list[str] = []
    took = elapsed_ms(lambda: said.append(output(command)))
    if "Hello, world!" not in said[0]:
        raise SystemExit(f"{command[0]} did not greet: {said[0]!r}")
    return took


def add_phases(bench: Bench, command: Command, comparison: Comparison) -> None:
    """A run of its own, since --result costs a sync that the samples don't pay."""
    result = bench.work / "result.json"
    took = greeting_ms([*command, "--result", result])
    spans = images.spans(result)
    del spans["total"]
    for phase, span in {**spans, "the rest": took - sum(spans.values())}.items():
        comparison.phases.setdefault(phase, []).append(span)


def compare(bench: Bench) -> list[Comparison]:
    hello = images.build(bench, "recipes/hello")
    package, cloud = plain.cloud_guest(bench, hello.program("hello"))
    quit_at_once = partial(output, [*plain.qemu(bench, 40), "-S", "-monitor", "stdio"], b"quit\n")
    cold_run = [*hello.run, "--cold"]
    greeting_ms(hello.run)

    samples = interleave(
        bench.rounds,
        {
            "cold": partial(greeting_ms, cold_run),
            "cloud": partial(greeting_ms, cloud),
            "warm": partial(greeting_ms, hello.run),
            "quit": partial(elapsed_ms, quit_at_once),
        },
    )
    cold = Comparison("hello, cold", package, "ms", samples["cold"], samples["cloud"], 1 / 5)
    warm = Comparison(
        "hello, warm", "QEMU starting and quitting", "ms", samples["warm"], samples["quit"], 3
    )
    for _ in range(bench.rounds):
        add_phases(bench, cold_run, cold)
        add_phases(bench, hello.run, warm)
    return [cold, warm]
