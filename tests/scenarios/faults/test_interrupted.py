"""Every command that writes survives a kill and a full disk."""

import commands
import pytest
from trial import Trial, prepare

GROUPS = [
    (commands.WITHOUT_BUILDS, [pytest.mark.needs("docker-registry", "e2fsck", "jq", "zstd")]),
    (commands.BUILDS, [pytest.mark.timeout(2400)]),
    (
        commands.RUNS,
        [
            pytest.mark.image("data", "busybox", "coder"),
            pytest.mark.needs("debugfs", "e2fsck", "jq"),
        ],
    ),
]


def rows(*first_marks, only_sampled=False):
    return [
        pytest.param(row, id=row.name.replace(" ", "-"), marks=[*first_marks, *marks])
        for table, marks in GROUPS
        for row in table
        if row.sample or not only_sampled
    ]


def rehearsed(name):
    (row,) = (row for row in commands.RUNS if row.name == name)
    trial = Trial(row, None)
    trial.disk = prepare()
    needed = trial.rehearse()
    trial.disk.restore()
    return trial, needed


@pytest.mark.parametrize("command", rows())
def test_at_its_writes(command, subtests):
    Trial(command, command.sample).carry_out(subtests)


@pytest.mark.slow
@pytest.mark.parametrize("command", rows(pytest.mark.timeout(4 * 3600), only_sampled=True))
def test_at_every_write_of_a_costly_command(command, subtests):
    Trial(command, None).carry_out(subtests)


@pytest.mark.image("data")
@pytest.mark.needs("debugfs", "e2fsck")
def test_a_volume_stays_sound_when_its_journal_finds_no_room():
    trial, needed = rehearsed("run with a new volume")
    trial.run_with_room("pages", needed["pages"] - 1)


def first_write(trial, *parts):
    return next(n for n, write in trial.writes() if all(part in write for part in parts))


@pytest.mark.image("data")
@pytest.mark.needs("debugfs", "e2fsck")
def test_no_checkpoint_is_made_of_a_guest_that_has_lost_a_write():
    trial, _ = rehearsed("checkpoint and rollback")
    ready = first_write(trial, "/ready")
    lost = next(n for n, write in trial.writes() if n > ready and "kept.v1.disk" in write)
    result = trial.attempt(*trial.interrupter("fail", lost))
    assert "could not write to a volume" in result.stderr
    assert not list(trial.disk.folder.glob("state/hutch/checkpoints/*.kept-1"))


@pytest.mark.image("busybox")
def test_the_next_trim_removes_the_folder_that_a_killed_one_left():
    trial, _ = rehearsed("trim")
    trial.kill_at(first_write(trial, "mkdir", "hutch-trim-") + 1)
