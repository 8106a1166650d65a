"""Tries one row of commands.py with the power cut: nothing is torn, and nothing done is lost."""

import os
import random
import subprocess
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial

import commands
import strict_disk
from trial import Trial

# Nothing relies on these after a cut. Of the cache, downloads are promised to an offline build.
PASSING = (
    *("tmp/*", "*/.hutch-*", "*/.lock", "*/.policy.lock", "state/hutch/*.lock"),
    *("state/hutch/runs/*", "state/hutch/gate/*", "work/*/.git/logs/*", "work/ready"),
    *("cache/hutch/[!s]*", "cache/hutch/store/[!s]*"),
)
# These are written in place, and have judges of their own.
GROWING = ("*.jsonl", "*.disk", "state/hutch/detached/*")

UNDER_WAY, REPORTED, DONE = "under way", "reported", "done"


@dataclass
class Cut:
    title: str
    stage: str
    lay: Callable  # fills an empty folder with what the cut has left
    is_essential: bool = False


def matches(path, patterns):
    return any(fnmatch(path, pattern) for pattern in patterns)


def lasting(folder):
    """All that must outlast a cut, by its path: folders, links' targets and files' checksums."""
    found = {}
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if matches(name, PASSING) or path.is_socket():
            continue
        if path.is_symlink():
            found[name] = os.readlink(path)
        else:
            found[name] = "a folder" if path.is_dir() else zlib.crc32(path.read_bytes())
    return found


class CutTrial(Trial):
    """It judges COUNT of the cuts, or all for None, and always the harshest after each report."""

    # A log has no ending if the cut took its run's folder, by which the sweep finds it.
    tolerated = frozenset({"a log is cut-off"})

    def act(self):
        """Runs the command once, and works out at each of its syncs what a cut might leave."""
        self.first = lasting(self.disk.folder)
        store = self.disk.aside / "contents"
        subprocess.run(["sh", "-ec", 'rm -rf "$0"; mkdir "$0"', store], check=True)
        self.strict = strict_disk.StrictDisk(self.disk.folder, store)
        self.chance, self.stage, self.found = random.Random(1), UNDER_WAY, {}

        (syncs, log), (pace, go) = os.pipe(), os.pipe()
        follower = threading.Thread(target=self.follow, args=(syncs, go))
        follower.start()
        wrapper = [os.path.abspath("interrupt"), self.disk.folder, f"/dev/fd/{log}", "wait", pace]
        script = commands.FUNCTIONS + self.command.run
        result = self.disk.run(script, *map(str, wrapper), pass_fds=(log, pace))
        os.close(log)
        os.close(pace)
        follower.join()
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.stage = DONE
        self.note_cuts("at the end", is_report=True)
        self.last = lasting(self.disk.folder)
        self.cuts = list(self.found.values())

    def follow(self, syncs, go):
        with open(syncs) as lines, open(go, "wb", buffering=0) as answers:
            for number, line in enumerate(lines, 1):
                call, path = line.split()
                if os.path.samefile(path, self.disk.folder / "tmp"):
                    self.stage = REPORTED
                    self.note_cuts("at the report", is_report=True)
                else:
                    self.note_cuts(f"before {call} {number}, of {os.readlink(path)}")
                    self.strict.sync_through(path) if call == "syncfs" else self.strict.sync(path)
                answers.write(b".")

    def note_cuts(self, moment, is_report=False):
        self.strict.look()
        for kept, entries in self.strict.cuts(self.chance).items():
            title, lay = f"{moment}, keeping {kept}", partial(strict_disk.lay, entries)
            cut = Cut(title, self.stage, lay, is_report and kept == "nothing")
            self.found.setdefault((self.stage, entries), cut)

    def lay(self, cut):
        self.disk.clear()
        cut.lay(self.disk.folder)
        return lasting(self.disk.folder)

    def judge(self, cut):
        found = self.lay(cut)
        if cut.stage == DONE:
            differing = {path for path, _ in found.items() ^ self.last.items()}
            self.assertEqual(differing, set(), "lost, or back again")
            return self.check_done()
        torn = {
            path
            for path in found.keys() & self.last.keys()
            if found[path] not in (self.first.get(path), self.last[path])
        }
        self.assertEqual({path for path in torn if not matches(path, GROWING)}, set(), "torn")
        if cut.stage == REPORTED:
            self.succeed(self.command.promised)
        self.check_whole()
        self.check_repeat()

    def chosen(self):
        others = [cut for cut in self.cuts if not cut.is_essential]
        count = len(others) if self.count is None else min(self.count, len(others))
        essential = [cut for cut in self.cuts if cut.is_essential]
        return essential + random.Random(1).sample(others, count)

    def judge_all(self, subtests):
        """Returns how many."""
        for cut in self.chosen():
            with subtests.test(f"{self.command.name}: cut {cut.title}"):
                self.judge(cut)
        return len(self.chosen())

    def faults(self):
        """For a hutch that is meant to fail: what is wrong after each cut."""
        for cut in self.chosen():
            try:
                self.judge(cut)
            except AssertionError as fault:
                yield str(fault)
