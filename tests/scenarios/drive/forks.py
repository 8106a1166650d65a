"""Forks through the Python library. It runs beside the folders that it binds."""

import asyncio
import json
import subprocess
from pathlib import Path

import hutch
import pytest

BOUND = {"in": "in", "repo": "repo", "disk": "notes", "out": "out", "level": "low"}
OPTIONS = {"bind": BOUND, "limits": {"forks": "2"}, "emulate": True, "timeout": 120}


def count_runs():
    return len(json.loads(subprocess.check_output(["hutch", "ps", "--format=json"]))["runs"])


async def awaited():
    async with hutch.AsyncSandbox("forking.hutch", **OPTIONS) as box:
        await box.eval("x = 1")
        async with await box.fork() as fork:
            assert (await fork.eval("x += 1; x")).value == "2"
        assert ((await box.eval("x")).value, count_runs()) == ("1", 1)


with (
    pytest.raises(hutch.HutchError, match="the fork .* output"),
    hutch.Sandbox("forking.hutch", **OPTIONS) as box,
):
    box.eval("x = 1")
    with box.fork(name="first") as fork:
        assert fork.eval("x += 1; x").value == "2"
        fork.write("/repo/new", "kept")
        inner = fork.fork()
        assert (inner.eval("x").value, box.eval("x").value) == ("2", "1")
        pytest.raises(hutch.RefusedError, box.fork).match("limits.forks is 2")
    assert (fork.result["status"], inner.result["status"], count_runs()) == (0, 0, 1)
    pytest.raises(hutch.EndedError, fork.fork)
    assert b"+kept" in subprocess.check_output(["hutch", "changes", "first", "--format=patch"])

    # Nothing closes this one, and its output has no place.
    box.fork(bind={"out": "gone"}).write("/out/file", "lost")
    Path("gone").rmdir()
assert box.result["status"] == 0
asyncio.run(awaited())
