"""Endless, malformed, unasked-for and silent replies, against the commands and both libraries."""

import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from frames import (
    CREDIT,
    DONE,
    FIGURE,
    FILE,
    FOLDER,
    LINK,
    NOTE,
    STDOUT,
    FakeRun,
    entry,
    frame,
)

sys.path.insert(0, f"{os.environ['REPO']}/sdk/python")
import hutch as library  # noqa: E402
from hutch import _call  # noqa: E402

pytestmark = pytest.mark.quick

MALFORMED = [
    [frame(99)],
    [frame(DONE, 256)],
    [frame(DONE)],
    [frame(CREDIT, 1)],
    [frame(STDOUT)[:4] + b"\xff\xff\xff\xff"],
]
TOP = entry(FOLDER, b"")


def hutch(*words):
    return subprocess.run(
        ["hutch", *words], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def test_exec_ends_with_an_error_or_at_its_timeout():
    run = FakeRun()
    for run.reply in [*MALFORMED, [frame(STDOUT, b"half")[:-1], None]]:
        assert hutch("exec", "box", "--", "true").returncode == 125
    for run.reply in [[], itertools.repeat(frame(FIGURE, bytes(1 << 16)), 1 << 20)]:
        assert hutch("exec", "box", "--timeout=1s", "--", "true").returncode == 124
    run.reply = [frame(NOTE, b"\x1b]0;title\x07\nhutch: forged"), frame(DONE, 0)]
    said = hutch("exec", "box", "--", "true").stderr
    assert "\x1b" not in said and said.count("\n") == 1


def test_cp_writes_nothing_outside_its_target():
    run = FakeRun()
    Path("home").mkdir()
    Path("home/kept").write_text("mine")
    for packed in [
        TOP + entry(FILE, b"../kept", b"theirs"),
        TOP + entry(FILE, str(Path("home/kept").resolve()).encode(), b"theirs"),
        TOP + entry(LINK, b"up", b"..") + entry(FILE, b"up/../../kept", b"theirs"),
        TOP + entry(FOLDER, b".GIT") + entry(FILE, b".GIT/config", b"theirs"),
        TOP + entry(FILE, b"cut", b"half", size=99),
        TOP + TOP,
        entry(FILE, b"kept", b"theirs"),
        entry(FILE, b"", b"one") + entry(FILE, b"kept", b"theirs"),
        entry(FILE, b"", b"more", size=1),
        entry(FILE, b"", b"half", size=99),
        entry(LINK, b"", b"kept"),
        b"",
    ]:
        run.reply = [frame(STDOUT, packed), frame(DONE, 0)]
        assert hutch("cp", "--overwrite", "box:a", "home/target").returncode == 2, packed
        files = [str(path) for path in Path("home").rglob("*") if not path.is_dir()]
        assert (files, Path("home/kept").read_text()) == (["home/kept"], "mine"), packed
        subprocess.run(["rm", "-rf", "home/target"], check=True)


def fake_program(run):
    """A hutch whose runs are the fake one."""
    listed = json.dumps({"runs": [{"id": "box", "calls": str(run.folder / "calls-1")}]})
    waits = "import select; watch = select.poll(); watch.register(1, 0); watch.poll()"
    ends = """for word; do :; done; echo '{"status": 0}' >"${word#--result=}\""""
    Path("fake").write_text(
        f"#!/bin/sh\n[ $1 = run ] || exec echo '{listed}'\necho box; python3 -c '{waits}'\n{ends}\n"
    )
    Path("fake").chmod(0o755)
    return "./fake"


def test_the_python_library_raises_an_error_of_its_own():
    run = FakeRun()
    with library.Sandbox("image", program=fake_program(run), max_reply=1 << 20, timeout=2) as box:
        for run.reply, error in [
            *((reply, library.GuestError) for reply in MALFORMED),
            (itertools.repeat(frame(STDOUT, bytes(1 << 16)), 1 << 20), library.LimitError),
            ([frame(FIGURE) * 200_000], library.LimitError),
            ([], library.CallTimeout),
            ([None], library.EndedError),
        ]:
            with pytest.raises(error):
                box.eval("1")
        run.reply = [frame(NOTE, b"\x1b[2J"), frame(DONE, 1)]
        with pytest.raises(library.ProgramError, match=r"status 1: \\x1b\[2J"):
            box.exec(["true"])


def test_the_python_parser_does_not_depend_on_how_bytes_arrive():
    def outcome(data, step):
        call = _call.Call(_call.EVAL, ["a1"], b"input")
        call.room = 1 << 20
        call.outgoing()
        try:
            for start in range(0, len(data), step):
                call.take(data[start : start + step])
        except library.HutchError as error:
            return type(error)
        return call.eval_result(check=False)

    dice, kinds = random.Random(1), set()
    for _ in range(3000):
        pieces = [
            frame(dice.choice([10, 30, 27, 99, *range(20, 27)]), dice.randbytes(dice.randrange(6)))
            for _ in range(5)
        ]
        data = bytearray(b"".join(pieces))
        data[dice.randrange(len(data))] ^= dice.randrange(256)
        assert (whole := outcome(bytes(data), len(data))) == outcome(bytes(data), 3)
        kinds.add(whole if isinstance(whole, type) else type(whole))
    assert {library.GuestError, library.EndedError, library.EvalResult} <= kinds
