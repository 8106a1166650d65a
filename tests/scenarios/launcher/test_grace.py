"""At a limit or a forced stop, a guest keeps the work that it has done."""

import json
import os
import pty
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness.process import child_of
from live import TWOFOLD, Live, hutch, need, old_image

pytestmark = pytest.mark.image("twofold", "data")

WORK = "echo done >/out/report; echo kept >/disk/notes; trap '' TERM; echo worked; "
BOTH = ["--band=both", "--bind=out=out", "--bind=disk=notes"]
ENDINGS = {
    "time": (["--limit=time=2s"], "sleep 600", 124),
    "output": (["--limit=output=1MiB"], "yes", 125),
    "stop": ([], "sleep 600", 137),
    "memory": (["--limit=memory=32MiB"], "exec tail /dev/zero", 137),
    "closed": ([], "while :; do yes; done 2>/dev/null", 141),
}


def notes(image):
    return need(
        "run", "--emulate", image, "--band=keep", "--bind=disk=notes", "--", "cat", "/disk/notes"
    )


def end_by(cause, image):
    flags, script, status = ENDINGS[cause]
    hutch("volume", "remove", "notes")
    with Live(cause, "run", image, *BOTH, *flags, "--", "sh", "-c", WORK + script) as run:
        assert run.line() == "worked"
        if cause == "stop":
            need("stop", cause, "--grace", "1s")
        if cause == "closed":
            run.process.stdout.close()
        else:
            run.process.stdout.readall()
        assert run.result()["status"] == status, run.errors()
    assert (Path("out/report").read_text(), notes(image)) == ("done\n", "kept")
    assert "lost" not in run.errors()


@pytest.mark.parametrize("cause", ENDINGS)
def test_outputs_and_unsynced_files_survive(cause):
    end_by(cause, "data.hutch")


@pytest.mark.parametrize("cause", ["time", "output"])
def test_an_old_image_has_a_grace_too(cause):
    end_by(cause, old_image("data"))


@pytest.mark.parametrize("age", ["new", "old"])
def test_a_reader_that_has_stalled_costs_no_work(age):
    image = old_image("data") if age == "old" else "data.hutch"
    flags = [*BOTH, "--limit=time=2s", "--limit=grace=6s"]
    hutch("volume", "remove", "notes")
    with Live("stalled", "run", image, *flags, "--", "sh", "-c", WORK + "yes") as run:
        assert run.result()["status"] == 124
    assert (Path("out/report").read_text(), notes(image)) == ("done\n", "kept")


def roomy_image():
    shutil.copytree("data.spec", "roomy")
    spec = Path("roomy/hutch.yaml")
    spec.write_text(spec.read_text().replace("size: 1MiB", "size: 1GiB"))
    need("build", "roomy", "-o", "roomy.hutch")
    return "roomy.hutch"


def test_outputs_that_wait_for_a_slow_host_take_no_more_memory():
    flags = ["--band=write", "--bind=out=out", "--limit=memory=48MiB", "--limit=scratch=1MiB"]
    script = "head -c 22000000 /dev/zero >/out/large; echo worked; sleep 1"
    with Live("slow", "run", roomy_image(), *flags, "--", "sh", "-c", script) as run:
        assert run.line() == "worked"
        worker = child_of(run.pid, "hutch-worker")
        os.kill(worker, signal.SIGSTOP)
        time.sleep(4)
        os.kill(worker, signal.SIGCONT)
        assert run.end()["status"] == 0, run.errors()
    assert Path("out/large").stat().st_size == 22000000


@pytest.mark.parametrize(
    "last", ["cat /dev/zero >/out/more; sleep 1 | sleep 1", "exec yes >/out/more"]
)
def test_memory_that_no_process_holds_costs_no_work(last):
    image = roomy_image()
    flags = [*BOTH, "--limit=memory=32MiB", "--limit=scratch=1MiB", "--limit=time=20s"]
    script = f"{WORK} head -c 9000000 /dev/zero >/disk/large; "
    script += f"head -c 15000000 /dev/zero >/out/large; {last}"
    hutch("volume", "remove", "notes")
    with Live("swamped", "run", image, *flags, "--", "sh", "-c", script) as run:
        result = run.end()
    assert result["ending"] != "guest_failure", run.errors()
    # It may thrash until its time is up.
    assert result["limit"] == "time" or result["reported_by_guest"]["out_of_memory"], run.errors()
    assert (Path("out/report").read_text(), notes(image)) == ("done\n", "kept")


def test_the_application_gets_term_first():
    with Live("warned", *TWOFOLD, "--limit=output=1MiB") as run:
        run.python("""
import os, signal, time
def farewell(*_):
    open("/out/farewell", "w").write("bye")
    os._exit(0)
signal.signal(signal.SIGTERM, farewell)""")
        run.send(json.dumps("os.write(2, bytes(2 << 20)); time.sleep(600)"))
        result = run.result()
    assert (result["status"], result["limit"]) == (125, "output")
    assert Path("out/farewell").read_text() == "bye"


def test_outputs_that_outlast_a_closed_stdout_all_come_back():
    hutch("volume", "remove", "notes")
    script = "head -c 8000000 /dev/urandom >/disk/large; " + WORK + "exec yes"
    flags = [*BOTH, "--limit=io=2MiB/s", "--limit=grace=0s"]
    with Live("piped", "run", "data.hutch", *flags, "--", "sh", "-c", script) as run:
        assert run.line() == "worked"
        run.process.stdout.close()
        assert run.result()["ending"] == "signal"
    assert (Path("out/report").read_text(), notes("data.hutch")) == ("done\n", "kept")


def test_a_stop_without_grace_says_what_was_lost():
    with Live("cut", "run", "data.hutch", *BOTH, "--", "sh", "-c", WORK + "sleep 600") as run:
        assert run.line() == "worked"
        said = hutch("stop", "cut", "--grace", "0s").stderr
        assert run.result()["status"] == 137
    for text in said, run.errors():
        assert "not handed back of out, and what it had not synced to disk" in text


def test_a_guest_that_does_not_finish_is_ended_with_its_grace():
    flags = [*BOTH, "--limit=time=1s", "--limit=grace=1s", "--limit=io=64KiB/s"]
    script = "head -c 20000000 /dev/zero >/disk/large; sleep 600"
    with Live("late", "run", "data.hutch", *flags, "--", "sh", "-c", script) as run:
        assert run.result()["status"] == 124
    assert "the guest was ended before it had finished" in run.errors()


def test_a_child_that_is_killed_for_memory_is_reported():
    script = "tail /dev/zero; seq 3"
    flags = ["--band=write", "--bind=out=out", "--limit=memory=32MiB"]
    with Live("child", "run", "data.hutch", *flags, "--", "sh", "-c", script) as run:
        result = run.end()
    assert (result["status"], result["reported_by_guest"]["out_of_memory"]) == (0, True)
    assert "killed a child of the application" in run.errors()


@pytest.mark.parametrize("sink", ["a terminal that is closed", "a full disk"])
def test_a_stdout_that_fails_costs_no_work(sink):
    ours, theirs = pty.openpty()
    stdout = theirs if "terminal" in sink else os.open("/dev/full", os.O_WRONLY)
    hutch("volume", "remove", "notes")
    with Live(
        "mute", "run", "data.hutch", *BOTH, "--", "sh", "-c", WORK + "yes", stdout=stdout
    ) as run:
        if stdout == theirs:
            os.read(ours, 1)
        os.close(ours)
        assert run.result()["status"] == (141 if stdout == theirs else 125), run.errors()
    assert (Path("out/report").read_text(), notes("data.hutch")) == ("done\n", "kept")
