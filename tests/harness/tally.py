"""Ends a run with one plain line, in which each test counts once."""

from collections import Counter

import pytest

WORST_LAST = ["passed", "skipped", "failed"]


class Tally:
    """A plugin, for the process that reports."""

    def __init__(self):
        self.outcomes, self.kept = {}, {}

    def pytest_runtest_logreport(self, report):
        earlier = self.outcomes.get(report.nodeid, "passed")
        self.outcomes[report.nodeid] = max(earlier, report.outcome, key=WORST_LAST.index)
        if folder := dict(report.user_properties).get("kept"):
            self.kept[report.nodeid] = folder

    def pytest_collectreport(self, report):
        if report.failed:
            self.outcomes[report.nodeid] = "failed"

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self):
        for test, folder in self.kept.items():
            print(f"{test} ran in {folder}/work")
        if self.outcomes:
            counts = Counter(self.outcomes.values())
            print(", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped")))
