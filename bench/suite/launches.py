"""From the command to its exit: hello, cold and warm."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from . import images, plain
from .measure import Bench, Command, Comparison, elapsed_ms, interleave, output

MEBIBYTES, SCRATCH = 40, 8 << 20  # as in the recipe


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


def bare_warm_start(bench: Bench, hello: images.Image) -> Callable[[], None]:
    """What a warm start costs with nothing of hutch's on the host."""
    state = bench.work / "state"
    with closing(plain.Machine(bench, hello, MEBIBYTES)) as machine:
        machine.expect(plain.READY)
        machine.save(state)

    def start() -> None:
        with closing(plain.Machine(bench, hello, MEBIBYTES, state)) as machine:
            machine.start(["/hello"], SCRATCH)
            machine.expect(plain.DATA)
            machine.expect(plain.EXIT)

    return start


def compare(bench: Bench) -> list[Comparison]:
    hello = images.build(bench, "recipes/hello")
    quitter = [*plain.qemu(bench, MEBIBYTES), "-S", "-monitor", "stdio"]
    cold_run = [*hello.run, "--cold"]
    greeting_ms(hello.run)
    cloud_run = plain.cloud_guest(bench, hello.program("hello"), plain.with_known_clock(bench))

    samples = interleave(
        bench.rounds,
        {
            "cold": partial(greeting_ms, cold_run),
            "cloud": partial(greeting_ms, cloud_run),
            "warm": partial(greeting_ms, hello.run),
            "quit": partial(elapsed_ms, partial(output, quitter, b"quit\n")),
            "bare": partial(elapsed_ms, bare_warm_start(bench, hello)),
        },
    )
    cold, warm, bare = (
        Comparison(f"hello, {work}", baseline, "ms", samples[work], samples[way], target)
        for work, way, baseline, target in [
            ("cold", "cloud", plain.CLOUD, 1 / 5),
            ("warm", "quit", "QEMU starting and quitting", 3),
            ("warm", "bare", "QEMU restoring and running it", None),
        ]
    )
    for _ in range(bench.rounds):
        add_phases(bench, cold_run, cold)
        add_phases(bench, hello.run, warm)
    return [cold, warm, bare]
