"""Saving a Python guest and going back, each until the guest has answered again."""

import json
import subprocess
from contextlib import closing

from . import images, plain
from .measure import HUTCH, Bench, Comparison, elapsed_ms, interleave, output

MEBIBYTES, SCRATCH = 256, 64 << 20

# What the guest holds, and the line of Python that makes it.
LOADS = {
    "": "import json, re, decimal, sqlite3",
    " with 100 MiB of objects": "rows = [{'id': n, 'name': f'row {n}'} for n in range(380_000)]",
}


class Ours:
    def __init__(self, image: images.Image):
        command, pipe = [*image.run, "--name", "bench"], subprocess.PIPE
        self.run = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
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
        self.ask("pass")

    def restore(self) -> None:
        output([HUTCH, "rollback", "bench", self.checkpoint])
        self.ask("pass")


class Theirs:
    def __init__(self, bench: Bench, image: images.Image):
        self.bench, self.image = bench, image
        self.machine = plain.Machine(bench, image, MEBIBYTES)
        self.machine.expect(plain.READY)
        self.machine.start(json.loads(image.blob("plan").read_text())["command"], SCRATCH)
        self.state = bench.work / "state"

    def close(self) -> None:
        self.machine.close()

    def save(self) -> None:
        self.machine.save(self.state)
        self.machine.ask("pass")

    def restore(self) -> None:
        self.machine.close()
        self.machine = plain.Machine(self.bench, self.image, MEBIBYTES, self.state)
        self.machine.ask("pass")

    def restore_ms(self) -> float:
        took = elapsed_ms(self.restore)
        self.state.unlink()
        return took


def compare_with(bench: Bench, image: images.Image, load: str) -> list[Comparison]:
    with closing(Ours(image)) as ours, closing(Theirs(bench, image)) as theirs:
        ours.ask(LOADS[load])
        theirs.machine.ask(LOADS[load])
        samples = interleave(
            bench.rounds,
            {
                "checkpoint": lambda: elapsed_ms(ours.save),
                "save": lambda: elapsed_ms(theirs.save),
                "rollback": lambda: elapsed_ms(ours.restore),
                "restore": theirs.restore_ms,
            },
        )
    return [
        Comparison(f"{work} of Python{load}", f"QEMU's {way}", "ms", samples[work], samples[way], 1)
        for work, way in [("checkpoint", "save"), ("rollback", "restore")]
    ]


def compare(bench: Bench) -> list[Comparison]:
    image = images.build(bench, "bench/guests/python")
    return [comparison for load in LOADS for comparison in compare_with(bench, image, load)]
