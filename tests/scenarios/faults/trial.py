"""Tries one row of commands.py: killed at a write, refused a write, and on a disk that is full."""

import itertools
import os
import random
import re
import subprocess
import unittest
from fnmatch import fnmatch
from pathlib import Path

import commands
import wholeness
from disk import Disk

KILLED = 137
LONG_RUN = 100
TAKES_NO_ROOM = ("unlink", "rmdir")
# Caches are judged by their digests and by the repeat. Lock files are empty, and stay.
NOT_COMPARED = ("cache/*", f"*/{wholeness.SCRATCH}*", "*/.lock", "*/.policy.lock", "state/*.lock")


def prepare():
    source = Path(__file__).with_name("interrupt.c")
    compile_it = ["cc", "-D_GNU_SOURCE", "-pthread", "-o", "interrupt", source, "-lseccomp"]
    subprocess.run(compile_it, check=True)
    return Disk()


def thinned(points):
    """Writes in a row to a file that has no name yet all leave the same disk behind. Of thousands,
    as in a sources bundle, this keeps LONG_RUN, and half as many at each end."""
    kept = []
    for write, group in itertools.groupby(points, lambda point: point[1]):
        run, edge = list(group), LONG_RUN // 2
        if write.endswith(" (deleted)") and len(run) > 2 * LONG_RUN:
            middle = random.Random(1).sample(run[edge:-edge], LONG_RUN)
            run = [*run[:edge], *sorted(middle), *run[-edge:]]
        kept += run
    return kept


def sample_of(points, count):
    """A seeded choice that takes one write of each kind before it takes a second of any."""
    seen, ranked = {}, []
    for number, write in random.Random(1).sample(points, len(points)):
        kind = re.sub(r"[0-9a-f]{6,}|\d+", "", write)
        seen[kind] = seen.get(kind, 0) + 1
        ranked.append((seen[kind], len(ranked), number, write))
    return sorted(point[2:] for point in sorted(ranked)[:count])


class Trial(unittest.TestCase):
    """A TestCase for the sake of its assertions. It tries COUNT of the writes, or for None all
    that thinned() keeps."""

    __test__ = False
    tolerated = frozenset()

    def __init__(self, command, count):
        super().__init__()
        self.command, self.count = command, count

    def succeed(self, script, *wrapper):
        result = self.disk.run(commands.FUNCTIONS + script, *wrapper)
        self.assertEqual(result.returncode, 0, f"{script}\n{result.stdout}{result.stderr}")

    def attempt(self, *wrapper):
        return self.disk.run(commands.FUNCTIONS + self.command.run, *wrapper)

    def interrupter(self, how, number):
        log = self.disk.aside / "writes"
        return [os.path.abspath("interrupt"), self.disk.folder, log, how, str(number)]

    def writes(self):
        return list(enumerate((self.disk.aside / "writes").read_text().splitlines(), 1))

    def compared(self, found):
        ignored = NOT_COMPARED + self.command.varies
        return {p: d for p, d in found.items() if not any(fnmatch(p, each) for each in ignored)}

    def check_whole(self):
        """Each file is as it was, or as it is to be. Returns what a repeat has to finish."""
        found = wholeness.files(self.disk)
        flaws = wholeness.flaws(self.disk, found) - self.flaws_before - self.tolerated
        self.assertEqual([flaw for flaw in flaws if not flaw.endswith(" yet")], [])
        found = self.compared(found)
        for path in {*found, *self.before}:
            self.assertIn(found.get(path), (self.before.get(path), self.after.get(path)), path)
        if self.command.whole:
            self.succeed(self.command.whole)
        return flaws

    def check_done(self):
        found = wholeness.files(self.disk)
        self.assertEqual(wholeness.flaws(self.disk, found) - self.tolerated, set())
        self.assertEqual(self.compared(found).items() ^ self.after.items(), set())
        if self.command.done:
            self.succeed(self.command.done)

    def check_repeat(self):
        result = self.attempt()
        if not (self.command.done_already and self.command.done_already in result.stderr):
            self.assertEqual(result.returncode, 0, f"the repeat failed: {result.stderr}")
        self.check_done()

    def check_refusal(self, result):
        """A command either does without the room, or says that there is none and clears up."""
        if result.returncode == 0:
            return self.check_done()
        self.assertIn(result.returncode, self.command.statuses, result.stderr)
        self.assertRegex(result.stderr, "No space left on device" + self.command.or_says)
        if not self.check_whole():
            self.assertEqual(wholeness.litter(self.disk), [])
        self.check_repeat()
        self.assertEqual(wholeness.litter(self.disk), [])

    def kill_at(self, number):
        result = self.attempt(*self.interrupter("kill", number))
        if len(self.writes()) >= number:
            self.assertEqual(result.returncode, KILLED, result.stderr)
        self.check_whole()
        self.check_repeat()
        # A whole draft has a name of its own for the moment before it replaces a file.
        self.assertEqual([path for path in wholeness.litter(self.disk) if path.is_dir()], [])

    def fail_at(self, number):
        self.check_refusal(self.attempt(*self.interrupter("fail", number)))

    def run_with_room(self, unit, room):
        self.disk.resize(**{unit: self.disk.used()[unit] + room})
        try:
            result = self.attempt()
        finally:
            self.disk.resize()
        self.check_refusal(result)

    def rooms(self, needed):
        """From none to all that it keeps and a little more, in steps that grow."""
        rooms = sorted({*range(8), *(int(1.5**n) for n in range(30)), needed // 2, needed - 1})
        rooms = [room for room in rooms if 0 <= room <= needed + 2]
        count = min(len(rooms), self.count // 2) if self.count else len(rooms)
        return sorted(random.Random(1).sample(rooms, count))

    def act(self):
        self.succeed(self.command.run, *self.interrupter("kill", 0))

    def rehearse(self):
        """Learns what an undisturbed command writes. Returns the room that it keeps."""
        self.disk.empty()
        self.succeed(f"echo notes >notes\n{self.command.setup}")
        self.disk.save()
        found, used = wholeness.files(self.disk), self.disk.used()
        self.before, self.flaws_before = self.compared(found), wholeness.flaws(self.disk, found)
        self.act()
        self.after = self.compared(wholeness.files(self.disk))
        needed = {unit: max(0, now - used[unit]) for unit, now in self.disk.used().items()}
        self.check_done()
        return needed

    def trials(self, needed):
        writes = self.writes()
        first = next(number for number, write in writes if self.command.since in write)
        writes = writes[first - 1 :] if self.count else thinned(writes[first - 1 :])
        taking_room = [write for write in writes if not write[1].startswith(TAKES_NO_ROOM)]
        for number, write in sample_of(writes, self.count):
            yield f"killed at {number}, {write}", self.kill_at, (number,)
        for number, write in sample_of(taking_room, self.count):
            yield f"refused at {number}, {write}", self.fail_at, (number,)
        for unit in needed:
            for room in self.rooms(needed[unit]):
                yield f"with room for {room} {unit}", self.run_with_room, (unit, room)

    def carry_out(self, subtests):
        self.disk = prepare()
        with self.command.peers(self.disk):
            for title, trial, arguments in self.trials(self.rehearse()):
                with subtests.test(title):
                    self.disk.restore()
                    trial(*arguments)
