"""With any one guard removed, `hutch check` reports the matching property as failed."""

import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

import pytest
from checks import NETWORK_TRIALS, Check, has_cgroups
from guards import GUARDS, GUARDS_UNDER_KVM
from harness import lab
from unguarded import REPO, Edit, build, skipped

pytestmark = [pytest.mark.needs("cc", "flock"), pytest.mark.timeout(1800)]

LAB = lab.Setting(lab.host_release())


def setUpModule():
    subprocess.run(["flock", REPO / "GNUmakefile", "make", "-s", "-C", REPO, "all"], check=True)


class Guards(unittest.TestCase):
    def check(self, removal, *names):
        self.addCleanup(shutil.rmtree, "bin")
        return Check(self, *names, hutch=[build(removal, Path("bin"))])

    def assert_caught(self, removal, trial):
        if trial in ("ceilings/cpus", "ceilings/neighbour") and not has_cgroups():
            self.skipTest("this user has no cgroups, so there is no such guard to remove")
        if trial == "options/stranger" and os.getuid() != 0:
            self.skipTest("only root can act as another user")
        name = trial.split("/")[0]
        check = self.check(removal, trial)
        self.assertIn(trial, check.trials("fails"), check.text)
        self.assertEqual((check.verdicts, check.status), ({name: "fails"}, 1))

    def test_a_gate_that_lets_nothing_through_shows_nothing(self):
        check = self.check(skipped("covers", "return false;", "hutch-gate"), *NETWORK_TRIALS)
        self.assertEqual((check.trials("not shown"), check.status), (NETWORK_TRIALS, 2), check.text)

    def test_a_refusal_for_another_reason_shows_nothing(self):
        check = self.check(Edit(r"policy forbids --emulate", "disk is full"), "options/emulation")
        self.assertEqual((check.trials("holds"), check.status), (set(), 2), check.text)

    def test_a_launcher_that_refuses_everything_shows_nothing(self):
        refusal = 'return error_set(err, ERROR_UNTRUSTED, "no");'
        check = self.check(skipped("trust_decide", refusal), "options")
        self.assertEqual((check.trials("holds"), check.status), (set(), 2), check.text)


@pytest.mark.slow
@pytest.mark.xdist_group(LAB.name)
@pytest.mark.parametrize("guard", GUARDS_UNDER_KVM)
def test_under_kvm_without(guard, request):
    if reason := lab.reason_to_skip() or (
        not LAB.release and "the lab can't run this host's build"
    ):
        pytest.skip(reason)
    (removal, trial), place = GUARDS_UNDER_KVM[guard], request.node.place
    subprocess.run(["cache-for-check", "cache"], check=True)
    build(removal, Path("bin"))
    # Emulated twice over, a boot outlasts a trial's patience. The first one leaves a warm snapshot.
    monitor = "builtin" if removal.program == "hutch-monitor" else "qemu"
    check = f"bin/hutch check --monitor {monitor} --format json isolation/kernel {trial}"
    check += " >../records/report"
    (place.records / "script").write_text(f"XDG_CACHE_HOME=$PWD/cache {check}")
    status, output = request.node.labs.get(LAB, place).run(place, "root", 1200)
    report = (place.records / "report").read_text()
    assert status == 1, output + report
    assert json.loads(report)["properties"][0]["trials"][-1]["verdict"] == "fails"


for guard, row in GUARDS.items():

    def caught(self, row=row):
        self.assert_caught(*row)

    # A guest reaches a ceiling only on a host with time to spare.
    if row[1].startswith("ceilings/"):
        caught = pytest.mark.slow(pytest.mark.alone(caught))
    setattr(Guards, f"test_without_{guard}", caught)
