"""Gives each test what its marks ask for, runs it, and clears up after it."""

import fcntl
import os

import pytest
from _pytest.runner import runtestprotocol

from . import traits
from .isolation import run_apart
from .lab import Labs
from .place import Place
from .process import succeeded

FIXTURE_TIMEOUT = 3600  # the first image waits for a kernel


class Worker:
    """A plugin, for each process that runs tests."""

    def __init__(self, workspace, name):
        self.workspace, self.place = workspace, Place(workspace, name)
        self.targets, self.labs = {}, Labs()
        # Scenarios may read the environment as they are imported, since the place stays the same.
        self.place.open("release")
        self.place.export()

    def pytest_collection_finish(self, session):
        for item in session.items:
            for mode, target in traits.targets(item):
                self.targets.setdefault(mode, set()).add(target)

    def pytest_sessionfinish(self):
        self.labs.stop()

    def prepare(self, item):
        if reason := traits.reason_to_skip(item):
            pytest.skip(reason)
        for mode, _ in traits.targets(item):
            self.workspace.compile(mode, sorted(self.targets[mode]))
        if images := traits.words(item, "image"):
            succeeded(*self.place.run(["fixture", *images], FIXTURE_TIMEOUT))

    def run(self, item):
        self.prepare(item)
        if isinstance(item, traits.ProgramTest):
            return runtestprotocol(item, log=False)
        return run_apart(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item):
        turn = fcntl.LOCK_EX if traits.has(item, "alone") else fcntl.LOCK_SH
        with self.workspace.lock("turn", turn):
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            item.place, item.labs = self.place, self.labs
            self.place.open(traits.mode(item))
            call = pytest.CallInfo.from_call(lambda: self.run(item), "call", KeyboardInterrupt)
            kept = self.place.close(item.config.option.keep)
        if call.excinfo:
            reports = [pytest.TestReport.from_item_and_call(item, call)]
        else:
            reports = call.result
        for report in reports:
            report.user_properties += [("kept", os.fspath(kept))] if kept else []
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True
