"""Every command that writes survives a power cut, on the strictest disk that there could be."""

import os
from pathlib import Path

import commands
import pytest
from cut_trial import CutTrial
from scenarios.check.unguarded import Edit, build, skipped
from trial import prepare

pytestmark = [pytest.mark.needs("cc", "debugfs", "docker-registry", "e2fsck", "jq", "zstd")]

IMAGES = pytest.mark.image("data", "busybox", "coder")
SLOW = [pytest.mark.slow, pytest.mark.timeout(2400)]
ROWS = {row.name: row for row in commands.ALL}


def name_of(row):
    return row.name.replace(" ", "-")


def rows(table, *marks):
    return [pytest.param(row, id=name_of(row), marks=marks) for row in table]


def try_cuts(command, count, subtests):
    trial = CutTrial(command, count)
    trial.disk = prepare()
    with command.peers(trial.disk):
        trial.rehearse()
        print(f"{trial.judge_all(subtests)} of {len(trial.cuts)} cuts were judged")


@pytest.mark.parametrize("command", rows(commands.WITHOUT_BUILDS) + rows(commands.LASTING, IMAGES))
def test_a_few_cuts(command, subtests):
    try_cuts(command, 0 if command in commands.LASTING else 3, subtests)


@pytest.mark.parametrize(
    "command",
    rows(commands.WITHOUT_BUILDS + commands.BUILDS, *SLOW)
    + rows(commands.RUNS + commands.LASTING, IMAGES, *SLOW),
)
def test_many_cuts(command, subtests):
    try_cuts(command, None if command in commands.WITHOUT_BUILDS else 8, subtests)


def without(name, removal, row, fault, *marks):
    return pytest.param(removal, ROWS[row], fault, id=name, marks=marks)


@pytest.mark.parametrize(
    ("removal", "command", "fault"),
    [
        without("content", Edit(r"fsync\(draft->fd\) < 0", "false"), "trust add", "torn"),
        without("name", skipped("path_sync_name"), "trust revoke", "lost"),
        without(
            "parent",
            Edit(r"make\(path, mode, true,", "make(path, mode, false,"),
            "trust add, the first",
            "lost",
        ),
        without(
            "removal",
            skipped("folder_remove_synced", "return folder_remove(path, err);", "hutch-build"),
            "discard",
            "back again",
        ),
        without("git", skipped("sync_folders", program="hutch-build"), "apply --branch", "lost"),
        without(
            "output-folder",
            skipped("output_sync_folder", program="hutch-worker"),
            "run with folders",
            "lost",
            IMAGES,
            *SLOW,
        ),
        without("log", skipped("audit_sync"), "a run's start", "start", IMAGES, *SLOW),
    ],
)
def test_a_missing_sync_is_noticed(removal, command, fault):
    os.environ["PATH"] = f"{build(removal, Path('bin')).parent}:{os.environ['PATH']}"
    trial = CutTrial(command, None)
    trial.disk = prepare()
    trial.rehearse()
    assert any(fault in found for found in trial.faults())
