"""A seeded storm of commands and signals at one application, which must neither hang nor lose."""

import collections
import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from live import OTHERS, PATIENCE, STATE, Live, hutch, need, twofold, wait_until

pytestmark = pytest.mark.image("twofold", "busybox")

# It counts aloud on stderr all the while, and ends well when it is told to.
BACKGROUND = """
def count():
    for number in range(1 << 60):
        os.write(2, b"count %d\\n" % number)
        time.sleep(0.01)
threading.Thread(target=count, daemon=True).start()
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
"""


class Storm:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.tally = collections.Counter()
        self.step = 0  # what both volumes must hold
        self.steps = iter(range(1, 1 << 30))
        self.kept = None

    def disturb(self, run, chance):
        """One of the things that change nothing in the guest."""
        choice = chance.choice(
            ["band", "revoke", "ps", "gc", "volume", "signal", "suspend", "other", "audit"]
        )
        self.tally[choice] += 1
        if choice == "band":
            need("band", run.name, chance.choice(["open", "shut"]))
        elif choice == "revoke":
            need("revoke", run.name, chance.choice(["extra", "web"]))
        elif choice == "ps":
            assert run.name in need("ps")
        elif choice == "gc":
            own_cache = os.environ | {"XDG_CACHE_HOME": str(Path("cache").resolve())}
            done = hutch("gc", "--audit", "--unused", "0s", env=own_cache)
            assert done.returncode == 0, done.stderr
        elif choice == "volume":
            assert "is in use" in hutch("volume", "remove", chance.choice(["left", "right"])).stderr
        elif choice == "signal":
            run.process.send_signal(
                chance.choice([signal.SIGUSR1, signal.SIGWINCH, signal.SIGCONT])
            )
        elif choice == "suspend":
            run.process.send_signal(chance.choice([signal.SIGSTOP, signal.SIGTSTP]))
            time.sleep(chance.random() / 2)
            run.process.send_signal(signal.SIGCONT)
        elif choice == "other":
            assert need("run", "--emulate", "busybox.hutch", "--", "echo", "other") == "other"
        else:
            assert ": running: " in need("audit", "verify", run.name)

    @contextlib.contextmanager
    def disturbed(self, run):
        chance, is_over, faults = random.Random(self.chance.random()), threading.Event(), []

        def go_on():
            try:
                while not is_over.wait(chance.random() / 4):
                    self.disturb(run, chance)
            except Exception as fault:
                faults.append(fault)

        thread = threading.Thread(target=go_on)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
        assert not faults, faults

    def work(self, run, checkpoints):
        choice = self.chance.choice(["write", "checkpoint", "rollback" if checkpoints else "write"])
        self.tally[choice] += 1
        if choice == "write":
            self.step = next(self.steps)
            run.python(f"write({self.step})")
        elif choice == "checkpoint":
            checkpoints[need("checkpoint", run.name)] = self.step
        else:
            checkpoint, self.step = self.chance.choice(
                sorted(checkpoints.items(), key=lambda c: c[1])
            )
            need("rollback", run.name, checkpoint)
            run.rollbacks += 1
        if self.chance.random() < 0.6:
            assert run.python("result = step, *look()") == [self.step] * 3

    def end(self, run, checkpoints):
        """Gives the steps that the volumes may hold afterwards."""
        choice = self.chance.choice(["exit", "stop", "stop at once", "checkpoint --stop", "kill"])
        self.tally[choice] += 1
        if choice == "kill" and checkpoints:
            checkpoint, step = list(checkpoints.items())[0]
            with subprocess.Popen(
                ["hutch", "rollback", run.name, checkpoint], stderr=subprocess.DEVNULL
            ) as caller:
                time.sleep(self.chance.random() / 2)
                run.process.kill()
                caller.wait(PATIENCE)
            run.rollbacks += 1
            wait_until(lambda: "in use" not in need("volume", "list"))
            return {self.step, step}
        if choice == "checkpoint --stop":
            self.kept = need("checkpoint", run.name, "--stop")
        elif choice.startswith("stop"):
            need("stop", run.name, "--grace", "60s" if choice == "stop" else "0s")
        result = run.end()
        is_cut = choice in ("stop at once", "checkpoint --stop")
        assert result["status"] == (137 if is_cut else 0), run.errors()[-2000:]
        assert is_cut or int(Path("out/step").read_text()) == self.step
        assert "gate-lost" not in Path(result["audit"]["path"]).read_text()
        return {self.step}

    def begin(self, name, possible):
        if kept := self.kept:
            self.kept = None
            gone = json.loads(Path("gone.json").read_text())
            flags = [flag for flag in OTHERS if not any(f"={grant}=" in flag for grant in gone)]
            run = Live(name, "resume", kept, *flags)
        else:
            run = twofold(name)
            run.python(BACKGROUND + ("write(0)" if possible == {None} else ""))
        left, right = run.python("result = list(look())")
        assert left == right and (left in possible or possible == {None})
        if kept:
            need("checkpoint", "--remove", kept)
        self.step, run.rollbacks = left, 0
        run.python(f"write({left})")
        return run

    def rage(self, seconds):
        deadline, possible = time.monotonic() + seconds, {None}
        for number in range(1 << 30):
            with self.begin(f"storm-{number}", possible) as run:
                checkpoints = {}
                with self.disturbed(run):
                    for _ in range(self.chance.randrange(4, 24)):
                        self.work(run, checkpoints)
                lines = hutch("audit", "show", run.name, "--format", "json").stdout.splitlines()
                records = [json.loads(line) for line in lines]
                gone = [
                    r["details"]["grant"]
                    for r in records
                    if r["event"] == "revoke" or r["details"].get("state") == "dropped"
                ]
                Path("gone.json").write_text(json.dumps(gone))
                possible = self.end(run, checkpoints)

            # The count goes back only for a rollback, and never skips ahead but for one.
            counts = [
                int(line[6:]) for line in run.errors().splitlines() if line.startswith("count ")
            ]
            assert sum(b != a + 1 for a, b in itertools.pairwise(counts)) <= run.rollbacks
            if time.monotonic() > deadline:
                break
        need("ps")
        assert os.listdir(STATE / "runs") == []
        states = {
            log["state"]
            for log in json.loads(hutch("audit", "verify", "--format", "json").stdout)["logs"]
        }
        assert states <= {"ended", "crashed"}
        print(f"{number + 1} runs:", dict(sorted(self.tally.items())))


def test_a_short_storm():
    Storm(seed=1).rage(40)


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_a_storm_of_half_an_hour():
    Storm(seed=2).rage(30 * 60)
