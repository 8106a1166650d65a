"""Commands write to a real ext4 in the lab, and the log of its writes is cut at each flush."""

import random
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path

import commands
import pytest
import strict_disk
import write_log
from cut_trial import DONE, REPORTED, UNDER_WAY, Cut, CutTrial, lasting
from disk import HOMES
from harness import REPO, lab
from scenarios.check.unguarded import build, skipped
from trial import Trial, prepare

LAB = lab.Setting(lab.host_release())
pytestmark = [
    pytest.mark.slow,
    pytest.mark.root,
    pytest.mark.needs("cc", "debootstrap", "debugfs", "e2fsck", "jq", "zstd"),
    pytest.mark.image("data", "coder"),
    pytest.mark.timeout(3600),
    pytest.mark.xdist_group(LAB.name),
]

DISK_SIZE, LOG_SIZE = "512M", 1 << 30
CUTS_MIN, CUTS_OF_A_COMMAND = 100, 8

# The lab has no registry and no build cache, and can't resume what was saved under emulation.
RUNS = ["run with outputs", "run with a new volume", "run with a workspace"]
RUNS += ["checkpoint and rollback", "revoke after a checkpoint"]
ROWS = [row for row in commands.WITHOUT_BUILDS if not row.name.startswith("pull")]
ROWS += [row for row in commands.ALL if row.name in RUNS]


class RecordedTrial(CutTrial):
    def act(self):
        """This only shows what the command is to write. The cuts come from the lab."""
        self.first = lasting(self.disk.folder)
        Trial.act(self)

    def write_job(self, job, programs):
        self.job = job
        job.mkdir()
        features = "-Eassume_storage_prezeroed=1"
        make = ["mke2fs", "-q", "-text4", "-b4096", features, "-d", self.disk.aside / "saved"]
        subprocess.run([*make, job / "base", DISK_SIZE], check=True, capture_output=True)
        strict_disk.copy(job / "base", job / "disk")
        with open(job / "log", "wb") as log:
            log.truncate(LOG_SIZE)
        variables = {name: self.disk.environment[name] for name in HOMES}
        variables |= {"SAMPLES": "/lab/cuts/samples", "FIXTURES": "/lab/cuts"}
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        lines += [f"PATH={programs}:$PATH", commands.FUNCTIONS, "reported() { mark reported; }"]
        (job / "script").write_text("\n".join([*lines, self.command.run]).replace("--emulate", ""))

    def read_job(self):
        records = list(write_log.read(self.job / "log"))
        stages = {"begun": UNDER_WAY, "reported": REPORTED, "done": DONE}
        self.cuts, stage = [], None
        for position, kept, writes in write_log.cuts(records, random.Random(1)):
            mark = records[position].mark
            stage = stages.get(mark, stage)
            lay = partial(write_log.lay, self.job / "base", writes, self.disk.aside / "image")
            cut = Cut(f"at record {position}, keeping {kept}", stage, lay, mark in (REPORTED, DONE))
            if mark == "unmounted":
                self.last = self.lay(cut)
                return
            if stage and mark != "begun" and (stage != DONE or mark):
                self.cuts.append(cut)
        self.fail("the log ends before the disk was unmounted")


def test_cuts_of_a_real_disk(request, subtests):
    if not LAB.release:
        pytest.skip("the lab can't run this host's build")
    place, disk = request.node.place, prepare()
    shared = place.workspace.folder / f"lab-{LAB.name}/cuts"
    shutil.copytree(REPO / "tests/samples", shared / "samples")
    for image in Path().glob("*.hutch"):
        shutil.copytree(image, shared / image.name)
    shutil.copy(Path(__file__).with_name("record"), shared)

    # The control comes first: the same must fail for a hutch that syncs no names.
    build(skipped("path_sync_name"), shared / "unsynced")
    rows = [next(row for row in ROWS if row.name == "trust revoke"), *ROWS]
    trials = [RecordedTrial(row, CUTS_OF_A_COMMAND) for row in rows]
    for number, trial in enumerate(trials):
        trial.disk = disk
        trial.rehearse()
        trial.write_job(
            shared / f"{number:02}", "/usr/local/bin" if number else "/lab/cuts/unsynced"
        )

    (place.records / "script").write_text(f"/lab/cuts/record /lab/cuts '{disk.folder}'")
    disk.clear()
    subprocess.run(["find", disk.aside, "-mindepth", "1", "-delete"], check=True)
    status, output = request.node.labs.get(LAB, place).run(place, "root", 2400)
    request.node.labs.stop()
    assert status == 0, output

    for trial in trials:
        trial.read_job()
    assert any("lost" in fault for fault in trials[0].faults())
    count = sum(trial.judge_all(subtests) for trial in trials[1:])
    print(f"{count} cuts of {len(ROWS)} commands were judged")
    assert count >= CUTS_MIN
