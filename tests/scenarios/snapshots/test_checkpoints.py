"""Checkpoints of a Python code runner: rolling back, resuming, and all that must be refused."""

import json
import os
import select
import shutil
import subprocess
import time
import unittest
from pathlib import Path

import pytest
from harness.process import child_of

pytestmark = pytest.mark.image("runner", "busybox")

STATE = Path(os.environ["XDG_STATE_HOME"]) / "hutch"
POLICY = Path(os.environ["XDG_CONFIG_HOME"]) / "hutch/policy.json"
PATIENCE = 120
BINDS = ["in=input", "level=high", "disk=disk", "out=out", "extra=extra"]
RUNNER = ["run", "runner.hutch", *(f"--bind={bind}" for bind in BINDS)]
CHANGE = """
step = {0}
for folder in "/tmp", "/disk", "/out":
    with open(folder + "/step", "w") as file:
        file.write("{0}")
        os.fsync(file.fileno())"""
LOOK = "result = [step] + [int(open(f + '/step').read()) for f in ('/tmp', '/disk', '/out')]"


def hutch(*arguments):
    return subprocess.run(
        ["hutch", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def need(*arguments):
    done = hutch(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def file_of(checkpoint):
    (path,) = STATE.glob(f"**/{checkpoint}.checkpoint")
    return path


def listed():
    document = json.loads(need("checkpoint", "--list", "--format", "json"))
    return [item["id"] for item in document["checkpoints"]]


class Guest:
    def __init__(self, test, name, *words, before=()):
        self.name = name
        flags = ["--emulate", "--name", name, "--result", f"{name}.json"]
        self.process = subprocess.Popen(
            [*before, "hutch", *words[:2], *flags, *words[2:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        test.addCleanup(self.process.__exit__, None, None, None)
        test.addCleanup(self.process.kill)

    def send(self, line):
        self.process.stdin.write(line.encode() + b"\n")

    def line(self):
        if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
            self.process.kill()
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read().decode()
        return line.decode().strip()

    def python(self, code):
        self.send(json.dumps(code))
        answer = json.loads(self.line())
        assert "error" not in answer, answer
        return answer["result"]

    def end(self):
        self.process.communicate(timeout=PATIENCE)
        return json.loads(Path(f"{self.name}.json").read_text())

    def events(self):
        lines = need("audit", "show", self.name, "--format", "json").splitlines()
        return [json.loads(line)["event"] for line in lines]


class Case(unittest.TestCase):
    def setUp(self):
        for folder in ("out", "extra", "anew", STATE / "volumes", STATE / "checkpoints"):
            shutil.rmtree(folder, ignore_errors=True)
        Path("input").write_text("the first input")

    def runner(self, name):
        guest = Guest(self, name, *RUNNER)
        guest.python("import os, time" + CHANGE.format(0))
        return guest

    def shell(self, name, *flags, before=()):
        guest = Guest(self, name, "run", "busybox.hutch", *flags, "--", "sh", before=before)
        guest.send("step=0; echo ready")
        guest.line()
        return guest

    def assert_refused(self, cause, *arguments, status=1):
        done = hutch(*arguments)
        self.assertIn(cause, done.stderr)
        self.assertEqual((done.returncode, done.stdout), (status, ""))


class Siblings(Case):
    def test_one_is_not_rolled_back_to_the_other(self):
        self.shell("parent")
        common = need("checkpoint", "parent", "--stop")
        siblings = [Guest(self, name, "resume", common) for name in ("one", "two")]
        for sibling in siblings:
            sibling.send(f"step={sibling.name}; echo $step")
            self.assertEqual(sibling.line(), sibling.name)

        private = need("checkpoint", "one", "--keep")
        self.assert_refused("it is of another run", "rollback", "two", private)
        need("rollback", "two", common)
        siblings[1].send("echo $step")
        self.assertEqual(siblings[1].line(), "0")


class Rollback(Case):
    @pytest.mark.slow
    @pytest.mark.timeout(1800)
    def test_fifty_steps(self):
        self.test_each_step_comes_back_and_a_revoked_grant_does_not(steps=50)

    def test_each_step_comes_back_and_a_revoked_grant_does_not(self, steps=3):
        guest = self.runner("steps")
        guest.python("open('/extra/file', 'w').close()")
        first, drawn = need("checkpoint", "steps"), set()
        need("revoke", "steps", "extra")
        for step in range(1, steps + 1):
            guest.python(CHANGE.format(step))
            checkpoint = need("checkpoint", "steps")
            guest.python(CHANGE.format(-step))
            need("rollback", "steps", checkpoint)
            self.assertEqual(guest.python(LOOK), [step] * 4)
        for _ in range(2):
            before = time.time()
            need("rollback", "steps", first)
            value, now = guest.python("result = os.urandom(16).hex(), time.time()")
            self.assertTrue(before <= now <= time.time())
            drawn.add(value)
        self.assertEqual(len(drawn), 2)
        self.assertEqual(guest.end()["status"], 0)
        self.assertEqual((Path("out/step").read_text(), os.listdir("extra")), ("0", []))
        self.assertEqual(guest.events().count("rollback"), steps + 2)
        self.assertEqual((listed(), list(STATE.glob("**/*.checkpoint"))), ([], []))

        # From the disk this time, and not from the guest's cache of it.
        later = Guest(self, "later", *RUNNER)
        self.assertEqual(later.python("result = open('/disk/step').read()"), "0")

    def test_stdin_is_not_replayed_and_spent_output_stays_spent(self):
        guest = self.shell("streams", "--limit", "output=1500KiB")
        guest.send("mkfifo go; (sleep 4; echo >go) & echo waiting; read line <go; echo awake")
        self.assertEqual(guest.line(), "waiting")
        guest.send("echo once")
        checkpoint = need("checkpoint", "streams")
        self.assertEqual([guest.line(), guest.line()], ["awake", "once"])
        flood = "head -c 1000000 /dev/zero | tr '\\0' x; echo"
        guest.send(flood)
        received = b""
        while not received.endswith(b"\n"):
            received += guest.process.stdout.read(1 << 20)
        need("rollback", "streams", checkpoint)
        guest.send("echo next")
        self.assertEqual([guest.line(), guest.line()], ["awake", "next"])
        guest.send(flood)
        self.assertEqual(guest.end()["limit"], "output")


class Damage(Case):
    def assert_unharmed(self, guest, checkpoint):
        guest.send("echo $step")
        self.assertEqual(guest.line(), "1")
        need("rollback", guest.name, checkpoint)
        guest.send("echo $step")
        self.assertEqual(guest.line(), "0")

    def start(self, name, before=()):
        guest = self.shell(name, before=before)
        checkpoint = need("checkpoint", name)
        guest.send("step=1; echo changed")
        guest.line()
        return guest, checkpoint

    def test_what_is_altered_short_or_foreign_is_refused(self):
        guest, checkpoint = self.start("target")
        other, twin = self.runner("other"), self.shell("twin")
        foreign, alike = need("checkpoint", "other", "--keep"), need("checkpoint", "twin", "--keep")
        path = file_of(checkpoint)
        whole = path.read_bytes()
        for cause, content in (
            ("altered", whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:]),
            ("altered", whole + b"more"),
            ("altered", file_of(foreign).read_bytes()),
            ("cut short", whole[: len(whole) // 2]),
            ("cut short", whole[:-1]),
        ):
            path.write_bytes(content)
            self.assert_refused(cause, "rollback", "target", checkpoint)
        # What came before the damage was unsealed into memory, and is not held on to.
        held = subprocess.getoutput(f"readlink /proc/{guest.process.pid}/fd/*")
        self.assertEqual([name in held for name in ("memfd:root", "memfd:state")], [True, False])
        self.assert_refused("of another image", "rollback", "target", foreign)
        self.assert_refused("of another run", "rollback", "target", alike)
        self.assert_refused("has no checkpoint", "rollback", "target", "../x", status=2)
        path.write_bytes(whole)
        self.assert_unharmed(guest, checkpoint)
        self.assertEqual(guest.events().count("not-done"), 8)
        twin.end()

        # A refusal comes before a volume is touched.
        other.python(CHANGE.format(1))
        volume = (STATE / "volumes/disk.v1.disk").stat().st_ino
        os.truncate(file_of(foreign), file_of(foreign).stat().st_size - 1)
        self.assert_refused("cut short", "rollback", "other", foreign)
        self.assertEqual((STATE / "volumes/disk.v1.disk").stat().st_ino, volume)
        self.assertEqual(other.python(LOOK), [1] * 4)

    def test_a_kill_while_saving_loses_nothing(self):
        guest = self.shell("killed")
        kept = need("checkpoint", "killed", "--keep")
        monitor = child_of(guest.process.pid, "qemu")
        threads = len(os.listdir(f"/proc/{monitor}/task"))
        while guest.process.poll() is None:
            before = listed()
            with subprocess.Popen(["hutch", "checkpoint", "killed", "--keep"]) as asker:
                # QEMU has one more thread while it sends the guest.
                while asker.poll() is None and len(os.listdir(f"/proc/{monitor}/task")) <= threads:
                    pass
                if asker.poll() is None:
                    guest.process.kill()
                    guest.process.wait()
            self.assertLess(len(before), 10)
        for checkpoint in {kept, *listed()}:
            heir = Guest(self, f"heir-{checkpoint[-8:]}", "resume", checkpoint)
            heir.send("echo $step")
            self.assertEqual(heir.line(), "0")

    def test_what_a_killed_launcher_leaves_can_not_be_read(self):
        guest, checkpoint = self.start("orphan")
        self.shell("heir")
        guest.process.kill()
        guest.process.wait()
        (STATE / "checkpoints").mkdir()
        left = shutil.move(file_of(checkpoint), STATE / "checkpoints")
        self.assert_refused("with this host's key", "resume", checkpoint, "--emulate", status=125)
        shutil.move(left, next(STATE.glob("runs/*.heir")))
        self.assert_refused("with this host's key", "rollback", "heir", checkpoint)

    def test_a_full_disk_loses_nothing(self):
        (STATE / "checkpoints").mkdir(parents=True)
        private = [
            "unshare",
            "--mount",
            *(["--map-current-user", "--keep-caps"] * (os.getuid() != 0)),
        ]
        script = 'mount -t tmpfs -o size=1m small "$0" && exec "$@"'
        guest, checkpoint = self.start(
            "full", [*private, "sh", "-c", script, STATE / "checkpoints"]
        )
        self.assert_refused("No space left", "checkpoint", "full", "--keep", status=2)
        self.assert_unharmed(guest, checkpoint)

    def test_the_quota_refuses_until_room_is_made(self):
        guest, checkpoint = self.start("quota")
        quota = f"{file_of(checkpoint).stat().st_size * 5 // 2}B"
        self.addCleanup(POLICY.unlink)
        POLICY.write_text(json.dumps({"caps": {"checkpoints": {"run": quota, "kept": "1KiB"}}}))
        second = need("checkpoint", "quota")
        self.assert_refused("this run's checkpoints would pass", "checkpoint", "quota")
        self.assert_refused("the kept checkpoints would pass", "checkpoint", "quota", "--keep")
        need("checkpoint", "--remove", second)
        third = need("checkpoint", "quota")
        self.assertEqual(listed(), [checkpoint, third])
        self.assert_unharmed(guest, checkpoint)

    def test_no_stored_file_shows_the_guests_memory(self):
        guest = self.shell("secret")
        # Random, so that compression alone would leave it as it is.
        marker = os.urandom(24).hex()
        guest.send(f"marker={marker}; echo $marker >file; echo held")
        guest.line()
        paths = [file_of(need("checkpoint", "secret", *flags)) for flags in ([], ["--keep"])]
        self.assertEqual([path.stat().st_mode & 0o777 for path in paths], [0o600] * 2)
        for path in STATE.rglob("*"):
            if path.is_file() and not path.is_symlink():
                self.assertNotIn(marker.encode(), path.read_bytes(), path)


class Resume(Case):
    def test_it_is_a_new_run_with_the_checkpoints_data(self):
        guest = self.runner("first")
        guest.python(CHANGE.format(7) + "\nopen('/extra/file', 'w').close()")
        need("revoke", "first", "extra")
        checkpoint = need("checkpoint", "first", "--stop")
        first = guest.end()
        self.assertEqual((first["ending"], listed()), ("stopped", [checkpoint]))
        Path("input").unlink()

        resume = ["resume", checkpoint, "--emulate", "--bind=out=anew"]
        for cause, flag in (
            ("stays the checkpoint's", "--bind=level=low"),
            ("lacks the grant extra for good", "--bind=extra=extra"),
            ("needs the cpus, memory", "--limit=memory=128MiB"),
        ):
            self.assert_refused(cause, *resume, flag, status=125)
        direct = [*RUNNER[:-1], "--emulate", "--from", checkpoint]
        self.assert_refused("can't come back", *direct, "--bind=extra=extra", status=125)
        POLICY.write_text(json.dumps({"revoked": [first["image"]]}))
        self.assert_refused("revoked", *resume, status=125)
        POLICY.write_text(json.dumps({"caps": {"run": {"output": "1MiB"}}}))

        guest = Guest(self, "second", "resume", checkpoint, "--bind=out=anew")
        self.assertEqual(guest.python(LOOK), [7] * 4)
        found = guest.python("result = open('/in').read(), os.environ['LEVEL']")
        self.assertEqual(found, ["the first input", "high"])
        guest.python(CHANGE.format(8))
        need("rollback", "second", checkpoint)
        second = guest.end()
        self.assertEqual((second["status"], Path("anew/step").read_text()), (0, "7"))
        self.assertNotEqual(first["run"], second["run"])
        self.assertEqual(second["limits"], first["limits"] | {"output": 1 << 20})

    def test_a_terminal_survives(self):
        script = "while read line; do echo got $line; done"
        guest = Guest(self, "tty", "run", "busybox.hutch", "--tty", "--", "sh", "-c", script)
        guest.send("one")
        self.assertEqual([guest.line(), guest.line()], ["one", "got one"])
        checkpoint = need("checkpoint", "tty", "--stop")
        guest = Guest(self, "again", "resume", checkpoint)
        guest.send("two")
        self.assertEqual([guest.line(), guest.line()], ["two", "got two"])
