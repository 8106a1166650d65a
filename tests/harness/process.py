"""Runs a program for a test."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest


def kill_group(leader):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def run_process(arguments, folder, environment, timeout, log):
    """Returns the exit status, or None after a timeout, and all output. Leaves no process."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            kill_group(process.pid)
            process.wait()
    return status, log.read_text(errors="replace")


def describe_end(status, output):
    return f"{output[-6000:]}\n{'timed out' if status is None else f'exit status {status}'}"


def succeeded(status, output):
    """Returns the output of a program that ended with 0, and otherwise fails the test."""
    if status != 0:
        pytest.fail(describe_end(status, output), pytrace=False)
    return output


def child_of(parent, name):
    """The one child of that process whose name starts so."""
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    (child,) = (c for c in children if Path(f"/proc/{c}/comm").read_text().startswith(name))
    return int(child)
