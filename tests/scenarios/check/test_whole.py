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
# /etc is a folder of the test, in a private namespace.
OWN_ETC = ["bwrap", "--dev-bind", "/", "/", "--bind", "etc", "/etc"]

# While a check runs, the same user tries its probe, with its key and its policy, from outside it.
BESIDE_A_CHECK = """
mount --make-rshared /
hutch check --emulate ceilings/time >/dev/null & check=$!
until ls "$TMPDIR"/hutch-check-*/rogue/index.json; do kill -0 $check; sleep 0.02; done 2>/dev/null
site=$(echo "$TMPDIR"/hutch-check-*)
XDG_CONFIG_HOME=$site/config hutch run --emulate "$site/plain" </dev/null || echo "ended with $?"
wait $check
"""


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
        bound = [*OWN_ETC, "--cap-drop", "CAP_SYS_ADMIN", "hutch"]
        check = Check(self, *NETWORK_TRIALS, hutch=bound)
        self.assertEqual((check.trials("not shown"), check.status), (NETWORK_TRIALS, 2), check.text)
        self.assertEqual(check.text.count("to a proxy"), len(NETWORK_TRIALS), check.text)
        self.assertEqual(select.select([proxy], [], [], 0)[0], [])

    def require_two_keys(self):
        Check(self, "minimal/programs")
        Path("etc/hutch").mkdir(parents=True)
        Path("etc/hutch/policy.json").write_text('{"require": 2}')

    @pytest.mark.root
    def test_root_can_check_a_host_that_requires_signers(self):
        self.require_two_keys()
        trials = {"grants/scope", "reproducible/signers", "options/fronting"}
        check = Check(self, *trials, hutch=[*OWN_ETC, "hutch"])
        self.assertEqual((check.trials("holds"), check.status), (trials, 0), check.text)

    @pytest.mark.root
    def test_the_systems_policy_binds_all_else_meanwhile(self):
        self.require_two_keys()
        command = [*OWN_ETC, "sh", "-ec", BESIDE_A_CHECK]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("ended with 125", done.stdout)
        self.assertIn("it needs the signature of 2 trusted keys", done.stderr)

    @pytest.mark.root
    def test_only_the_policys_owner_sets_it_aside(self):
        self.require_two_keys()
        # As for an ordinary user who is root in a user namespace: it may mount, and owns nothing.
        os.chown("etc/hutch/policy.json", 1, 1)
        check = Check(self, "grants", hutch=[*OWN_ETC, "unshare", "--map-root-user", "hutch"])
        self.assertEqual((check.trials("holds"), check.status), (set(), 2), check.text)
        self.assertIn("only root can set that aside", check.text)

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

    def await_first_guest(self, check):
        """A snapshot is saved while the first guest lives, which then spins for seconds."""
        while not list(TMP.glob("hutch-check-*/state/hutch/warm/*")):
            self.assertIsNone(check.poll())
            time.sleep(0.02)

    def test_the_next_one_clears_up_after_one_that_was_killed(self):
        with subprocess.Popen(["hutch", "check", "--emulate", "ceilings"]) as check:
            self.await_first_guest(check)
            runs = runs_so_far()
            check.kill()
        deadline = time.monotonic() + 60
        while processes_in(TMP):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)
        self.assertEqual(len(list(TMP.glob("hutch-check-*"))), 1)
        subprocess.run(["hutch", "check", "--emulate", "minimal"], check=True)
        assert_nothing_left(self, runs)

    def test_an_interruption_leaves_nothing(self):
        for number, send in [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]:
            with (
                self.subTest(number.name),
                subprocess.Popen(
                    ["env", "--default-signal", "hutch", "check", "--emulate", "ceilings"],
                    start_new_session=True,
                ) as check,
            ):
                self.await_first_guest(check)
                self.assertGreater(len(processes_in(TMP)), 0)
                runs = runs_so_far()
                send(check.pid, number)
                self.assertEqual(check.wait(60), -number)
                assert_nothing_left(self, runs)
