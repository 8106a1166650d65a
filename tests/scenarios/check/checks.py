"""Runs `hutch check`, and looks for what it may have left behind."""

import glob
import json
import os
import subprocess
import time
from pathlib import Path

TMP = Path(os.environ["TMPDIR"])
NETWORK_TRIALS = {
    *("grants/nothing", "grants/scope", "grants/revocation"),
    *("ceilings/service", "options/without"),
}


def processes_in(folder):
    """Those whose environment names the folder: a check's own, its launchers and their chores."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"XDG_STATE_HOME={folder}/".encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def runs_so_far():
    """The ids of the runs of a check that is going on."""
    logs = glob.glob(f"{TMP}/hutch-check-*/state/hutch/audit/*.jsonl")
    return {os.path.basename(log).split(".")[0] for log in logs}


def assert_nothing_left(test, runs):
    names = {f"hutch-{run}" for run in runs}
    cgroups = [path for path, _, _ in os.walk("/sys/fs/cgroup") if os.path.basename(path) in names]
    test.assertEqual((list(TMP.glob("hutch-check-*")), processes_in(TMP), cgroups), ([], [], []))


def has_cgroups(*prefix):
    command = [*prefix, "hutch", "doctor", "--format", "json"]
    checks = json.loads(subprocess.run(command, capture_output=True).stdout)["checks"]
    return next(check["fine"] for check in checks if check["name"] == "ceilings")


class Check:
    """One whole check, which must leave nothing behind whatever it finds."""

    def __init__(self, test, *properties, hutch=("hutch",)):
        command = [*hutch, "check", "--emulate", "--format", "json", *properties]
        runs = set()
        with open("report.json", "w") as report, subprocess.Popen(command, stdout=report) as check:
            while check.poll() is None:
                runs |= runs_so_far()
                time.sleep(0.02)
        self.status, self.text = check.returncode, Path("report.json").read_text()
        self.properties = json.loads(self.text)["properties"]
        self.verdicts = {entry["name"]: entry["verdict"] for entry in self.properties}
        test.assertTrue(runs or properties)  # some trials start no guest
        assert_nothing_left(test, runs)

    def trials(self, verdict):
        return {
            f"{entry['name']}/{trial['name']}"
            for entry in self.properties
            for trial in entry["trials"]
            if trial["verdict"] == verdict
        }
