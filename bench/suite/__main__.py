"""Runs hutch and each baseline by turns, and prints medians, spread and ratios."""

import argparse
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

from . import chart, report
from .measure import Bench, Comparison

GROUPS = [
    "launches",
    "memory",
    "streams",
    "outputs",
    "workspaces",
    "calls",
    "checkpoints",
    "builds",
]
GROUPS += ["newcomer", "verify", "lint", "network", "neighbours"]


def measure(groups: list[str], rounds: int, has_kvm: bool) -> list[Comparison]:
    comparisons: list[Comparison] = []
    for group in groups:
        print(f"measuring {group}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="hutch-bench-") as folder:
            os.environ.update(XDG_CONFIG_HOME=f"{folder}/config", XDG_STATE_HOME=f"{folder}/state")
            work = Path(folder, "work")
            work.mkdir()
            module = importlib.import_module(f".{group}", __package__)
            comparisons += module.compare(Bench(work, rounds, has_kvm))
    return comparisons


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.suite", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--rounds", type=int, default=15, help="for work of a second or less")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures as JSON")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios as SVG")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()!r}; there are {', '.join(GROUPS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")

    has_kvm = bool({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()))
    figures: report.Json = {"format": 1, "host": report.describe_host(has_kvm)}
    comparisons = measure(options.groups or GROUPS, options.rounds, has_kvm)
    figures["comparisons"] = [report.describe(comparison) for comparison in comparisons]
    print(report.text(figures), end="")
    if options.json:
        options.json.write_text(json.dumps(figures, indent=2) + "\n")
    if options.chart:
        options.chart.write_text(chart.svg(figures))


if __name__ == "__main__":
    main()
