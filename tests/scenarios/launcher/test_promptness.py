"""Taking away waits for nothing, and no run waits for another.

Whatever would be waited for is held up for good, so a command that waited would never return.
"""

import fcntl
import json
import os
import resource
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness.process import child_of
from live import PATIENCE, STATE, Live, hutch, need, shell, state_of, twofold, wait_until

pytestmark = pytest.mark.image("busybox", "data", "twofold")

AT_ONCE = ("--grace", "0s")


def states():
    return {run["name"]: run for run in json.loads(need("ps", "--format", "json"))["runs"]}


def stalled_in(call, fault, name, *words):
    """A run whose threads meet the fault in that system call. Its other processes don't."""
    words = ["hutch-launch", "run", "--emulate", "--name", name, "--result", f"{name}.json", *words]
    tracer = ["strace", "-fqq", "-bexecve", f"-etrace={call}", f"-einject={call}:{fault}"]
    return subprocess.Popen(
        [*tracer, *words],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP])
def test_the_time_limit_holds_while_the_launcher_is_stopped(number):
    with shell("timed", "--limit=time=5s") as run:
        run.process.send_signal(number)
        result = run.result()
    assert (result["status"], result["limit"]) == (124, "time")


def test_a_suspended_run_is_listed_revoked_and_stopped():
    with twofold("paused") as run:
        run.python("open('/extra/file', 'w').close()")
        monitor = child_of(run.pid, "qemu")
        run.process.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(run.pid) == "T")
        assert states()["paused"]["suspended"] and "(suspended)" in need("ps")
        need("revoke", "paused", "web")
        need("revoke", "paused", "extra")
        wait_until(lambda: state_of(run.pid) == "T")
        assert state_of(monitor) == "T"
        need("stop", "paused")
        assert (run.result()["status"], os.listdir("extra")) == (128 + signal.SIGTERM, [])


@pytest.mark.needs("strace")
@pytest.mark.parametrize("call", ["flock", "memfd_create", "symlink", "linkat", "clone3"])
def test_a_launcher_that_is_stopped_as_it_starts_holds_up_nobody(call):
    need("run", "--emulate", "busybox.hutch", "--", "true")
    with stalled_in(call, "signal=STOP", "early", "busybox.hutch", "--", "true") as tracer:
        try:
            while "SIGSTOP" not in tracer.stderr.readline():
                assert tracer.poll() is None
            need("run", "--emulate", "busybox.hutch", "--", "true")
            assert "early" in states()
        finally:
            os.killpg(tracer.pid, signal.SIGKILL)


@pytest.mark.parametrize("words", [("stop", "copying", *AT_ONCE), ("stop", "copying")])
def test_stop_does_not_wait_for_the_inputs(words):
    """Whoever opens a file waits until its lease is given up."""
    Path("input").write_text("leased")
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open("input", "r+") as holder:
        fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        with Live(
            "copying",
            "run",
            "data.hutch",
            "--bind=in=input",
            "--bind=out=out",
            "--without=settings",
            "--without=level",
        ) as run:
            wait_until(lambda: fcntl.fcntl(holder, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
            need("revoke", "copying", "out")
            need(*words)
            result = run.result()
            # The kernel breaks a lease after 45 s, and the guest would then have been started.
            assert (result["ending"], result["measured_by_host"]["prepare_ms"]) == ("stopped", None)
            assert fcntl.fcntl(holder, fcntl.F_GETLEASE) == fcntl.F_RDLCK
    assert os.listdir(STATE / "runs") == []
    assert run.events()[-3:] == ["revoke", "stop", "end"]


@pytest.mark.needs("strace")
@pytest.mark.parametrize("ender", ["stop", "time"])
def test_stop_revoke_and_time_do_not_wait_for_a_checkpoint(ender):
    flags = ("--band=write", "--bind=out=out", *["--limit=time=10s"] * (ender == "time"))
    with shell("saving", *flags, image="data.hutch") as run:
        monitor = child_of(run.pid, "qemu")
        slow = ["strace", "-f", "-o/dev/null", "-einject=pipe2:delay_enter=600s", f"-p{run.pid}"]
        with subprocess.Popen(slow, stderr=subprocess.PIPE) as tracer:
            tracer.stderr.readline()
            with subprocess.Popen(["hutch", "checkpoint", "saving"]) as caller:
                wait_until(lambda: "checkpoint" in run.events())
                need("revoke", "saving", "out")
                if ender == "stop":
                    need("stop", "saving", *AT_ONCE)
                wait_until(lambda: state_of(monitor) == "Z" and Path("saving.json").exists())
                assert run.events()[-1] == "end"
                tracer.kill()
                assert caller.wait(PATIENCE) != 0
        assert run.result()["status"] == (137 if ender == "stop" else 124)


def test_taking_away_does_not_wait_for_the_record():
    with twofold("unrecorded") as run:
        (log,) = (STATE / "audit").iterdir()
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (log.stat().st_size,) * 2)
        run.python("open('/extra/file', 'w').close()")
        assert "it is revoked, but not on record" in hutch("revoke", "unrecorded", "extra").stderr
        assert hutch("band", "unrecorded", "shut").returncode != 0
        need("stop", "unrecorded")
        assert (run.result()["ending"], os.listdir("extra")) == ("host_failure", [])


@pytest.mark.parametrize("child", ["hutch-gate", "hutch-worker", "qemu"])
def test_a_process_of_the_run_that_hangs_holds_up_nothing(child):
    with twofold("hung") as run:
        os.kill(child_of(run.pid, child), signal.SIGSTOP)
        need("revoke", "hung", "web")
        need("stop", "hung", *AT_ONCE)
        assert run.result()["status"] == 137
        assert ("gate-lost" in run.events()) == (child == "hutch-gate")


def test_a_run_whose_worker_dies_fails():
    with shell("bereft") as run:
        os.kill(child_of(run.pid, "hutch-worker"), signal.SIGKILL)
        result = run.result()
    assert (result["ending"], result["error"]) == ("host_failure", "the worker has died")


def test_callers_that_say_nothing_keep_nobody_out():
    with shell("crowded"):
        folder = os.open(next((STATE / "runs").iterdir()), os.O_PATH)
        callers = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(100)]
        for caller in callers:
            caller.connect(f"/proc/self/fd/{folder}/control")
        need("stop", "crowded", *AT_ONCE)
        assert states() == {}
