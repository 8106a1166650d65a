"""The shipped launcher against a guest that says anything: each gets a clean end."""

import json
import os
import resource
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import pytest

pytestmark = [pytest.mark.image("data", "coder"), pytest.mark.needs("cc")]

REPO = Path(os.environ["REPO"])
DATA, END, CREDIT, START, ENTRY, CONTENT, EXIT = 6, 7, 8, 5, 12, 13, 14
FOLDER, FILE, OTHER = 0, 1, 3
WINDOW = 512 * 1024
MEMORY_MAX_KIB = 48 * 1024
LONG = ("--limit", "time=30s")
SHORT = ("--limit", "time=1s")


def frame(kind, subject=0, payload=b""):
    return struct.pack("<HHI", kind, subject, len(payload)) + payload


def step(action, data=b""):
    return struct.pack("<II", ord(action), len(data)) + data


def say(*frames):
    return step("w", b"".join(frames))


def ending(kind=0, code=0, reason=b""):
    return frame(EXIT, 0, struct.pack("<IIQQ", kind, code, 0, 0) + reason)


def entry(path, size=0, kind=FILE, grant=None):
    return frame(ENTRY, OUT if grant is None else grant, struct.pack("<QQ", size, kind) + path)


def file(path):
    return entry(path, 4) + frame(CONTENT, OUT, b"evil")


OUT = 3  # the place of the grant "out" in the plan
REPO_GRANT = 3  # and of "repo" in that of the image "coder"
READY = frame(1, 1)
BOOT = say(READY) + step("r")


def setUpModule():
    plan = json.loads(Path(subprocess.getoutput("blob data.hutch plan")).read_text())
    assert plan["grants"][OUT]["name"] == "out"
    for folder in ("peer/bin", "peer/share/qemu"):
        Path(folder).mkdir(parents=True)
    Path("peer/share/qemu/pvh.bin").touch()
    source, program = REPO / "tests/scenarios/run/peer.c", "peer/bin/qemu-system-x86_64"
    subprocess.run(["cc", f"-I{REPO}", source, "-o", program], check=True)


class HostilePeer(unittest.TestCase):
    def setUp(self):
        self.place = Path(tempfile.mkdtemp(dir="."))
        self.out = self.place / "out"
        self.image = None

    def launch(self, script, *flags, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
        """Gives the result, after the checks that hold for every ending."""
        Path("peer/share/qemu/qboot.rom").write_bytes(script)
        image = self.image or ["data.hutch", "--band", "write", "--bind", f"out={self.out}"]
        command = ["hutch-launch", "run", "--emulate", "--cold", *image]
        command += ["--result", "result.json", *flags]
        path = f"{Path('peer/bin').resolve()}:{os.environ['PATH']}"
        with open("stderr", "wb") as stderr:
            launcher = subprocess.Popen(
                command, env=os.environ | {"PATH": path}, stdin=stdin, stdout=stdout, stderr=stderr
            )
        _, status, usage = os.wait4(launcher.pid, 0)
        launcher.returncode = os.waitstatus_to_exitcode(status)
        self.stderr = Path("stderr").read_text()
        result = json.loads(Path("result.json").read_text())

        self.assertEqual(launcher.returncode, result["status"], self.stderr)
        self.assertNotRegex(self.stderr, "[\0-\t\v-\x1f\x7f-\x9f\u202e]")
        if "/sanitize/" not in os.environ["PATH"]:
            inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # a child starts with it
            self.assertLessEqual(usage.ru_maxrss, max(MEMORY_MAX_KIB, inherited))
        subprocess.run(["hutch-launch", "audit", "verify", result["run"]], check=True)
        self.assertEqual(list(Path(os.environ["XDG_STATE_HOME"], "hutch/runs").glob("*/")), [])
        return result

    def assert_ends(self, result, kind, status, text):
        self.assertEqual((result["ending"], result["status"]), (kind, status), self.stderr)
        self.assertIn(text, self.stderr)

    def test_the_sample_of_version_1_is_understood(self):
        sample = (REPO / "tests/samples/wire-1").read_bytes()
        result = self.launch(say(sample[:8]) + step("r") + say(sample[8:]))
        self.assert_ends(result, "exit", 3, "to stderr")
        self.assertEqual((self.out / "folder/file").read_text(), "content\n")

    def test_the_sample_of_version_2_is_understood(self):
        sample = (REPO / "tests/samples/wire-2").read_bytes()
        result = self.launch(say(sample[:12]) + step("r") + say(sample[12:]))
        self.assert_ends(result, "exit", 3, "to stderr")
        self.assertEqual((self.out / "link").read_text(), "content\n")

    def test_broken_frames(self):
        cases = {
            "version 3 of the wire": say(frame(1, 3)),
            "4294967295 bytes": say(struct.pack("<HHI", 1, 1, 2**32 - 1)),
            "131073 bytes": BOOT + say(struct.pack("<HHI", DATA, 1, 128 * 1024 + 1)),
            "type 0,": BOOT + say(frame(0)),
            "type 65535,": BOOT + say(frame(65535)),
            "a freeze that it was not sent": BOOT + say(frame(16)),
            "type 5,": BOOT + say(frame(START, 0, bytes(56))),
            "type 6 out of order": say(frame(DATA, 1, b"early")),
            "type 1 out of order": BOOT + say(READY),
            "type 13 out of order": BOOT + say(frame(CONTENT, OUT, b"x")),
            "type 6 with 0 bytes": BOOT + step("f", frame(DATA, 1)),
            "type 14 with 3 bytes": BOOT + say(frame(EXIT, 0, b"abc")),
            "for stream 0": BOOT + say(frame(DATA, 0, b"x")),
            "for stream 40": BOOT + say(frame(END, 40)),
            "after the end": BOOT + say(frame(END, 1), frame(DATA, 1, b"x")),
            "not sent": BOOT + say(frame(CREDIT, 0, struct.pack("<I", 1))),
            "no program can have": BOOT + say(ending(code=256)),
            "can have": BOOT + say(ending(kind=9)),
            "ending too early": say(ending()),
            "its ending too early": BOOT
            + say(entry(b"half", 9), frame(CONTENT, OUT, b"x"), ending()),
            "not granted": BOOT + say(entry(b"x", grant=OUT + 1)),
            "was not granted": BOOT + say(entry(b"x", grant=65535)),
            "malformed": BOOT + say(entry(b"x", kind=4)),
            "is malformed or": say(frame(1, 2)) + step("r") + say(entry(b"x", kind=7)),
            "had announced": BOOT + say(entry(b"x", 1), frame(CONTENT, OUT, b"xx")),
        }
        for text, script in cases.items():
            with self.subTest(text):
                self.assert_ends(self.launch(script), "guest_failure", 125, text)
                self.assertEqual(list(self.out.iterdir()), [])

    def test_broken_reports_of_a_workspace(self):
        def change(path, size=0, kind=FILE):
            return entry(path, size, kind, REPO_GRANT)

        self.out.mkdir()
        self.image = ["coder.hutch", "--bind", f"repo={self.out}"]
        boot = say(frame(1, 2, struct.pack("<I", 8))) + step("r")
        over, reported = boot + say(frame(18)), frame(22, REPO_GRANT)
        cases = {
            "knows no workspaces": say(frame(1, 2)),
            "that was not asked for": boot + say(change(b"early")),
            "a report that was not": boot + say(reported),
            "was not asked for": over + say(reported, change(b"late")),
            "malformed": over + say(change(b"a\0b")),
            "is malformed": over + say(change(b"a", 1, kind=7)),
            "out of order": over + say(change(b"a"), change(b"a")),
            "not plainly within": over + say(change(b"../a")),
            "plainly within its": over + say(change(b"a/" * 600 + b"b")),
            "than its workspace can hold": over + say(change(b"a", 2**64 - 1)),
            "its workspace can hold": over + say(change(b"", 2**21, kind=8)),
            "had announced": over + say(change(b"a", 1), frame(CONTENT, REPO_GRANT, b"xx")),
            "more than 500000 changes": over + step("f", change(b"", kind=5) * 1000),
        }
        for text, script in cases.items():
            with self.subTest(text):
                self.assert_ends(self.launch(script), "guest_failure", 125, text)
        result = self.launch(over + say(change(b"a"), change(b"half", 9), ending()))
        self.assert_ends(result, "output_refused", 125, "not all of the changes")
        self.assertEqual((result["changes"]["whole"], result["changes"]["files"]), (False, 1))
        self.assertEqual(list(self.out.iterdir()), [])

    def test_names_that_climb_or_drive_a_terminal(self):
        names = [b"../x", b"a/../../x", bytes(self.place.resolve() / "x"), b"..", b".", b""]
        names += [b"a//x", b"x\0y", b"\x1b]0;title\x07", b"a\nb", b"\xc2\x9b", b"\xff"]
        names += ["\u202ex".encode(), b"x" * 300, b"a/" * 600 + b"x"]
        for name in names:
            with self.subTest(name[:20]):
                script = say(entry(b"a", kind=FOLDER), file(name), file(b"good"), ending())
                result = self.launch(BOOT + script, "--overwrite")
                self.assert_ends(result, "output_refused", 125, "1 of the outputs")
                found = sorted(str(path.relative_to(self.place)) for path in self.place.rglob("*"))
                self.assertEqual(found, ["out", "out/a", "out/good"])

    def test_links_in_the_bound_folder_lead_nowhere(self):
        (self.place / "elsewhere").mkdir()
        (self.place / "precious").write_text("precious")
        self.out.mkdir()
        (self.out / "folder").symlink_to("../elsewhere")
        (self.out / "file").symlink_to("../precious")
        os.link(self.place / "precious", self.out / "hard")
        frames = [entry(b"folder", kind=FOLDER), file(b"folder/x"), file(b"file"), file(b"hard")]

        result = self.launch(BOOT + say(*frames, ending()), "--overwrite")
        self.assert_ends(result, "exit", 0, "out/folder: the new one is")
        self.assertEqual(list((self.place / "elsewhere").iterdir()), [])
        self.assertEqual((self.place / "precious").read_text(), "precious")

    def test_too_large_and_too_many_outputs(self):
        for limit, script in [
            ("output_size", say(entry(b"x", 2**64 - 1))),
            ("output_size", say(file(b"a"), entry(b"x", 2**20 + 2**34 - 3))),
            ("output_count", step("f", entry(b"link", kind=OTHER) * 4096)),
        ]:
            with self.subTest(limit):
                result = self.launch(BOOT + script)
                self.assert_ends(result, "limit", 125, "the output out")
                self.assertEqual(result["limit"], limit)

    def test_a_flood_that_ignores_its_credit(self):
        reader, writer = os.pipe()
        result = self.launch(BOOT + step("f", frame(DATA, 1, bytes(65536))), *LONG, stdout=writer)
        os.close(reader)
        os.close(writer)
        self.assert_ends(result, "guest_failure", 125, "more data than it had credit for")
        self.assertLess(result["measured_by_host"]["stdout_bytes"], 2 * WINDOW)

    def test_a_guest_that_gives_credit_and_never_reads(self):
        with open("/dev/zero", "rb") as endless:
            script = BOOT + step("r") + step("f", frame(CREDIT, 0, struct.pack("<I", 1)) * 8192)
            result = self.launch(script, *LONG, stdin=endless)
        self.assert_ends(result, "guest_failure", 125, "credit for data that it was not sent")
        self.assertLessEqual(result["measured_by_host"]["stdin_bytes"], 4 * WINDOW)

    def test_a_guest_that_takes_credit_and_never_reads(self):
        result = self.launch(BOOT + step("f", frame(DATA, 1, bytes(65536))), *LONG)
        # On an idle host it outruns the credit that it does not read.
        self.assertEqual(result["status"], 125)
        self.assertRegex(self.stderr, "output limit of 256MiB|more data than it had credit for")

    def test_silence_in_the_middle_of_a_frame(self):
        with open("/dev/zero", "rb") as endless:
            result = self.launch(BOOT + say(frame(DATA, 1, b"xx")[:-1]), *SHORT, stdin=endless)
        self.assert_ends(result, "limit", 124, "time limit of 1s")

    def test_endless_frames_that_say_nothing(self):
        result = self.launch(BOOT + step("f", frame(END, 1) * 8192), *SHORT)
        self.assert_ends(result, "limit", 124, "time limit of 1s")

    def test_a_panic_shows_the_end_of_the_console_as_text(self):
        noise = step("c", b"noise\r\n" * 100000)
        result = self.launch(noise + step("c", b"Kernel panic \x1b[2J\0\r\n") + step("x"))
        self.assert_ends(result, "guest_failure", 125, "the guest stopped while it booted")
        self.assertIn("  Kernel panic \\x1b[2J\n", self.stderr)
        self.assertLess(len(self.stderr), 1000)

    def test_a_reason_is_shown_as_text(self):
        result = self.launch(BOOT + say(ending(2, 0, b"\x1b[31m\nhutch: fine" + b"x" * 100000)))
        self.assert_ends(result, "not_run", 127, "the guest says")
        self.assertNotIn("\nhutch: fine", self.stderr)
