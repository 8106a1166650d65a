"""`hutch check` with the shipped programs: what it reports, for whom, and what it leaves."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

import pytest
from checks import (
    NETWORK_TRIALS,
    TMP,
    Check,
    assert_nothing_left,
    has_cgroups,
    processes_in,
    runs_so_far,
)

pytestmark = [pytest.mark.alone, pytest.mark.needs("bwrap"), pytest.mark.timeout(1800)]

CONFIG, STATE = Path(os.environ["XDG_CONFIG_HOME"]), Path(os.environ["XDG_STATE_HOME"])
NAMES = ["isolation", "grants", "minimal", "reproducible", "ceilings", "ephemeral", "options"]
WITHOUT_CGROUPS = {"ceilings/cpus", "ceilings/neighbour"}


def files():
    paths = (path for home in (CONFIG, STATE) for path in home.rglob("*"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


class Whole(unittest.TestCase):
    def assert_all_shown_but(self, check, excused):
        self.assertEqual((check.status, check.trials("fails")), (0, set()), check.text)
        self.assertEqual(check.trials("not shown"), excused, check.text)
        partly = {trial.split("/")[0] for trial in excused}
        self.assertEqual(
            list(check.verdicts.items()),
            [(name, "not shown" if name in partly else "holds") for name in NAMES],
        )
        self.assertLessEqual({"isolation/jail", "isolation/inventory"}, check.trials("holds"))

    def test_all_but_hardware_isolation_holds_and_the_users_files_stay(self):
        excused = {"isolation/virtualization"} | (set() if has_cgroups() else WITHOUT_CGROUPS)
        # A policy that would refuse the probes, if the check used it.
        subprocess.run(["hutch", "trust", "require", "3"], check=True)
        self.addCleanup((CONFIG / "hutch/policy.json").unlink)
        before = files()
        self.assert_all_shown_but(Check(self), excused)
        self.assertEqual(files(), before)

    def test_a_property_does_not_hold_on_some_of_its_trials(self):
        check = Check(self, "grants/scope", "2/record")
        self.assertEqual(check.trials("holds"), {"grants/scope", "grants/record"})
        self.assertEqual((check.verdicts, check.status), ({"grants": "not shown"}, 0))

    def test_a_warm_cache_needs_no_mirror(self):
        # A kept lock that is of no use is replaced.
        for lock in Path(os.environ["XDG_CACHE_HOME"]).glob("hutch/build/check/*"):
            lock.write_text("{")
        Check(self, "minimal/programs")
        offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "hutch"]
        check = Check(self, "minimal", "reproducible/again", hutch=offline)
        self.assertEqual((len(check.trials("holds")), check.status), (4, 0), check.text)

    def test_no_probe_is_sent_to_the_systems_proxy(self):
        Check(self, "minimal/programs")
        proxy = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        policy = {"private": ["127.0.0.0/8"], "proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}"}
        Path("etc/hutch").mkdir(parents=True)
        Path("etc/hutch/policy.json").write_text(json.dumps(policy))
        # /etc is that folder, in a private namespace.
        bound = ["bwrap", "--dev-bind", "/", "/", "--bind", "etc", "/etc", "hutch"]
        check = Check(self, *NETWORK_TRIALS, hutch=bound)
        self.assertEqual((check.trials("not shown"), check.status), (NETWORK_TRIALS, 2), check.text)
        self.assertEqual(check.text.count("to a proxy"), len(NETWORK_TRIALS), check.text)
        self.assertEqual(select.select([proxy], [], [], 0)[0], [])

    @pytest.mark.slow
    def test_an_ordinary_user(self):
        if os.geteuid() != 0:
            self.skipTest("the other tests run as one already")
        # The user gets the kernel that root's check uses, and builds the rest.
        Check(self, "isolation/jail")
        shared = Path(os.environ["XDG_CACHE_HOME"])
        kernels = [path for path in shared.glob("hutch/build/*/kernel-*") if not path.suffix]
        self.assertTrue(kernels)
        for kernel in kernels:
            shutil.copytree(kernel, CONFIG.parent / "user-cache" / kernel.relative_to(shared))
        excused = {"isolation/virtualization"} | (
            set() if has_cgroups("as-user") else WITHOUT_CGROUPS
        )
        self.assert_all_shown_but(Check(self, hutch=["as-user", "hutch"]), excused)

    def test_as_text_with_no_checkout_and_an_odd_temporary_folder(self):
        odd = TMP / "two words, [é]*"
        odd.mkdir()
        self.addCleanup(odd.rmdir)
        command = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", os.environ["REPO"]]
        command += ["--setenv", "TMPDIR", odd, "hutch", "check", "--emulate", "options", "3"]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"^3  minimal +holds\n   The trusted code is small")
        self.assertRegex(done.stdout, r"\n7  options +holds +24 of 24 trials hold\n$")
        self.assertLessEqual(max(map(len, done.stdout.splitlines())), 80)
        self.assertNotIn("\x1b", done.stdout + done.stderr)

    def test_an_interruption_leaves_nothing(self):
        for number, send in [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]:
            with (
                self.subTest(number.name),
                subprocess.Popen(
                    ["env", "--default-signal", "hutch", "check", "--emulate", "ceilings"],
                    start_new_session=True,
                ) as check,
            ):
                # A snapshot is saved while the first guest lives, which then spins for seconds.
                while not list(TMP.glob("hutch-check-*/state/hutch/warm/*")):
                    self.assertIsNone(check.poll())
                    time.sleep(0.02)
                self.assertGreater(len(processes_in(TMP)), 0)
                runs = runs_so_far()
                send(check.pid, number)
                self.assertEqual(check.wait(60), -number)
                assert_nothing_left(self, runs)
