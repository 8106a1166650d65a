"""Many idle guests at once: what each takes of the host, and what the last starts cost."""

import os
import statistics
import subprocess
from contextlib import ExitStack, closing

from . import counts, footprint, images
from .measure import Bench, Command, Comparison, elapsed_ms

COMPARED = 10  # of the first starts, and of the last; and how many guests QEMU has
SERVER_MEBIBYTES = 256 << 10


class Crowd:
    def __init__(self, command: Command):
        self.command, self.stack = command, ExitStack()
        self.guests: list[subprocess.Popen[bytes]] = []

    def close(self) -> None:
        """Each ends with its stdin."""
        self.stack.close()

    def grow(self) -> None:
        guest = subprocess.Popen(self.command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.guests.append(self.stack.enter_context(guest))
        hear(guest)

    def ask_each(self) -> None:
        for guest in self.guests:
            assert guest.stdin
            guest.stdin.write(b"\n")
            hear(guest)

    def weigh(self) -> list[dict[str, float]]:
        return [footprint.proportional(footprint.family(guest.pid)) for guest in self.guests]


def hear(guest: subprocess.Popen[bytes]) -> None:
    if not guest.stdout or guest.stdout.readline() != b"Hello, world!\n":
        raise SystemExit("a guest did not greet")


def prepare(bench: Bench) -> None:
    images.build(bench, "bench/guests/idle")


def compare(bench: Bench) -> list[Comparison]:
    idle = images.find(bench, "idle")
    few = min(COMPARED, bench.guests)
    first, last = f"the first {few}", f"the last {few} of {bench.guests} starts"
    memory = Comparison(f"an idle hello, of {bench.guests}", f"on QEMU, of {few}", "MiB")
    if os.geteuid() != 0:
        memory.skipped = "only root may read a launcher's memory map"
        return [memory]

    for monitor in "qemu", "builtin":
        with closing(Crowd(idle.on(monitor))) as saver:
            saver.grow()
    with closing(Crowd(idle.on("qemu"))) as crowd:
        for _ in range(few):
            crowd.grow()
        memory.theirs = [sum(shares.values()) for shares in crowd.weigh()]

    with closing(Crowd(idle.on("builtin"))) as crowd:
        # This one makes the files that the others share, so that all starts below do the same.
        crowd.grow()
        with counts.counter() as count:
            counted = {first: count(crowd.grow)}
        before = footprint.host()
        costs = [elapsed_ms(crowd.grow) for _ in range(max(bench.guests - 3, 1))]
        after = footprint.host()
        with counts.counter() as count:
            counted[last] = count(crowd.grow)
        weights = crowd.weigh()
        crowd.ask_each()

    memory.ours = [sum(shares.values()) for shares in weights]
    memory.parts = {role: [shares[role] for shares in weights] for role in weights[0]}
    slopes = {name: [(after[name] - before[name]) / len(costs)] for name in after}
    whole = Comparison("all that the host gives one more", "its PSS", "MiB", slopes.pop("in all"))
    whole.theirs, whole.parts = [statistics.median(memory.ours)], slopes
    whole.remark = (
        f"Each of the {len(weights)} guests answered. At that slope, 256 GiB hold "
        f"{round(SERVER_MEBIBYTES / whole.ours[0], -2):,.0f} idle ones."
    )
    return [Comparison(last, first, "ms", costs[-few:], costs[:few], counted), memory, whole]
