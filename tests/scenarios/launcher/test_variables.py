"""The value of an env grant need be neither on a command line nor in the record."""

import json
import os
from pathlib import Path

import pytest
from live import STATE, Live, hutch

pytestmark = pytest.mark.image("data")

VALUE = "pass wörd-4417"
FLAGS = ["--without=in", "--without=settings", "--without=out"]


def bind_record(name):
    lines = hutch("audit", "show", name, "--format", "json").stdout.splitlines()
    return next(d for line in lines if (d := json.loads(line)["details"]).get("grant") == "level")


def run(name, flag, **options):
    words = ["run", "--emulate", "data.hutch", f"--name={name}", *FLAGS, flag]
    return hutch(*words, "--", "sh", "-c", 'printf %s "$LEVEL"', **options)


def test_it_is_on_no_command_line():
    flag = "--bind-from=level=env:HIDDEN"
    before = ["env", f"HIDDEN={VALUE}"]
    with Live("hidden", "run", "data.hutch", *FLAGS, flag, "--", "sh", before=before) as live:
        assert live.ask('echo "$LEVEL"') == VALUE
        children = Path(f"/proc/{live.pid}/task/{live.pid}/children").read_text().split()
        for pid in live.pid, *children:
            assert VALUE.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()


def test_the_record_has_a_keyed_hash_however_it_was_bound():
    Path("value").write_bytes(f"\ufeff{VALUE}\r\n".encode())
    assert run("typed", f"--bind=level={VALUE}").stdout == VALUE
    assert run("filed", "--bind-from=level=file:value").stdout == VALUE
    assert (
        run("other", "--bind-from=level=env:X", env=os.environ | {"X": "a\nb\n"}).stdout == "a\nb\n"
    )
    typed, filed, other = (bind_record(name) for name in ("typed", "filed", "other"))
    assert typed["value_hash"] == filed["value_hash"] != other["value_hash"]
    assert not [log for log in (STATE / "audit").iterdir() if VALUE.encode() in log.read_bytes()]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("level=env:hunter2", "grant level: the variable that it names is not set"),
        ("level=file:hunter2", "No such file"),
        ("hunter2", "--bind-from"),
        ("level=hunter2", "needs env:NAME or file:PATH"),
        ("disk=env:HOME", "is for env and secret grants"),
    ],
)
def test_a_bad_source_is_refused_and_not_repeated(source, message):
    done = run("bad", f"--bind-from={source}")
    assert (done.returncode, message in done.stderr, "hunter2" in done.stderr) == (125, True, False)


def test_a_detached_run_takes_a_value_from_stdin_and_gives_its_application_none():
    def start(name, *flags):
        words = ["run", "--emulate", "--detach", "data.hutch", f"--name={name}", *FLAGS, *flags]
        hutch(*words, "--", "sh", "-c", 'printf %s "$LEVEL,"; cat', stdin=None, input=VALUE)
        return hutch("wait", name).stdout

    assert start("bound", "--bind-from=level=file:/dev/stdin") == f"{VALUE},"
    assert start("unread", "--bind=level=x") == "x,"


def test_a_source_that_is_given_as_the_value_is_refused():
    done = run("slip", "--bind=level=env:PATH")
    assert (done.returncode, "use --bind-from" in done.stderr) == (125, True)
    assert run("literal", "--bind=level=file:absent.db").stdout == "file:absent.db"
