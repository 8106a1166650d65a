"""Ends a run with one plain line, in which each test counts once."""

from collections import Counter

import pytest

WORST_LAST = ["passed", "skipped", "failed"]


class Tally:
    """A plugin, for the process that reports."""

    def __init__(self):
        self.outcomes, self.kept, self.unreached = {}, {}, 0

    def pytest_runtest_logreport(self, report):
        if report.passed and report.when == "setup":
            return
        earlier = self.outcomes.get(report.nodeid, "passed")
        self.outcomes[report.nodeid] = max(earlier, report.outcome, key=WORST_LAST.index)
        if folder := dict(report.user_properties).get("kept"):
            self.kept[report.nodeid] = folder

    def pytest_collectreport(self, report):
        if report.failed:
            self.outcomes[report.nodeid] = "failed"

    def pytest_sessionfinish(self, session):
        """A test that a run never reached has not passed."""
        if not session.config.option.collectonly:
            self.unreached = max(0, session.testscollected - len(self.outcomes))

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self):
        for test, folder in self.kept.items():
            print(f"{test} ran in {folder}/work")
        if self.unreached:
            print(f"{self.unreached} tests did not finish, and count as failed.")
        if counts := Counter(self.outcomes.values()) + Counter(failed=self.unreached):
            print(", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped")))
