"""Volumes lose nothing to a rollback, a command beside the run, or a full disk."""

import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from live import STATE, Live, hutch, need, shell, state_of, twofold, wait_until

pytestmark = pytest.mark.image("twofold", "data")

VOLUMES = STATE / "volumes"
KEEP = ("--band=keep", "--bind=disk=disk")


def on_the_volumes():
    with twofold("reader") as run:
        return run.python("result = list(look())")


@pytest.mark.needs("strace")
def test_a_volume_is_held_without_a_gap():
    with shell("held", *KEEP, image="data.hutch") as run:
        checkpoint = need("checkpoint", "held")
        # Each rename takes long enough for many commands to get in, were there a gap after it.
        slow = [
            "strace",
            "-f",
            "-o/dev/null",
            "-einject=/^rename:delay_exit=300000",
            f"-p{run.pid}",
        ]
        outcomes, is_over = set(), threading.Event()

        def remove():
            while not is_over.is_set():
                outcomes.add(hutch("volume", "remove", "disk").stderr.partition("\n")[0])

        remover = threading.Thread(target=remove)
        with subprocess.Popen(slow, stderr=subprocess.PIPE) as tracer:
            tracer.stderr.readline()
            remover.start()
            statuses = [hutch("rollback", "held", checkpoint).returncode for _ in range(3)]
            is_over.set()
            remover.join()
            tracer.kill()
        assert (statuses, outcomes) == ([0] * 3, {"hutch: error: the volume disk is in use"})
        assert run.ask("echo late >/disk/file; echo written") == "written"
        assert run.end()["status"] == 0
    with shell("reader", *KEEP, image="data.hutch") as run:
        assert run.ask("cat /disk/file") == "late"


@pytest.mark.needs("strace")
@pytest.mark.parametrize("fault", ["error=EIO", "signal=KILL"])
def test_a_rollback_takes_all_volumes_or_none(fault):
    """The first rename decides, and each of the others puts one volume in its place."""
    for step, expected in (1, 2), (2, 1), (3, 1):
        with twofold("swapping") as run:
            run.python("write(1)")
            checkpoint = need("checkpoint", "swapping")
            run.python("write(2)")
            words = ["strace", "-f", "-o/dev/null", f"-einject=/^rename:{fault}:when={step}"]
            with subprocess.Popen([*words, f"-p{run.pid}"], stderr=subprocess.PIPE) as tracer:
                tracer.stderr.readline()
                assert hutch("rollback", "swapping", checkpoint).returncode != 0
                tracer.kill()  # asked to detach from a process that is dying, it may wait for ever
            if (fault, step) == ("error=EIO", 1):
                expected = 3
                run.python("write(3)")
                assert run.end()["status"] == 0
            else:
                assert run.process.wait() in (125, -signal.SIGKILL)
        wait_until(lambda: "in use" not in need("volume", "list"))
        assert on_the_volumes() == [expected] * 2
        assert sorted(os.listdir(VOLUMES)) == [
            f"{name}.{ending}" for name in ("left", "right") for ending in ("owner.json", "v1.disk")
        ]


def test_what_an_interrupted_rollback_of_a_release_left_is_finished():
    sample = Path(os.environ["REPO"], "tests/samples/volume-swap-1")
    shutil.copytree(sample, VOLUMES)
    need("volume", "remove", "decided", "undecided")
    assert os.listdir(VOLUMES) == []


def test_a_rollback_whose_caller_has_gone_is_dropped():
    with shell("paused", *KEEP, image="data.hutch") as run:
        checkpoint = need("checkpoint", "paused")
        run.ask("newer=kept; echo set")
        run.process.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(run.pid) == "T")
        with subprocess.Popen(
            ["hutch", "rollback", "paused", checkpoint], stderr=subprocess.PIPE
        ) as caller:
            assert b"waiting for the run, which is suspended" in caller.stderr.readline()
            caller.kill()
        run.process.send_signal(signal.SIGCONT)
        need("checkpoint", "paused")
        assert run.ask("echo $newer") == "kept"
        assert "rollback" not in run.events()


def test_a_volume_that_is_a_link_stays_one():
    shell("first", *KEEP, image="data.hutch").end()
    link = VOLUMES / "disk.v1.disk"
    link.symlink_to(link.rename(Path("elsewhere").resolve()))
    with shell("linked", *KEEP, image="data.hutch") as run:
        checkpoint = need("checkpoint", "linked")
        run.ask("newer=kept; echo set")
        assert "the volume disk is a link" in hutch("rollback", "linked", checkpoint).stderr
        assert run.ask("echo $newer") == "kept"
        run.end()
    assert "the volume disk is a link" in hutch("volume", "remove", "disk").stderr
    Path("elsewhere").unlink()
    assert "the volume disk is a link" in hutch("run", "data.hutch", "--emulate", *KEEP).stderr
    assert link.is_symlink()


def test_a_resume_that_is_refused_leaves_a_result():
    with Live("second", "resume", "absent") as run:
        result = run.result()
    assert (result["ending"], result["status"]) == ("refused", 125)
    assert "no kept checkpoint" in result["error"]


def test_a_full_disk_is_the_hosts_failure_and_costs_no_outputs():
    VOLUMES.mkdir(parents=True)
    private = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] * (os.getuid() != 0))]
    script = 'mount -t tmpfs -o size=4m small "$0" && exec "$@"'
    with twofold("full", before=[*private, "sh", "-c", script, VOLUMES]) as run:
        run.python("open('/out/report', 'w').write('done')")
        run.python("open('/left/file', 'wb').write(os.urandom(8 << 20))")
        result = run.end()
    assert (result["ending"], result["status"]) == ("host_failure", 125), run.errors()
    assert "could not write to a volume" in result["error"]
    assert Path("out/report").read_text() == "done"
