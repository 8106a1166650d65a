"""Runs a Python test in a process of its own, so that it may enter namespaces and leave servers."""

import faulthandler
import os
import pickle
import select
import signal
import time
import traceback

import pytest
from _pytest.runner import runtestprotocol

from . import traits
from .process import kill_group

GRACE_SECONDS = 5
TIME_IS_UP = signal.SIGRTMIN


def in_child(item, results):
    os.setsid()
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    os.chdir(item.place.folder)
    item.place.export()
    # At the timeout this shows where each thread was, and ends the process. A timer would be a
    # second thread, and a process with two can't make a user namespace.
    stacks = (item.place.records / "stacks").open("w")
    faulthandler.register(TIME_IS_UP, file=stacks, chain=True)
    # Whatever listens for reports belongs to the parent.
    hook, reports = item.config.hook, []
    hook.pytest_runtest_logreport = lambda report: reports.append(
        hook.pytest_report_to_serializable(config=item.config, report=report)
    )
    runtestprotocol(item)
    results.write_bytes(pickle.dumps(reports))


def run_apart(item):
    """Returns pytest's reports on the test's set-up, call and teardown."""
    results = item.place.records / "reports"
    started = time.monotonic()
    child = os.fork()
    if child == 0:
        try:
            in_child(item, results)
        except BaseException:
            (item.place.records / "stacks").write_text(traceback.format_exc())
        finally:
            os._exit(0)

    handle = os.pidfd_open(child)
    try:
        if not select.select([handle], [], [], traits.timeout(item))[0]:
            signal.pidfd_send_signal(handle, TIME_IS_UP)
            select.select([handle], [], [], GRACE_SECONDS)
    finally:
        kill_group(child)
        os.close(handle)
        _, status = os.waitpid(child, 0)
    if not results.exists():
        stacks = (item.place.records / "stacks").read_text()
        cause = f"the test's process ended early, with {os.waitstatus_to_exitcode(status)}"
        if time.monotonic() - started >= traits.timeout(item):
            cause = f"timed out after {traits.timeout(item)} s"
        pytest.fail(f"{cause}\n{stacks}", pytrace=False)
    hook = item.config.hook
    return [
        hook.pytest_report_from_serializable(config=item.config, data=plain)
        for plain in pickle.loads(results.read_bytes())
    ]
