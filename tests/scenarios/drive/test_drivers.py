"""The Python library in programs that fork, cancel, or share a sandbox among threads."""

import asyncio
import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

sys.path.insert(0, f"{os.environ['REPO']}/sdk/python")
import hutch  # noqa: E402


def runs():
    return json.loads(subprocess.check_output(["hutch", "ps", "--format=json"]))["runs"]


@pytest.mark.image("driven")
def test_a_forked_child_keeps_neither_a_command_nor_the_run_alive():
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[120], daemon=True)

    def fork_and_give_up(_):
        child.start()
        raise LookupError

    with hutch.Sandbox("driven.hutch", emulate=True, timeout=60) as box:
        with pytest.raises(LookupError):
            box.exec(["sh", "-c", "echo $$ >pid; echo; exec sleep 600"], on_stdout=fork_and_give_up)
        box.exec(["sh", "-c", "while kill -0 $(cat pid); do sleep 0.1; done"])
    assert child.is_alive()
    child.kill()


@pytest.mark.image("driven")
def test_a_cancelled_start_leaves_no_run():
    async def cancel():
        starting = asyncio.create_task(box.start())
        await asyncio.sleep(0)
        starting.cancel()
        await asyncio.wait([starting])
        assert starting.cancelled()

    box = hutch.AsyncSandbox("driven.hutch", emulate=True)
    asyncio.run(cancel())
    assert runs() == []


@pytest.mark.image("driven")
def test_threads_can_close_one_sandbox_at_once():
    box = hutch.Sandbox("driven.hutch", emulate=True).start()
    box.exec(["true"])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: box.close(), range(8)))
    assert box.result["status"] == 0


@pytest.mark.image("busybox")
def test_an_image_without_an_executor_is_refused_before_it_boots():
    box = hutch.Sandbox("busybox.hutch", emulate=True)
    with pytest.raises(hutch.RefusedError, match="has no executor"):
        box.start()
    assert not hasattr(box, "id")


@pytest.mark.quick
def test_an_error_can_pass_between_processes():
    error = pickle.loads(pickle.dumps(hutch.FileError("why", hutch.ExecResult(2, b"", b""))))
    assert (type(error), str(error), error.errno) == (hutch.FileError, "why", 2)
