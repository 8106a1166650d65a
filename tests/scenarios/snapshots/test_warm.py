"""Warm starts: fresh for each run, bound to their machine, and never needed."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import pytest
from harness.process import child_of

pytestmark = [pytest.mark.image("busybox", "data"), pytest.mark.needs("strace")]

WARM = Path(os.environ["XDG_STATE_HOME"]) / "hutch/warm"
POLICY = Path(os.environ["XDG_CONFIG_HOME"]) / "hutch/policy.json"
RUNS = WARM.with_name("runs")
MIB = 1 << 20
PATIENCE = 30
ALL_SEALS = fcntl.F_SEAL_SEAL | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE


def command(image, *flags, script):
    return ["hutch", "run", "--emulate", f"{image}.hutch", *flags, "--", "sh", "-c", script]


def run(image="busybox", *flags, script="echo hello"):
    """Gives whether the start was warm, and what the script printed."""
    words = command(image, "--result", "result.json", *flags, script=script)
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0 and "snapshot" not in done.stderr, done.stderr
    return json.loads(Path("result.json").read_text())["warm"], done.stdout


class WarmStart(unittest.TestCase):
    @pytest.mark.slow
    @pytest.mark.timeout(1800)
    def test_a_hundred_starts(self):
        self.test_each_start_has_its_own_randomness_time_and_data(starts=100)

    def test_each_start_has_its_own_randomness_time_and_data(self, starts=8):
        script = """
            head -c16 /dev/urandom | md5sum; date +%s
            cat /tmp/* /home/app/* 2>/dev/null; echo mine | tee /tmp/left >/home/app/left"""
        self.assertFalse(run(script=script)[0])
        time.sleep(2)  # so that the snapshot's own clock is wrong
        drawn = set()
        for _ in range(starts):
            before = int(time.time())
            is_warm, output = run(script=script)
            value, now = output.splitlines()
            self.assertTrue(is_warm)
            self.assertTrue(before <= int(now) <= time.time(), now)
            drawn.add(value)
        self.assertEqual(len(drawn), starts)

    def test_cold_neither_saves_nor_loads(self):
        run("busybox", "--cold")
        self.assertFalse(WARM.exists())
        run()
        self.assertFalse(run("busybox", "--cold")[0])

    def test_a_damaged_snapshot_means_a_boot_and_is_replaced(self):
        run()
        (path,) = WARM.iterdir()
        whole = path.read_bytes()
        middle = len(whole) // 2
        for damaged in (
            whole[:-1],
            whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        ):
            path.write_bytes(damaged)
            self.assertEqual(run(), (False, "hello\n"))
        self.assertEqual(run(), (True, "hello\n"))

    def test_a_restore_that_fails_means_a_boot(self):
        run()
        # The first pipe is for the state of the guest that was to be restored.
        faults = ["strace", "-fo/dev/null", "-bexecve", "-einject=pipe2:error=EMFILE:when=1"]
        words = command("busybox", "--result", "result.json", script="echo hello")
        done = subprocess.run(
            [*faults, "hutch-launch", *words[1:]], stdin=subprocess.DEVNULL, capture_output=True
        )
        self.assertEqual(done.stdout, b"hello\n", done.stderr)
        self.assertFalse(json.loads(Path("result.json").read_text())["warm"])

    def test_a_snapshot_serves_only_its_own_machine(self):
        # Both machines have the same RAM, so QEMU itself would take one for the other.
        run("busybox", "--limit", "memory=224MiB")
        (first,) = WARM.iterdir()
        self.assertTrue(run("busybox", "--limit", "memory=224MiB", "--limit", "time=1m")[0])
        self.assertFalse(run("busybox", "--limit", "scratch=32MiB")[0])
        (second,) = set(WARM.iterdir()) - {first}
        shutil.copy(first, second)
        self.assertFalse(run("busybox", "--limit", "scratch=32MiB")[0])

    def test_one_snapshot_serves_inputs_of_any_size(self):
        flags = ("--band", "read", "--bind", "in=input")
        Path("input").write_text("first")
        self.assertEqual(run("data", *flags, script="cat /in"), (False, "first"))
        Path("input").write_text("-" * 3 * MIB + "second")
        self.assertEqual(run("data", *flags, script="tail -c6 /in"), (True, "second"))

    def test_a_volume_is_read_afresh(self):
        flags = ("--band", "keep", "--bind", "disk=counter")
        script = "echo x >>/disk/count; wc -l </disk/count"
        self.assertEqual(run("data", *flags, script=script), (False, "1\n"))
        self.assertEqual(run("data", *flags, script=script), (True, "2\n"))


class Sharing(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run()

    def start(self, image="busybox", *flags, script=":"):
        words = command(image, *flags, script=f"{script}; echo ready; read line")
        launcher = subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(launcher.communicate, "\n")
        launcher.is_ready = launcher.stdout.readline() == "ready\n"
        return launcher

    def refusal(self, image):
        launcher = self.start(image)
        self.assertFalse(launcher.is_ready)
        return launcher.stderr.read()

    def copies(self, launcher, wanted=("/memfd:kernel", "/memfd:root", "/memfd:warm")):
        files = []
        for link in Path(f"/proc/{launcher.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                files += [link.stat()] if os.readlink(link).startswith(wanted) else []
        return {file.st_ino: file.st_size for file in files}

    def test_runs_of_one_image_hold_one_copy_which_outlives_its_maker(self):
        first, second = self.start(), self.start()
        copies = self.copies(first)
        self.assertEqual(len(copies), 3)
        first.kill()
        first.wait()
        self.assertEqual([self.copies(second), self.copies(self.start())], [copies, copies])

    def low_memory(self, launcher):
        """What the host's kernel says of the monitor's mapping of the snapshot, in KiB."""
        monitor = child_of(launcher.pid, "qemu")
        mapping = Path(f"/proc/{monitor}/smaps").read_text().split("/memfd:warm")[1]
        sizes = re.findall(r"(\w+): +(\d+) kB", mapping.split("VmFlags")[0])
        return {name: int(size) for name, size in sizes}

    def test_guests_share_pages_until_they_write_them(self):
        first = self.start()
        (link,) = RUNS.glob("*/warm-*")
        before = link.read_bytes()
        second = self.start(script="yes marker | head -c 30000000 >/tmp/file")
        shared = self.low_memory(first)
        self.assertGreater(shared["Shared_Clean"] + shared["Shared_Dirty"], 2048)
        self.assertGreater(self.low_memory(second)["Anonymous"], shared["Anonymous"] + 2048)
        self.assertTrue(link.read_bytes() == before)

    def hold(self, fd):
        """Gives a path to FD. Root's launcher can't reach into a process with more capabilities."""
        humble = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)
        pipe = subprocess.PIPE
        holder = subprocess.Popen([*humble, "cat"], 0, stdin=pipe, stdout=pipe, pass_fds=[fd])
        self.addCleanup(holder.communicate)
        holder.stdin.write(b"\n")
        holder.stdout.readline()
        return f"/proc/{holder.pid}/fd/{fd}"

    def assert_passed_over(self, tail, seals):
        first = self.start()
        for link in [*RUNS.glob("*/root-*"), *RUNS.glob("*/warm-*")]:
            fd = os.memfd_create("forged", os.MFD_ALLOW_SEALING)
            self.addCleanup(os.close, fd)
            os.write(fd, link.read_bytes())
            os.pwrite(fd, tail, link.stat().st_size - len(tail))
            fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
            link.unlink()
            link.symlink_to(self.hold(fd))
        second = self.start()
        self.assertTrue(second.is_ready)
        self.assertEqual(len(self.copies(second)), 3)
        self.assertEqual(len(self.copies(first).keys() & self.copies(second).keys()), 1)

    def test_an_offer_with_other_content_is_passed_over(self):
        self.assert_passed_over(b"x", ALL_SEALS)

    def test_an_offer_that_could_still_change_is_passed_over(self):
        self.assert_passed_over(b"", ALL_SEALS & ~fcntl.F_SEAL_WRITE)

    def test_no_holder_can_write_to_a_shared_copy(self):
        self.start()
        for name in ("kernel", "root", "warm"):
            (link,) = RUNS.glob(f"*/{name}-*")
            with link.open("r+b", buffering=0) as file:
                self.assertRaises(PermissionError, file.write, b"x")

    def test_runs_share_by_snapshot_whatever_runs_between_them(self):
        Path("input").touch()
        reader = ("data", "--band=read", "--bind=in=input")
        keeper = ("data", "--band=keep", "--bind=disk=between")
        run(*reader)
        run(*keeper)
        first = self.start(*reader)
        time.sleep(1)  # offers are ordered by their runs' ids, which count seconds
        self.assertEqual(len(self.copies(self.start(*keeper))), 3)
        self.assertEqual(self.copies(self.start(*reader)), self.copies(first))
        self.assertEqual(self.copies(self.start(*reader, "--limit=cpus=0.9")), self.copies(first))

    def test_a_launcher_that_stalls_in_its_copy_holds_up_no_other_run_and_no_operator(self):
        shutil.copytree("busybox.hutch", "stalled.hutch")
        stall = ["strace", "-fqq", "-etrace=memfd_create", "-einject=memfd_create:signal=STOP"]
        words = [*stall, "hutch-launch", *command("stalled", script=":")[1:]]
        tracer = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
        self.addCleanup(tracer.communicate)
        self.addCleanup(os.killpg, tracer.pid, signal.SIGKILL)
        self.assertIn('memfd_create("kernel', tracer.stderr.readline())
        for words in (["hutch", "ps"], command("stalled", script=":")):
            subprocess.run(words, input=b"", capture_output=True, check=True, timeout=PATIENCE)

    def test_a_changed_blob_is_refused_while_a_good_copy_is_shared(self):
        shutil.copytree("busybox.hutch", "changed.hutch")
        self.assertTrue(self.start("changed").is_ready)
        root = Path(subprocess.getoutput("blob changed.hutch root"))
        root.chmod(0o644)
        with root.open("r+b") as file:
            file.write(b"x")
        self.assertIn("the root was changed", self.refusal("changed"))

    def test_admission_counts_a_shared_copy_once(self):
        first = self.start()
        (status,) = json.loads(subprocess.getoutput("hutch ps --format json"))["runs"]
        cap = 2 * status["ceilings"]["memory_bytes"] + sum(self.copies(first).values()) + 4096
        self.addCleanup(POLICY.unlink)
        POLICY.write_text(json.dumps({"format": 1, "caps": {"node": {"memory": f"{cap}B"}}}))
        shutil.copytree("busybox.hutch", "apart.hutch")
        self.assertIn("this host is full", self.refusal("apart"))
        self.assertTrue(self.start().is_ready)

    def test_a_snapshot_that_does_not_fit_the_node_means_a_boot(self):
        first = self.start()
        (status,) = json.loads(subprocess.getoutput("hutch ps --format json"))["runs"]
        image = sum(self.copies(first, ("/memfd:kernel", "/memfd:root")).values())
        first.kill()
        first.wait()
        cap = status["ceilings"]["memory_bytes"] + image + MIB
        self.addCleanup(POLICY.unlink)
        POLICY.write_text(json.dumps({"format": 1, "caps": {"node": {"memory": f"{cap}B"}}}))
        self.assertEqual(run(), (False, "hello\n"))
