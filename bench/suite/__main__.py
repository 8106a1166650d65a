"""Runs hutch and each baseline by turns, and prints their costs and ratios."""

import argparse
import importlib
import json
import os
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from . import report
from .lab import Lab
from .measure import Bench

# Each of these has prepare(), which builds on this host, and compare(), which needs KVM.
KVM_GROUPS = ["starts", "templates", "checkpoints", "density", "network"]
# Where the CPU can't virtualize, these emulate their guests.
OTHER_GROUPS = ["streams", "outputs", "workspaces", "calls", "neighbours"]
OTHER_GROUPS += ["builds", "newcomer", "verify", "lint"]
GROUPS = KVM_GROUPS + OTHER_GROUPS

SIZES = {
    "rounds": (15, "for work of a second or less; slower work has fewer"),
    "guests": (200, "how many are alive at once, in `density`"),
    "held": (1024, "the MiB in use, in `checkpoints`"),
}


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m bench.suite", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    for name, (default, meaning) in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N", help=meaning)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures as JSON")
    parser.add_argument("--prepare", type=Path, metavar="FOLDER", help="only build, into FOLDER")
    parser.add_argument("--prepared", type=Path, metavar="FOLDER", help="measure what it holds")
    options = parser.parse_intermixed_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()!r}; there are {', '.join(GROUPS)}")
    if min(getattr(options, name) for name in SIZES) < 1:
        parser.error(f"--{', --'.join(SIZES)} must be 1 or more")
    return options


def enter(folder: Path, has_kvm: bool, sizes: dict[str, int]) -> Bench:
    os.environ.update(XDG_CONFIG_HOME=f"{folder}/config", XDG_STATE_HOME=f"{folder}/state")
    (folder / "work").mkdir(parents=True, exist_ok=True)
    return Bench(folder / "work", has_kvm, **sizes)


def main() -> None:
    options = read_options()
    sizes = {name: getattr(options, name) for name in SIZES}
    has_kvm = bool({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()))
    figures: report.Json = {"format": 2, "host": report.describe_host(), "groups": {}}
    lab = None

    with ExitStack() as stack:
        for group in options.groups or GROUPS:
            print(f"{'preparing' if options.prepare else 'measuring'} {group}", file=sys.stderr)
            module = importlib.import_module(f".{group}", __package__)
            with tempfile.TemporaryDirectory(prefix="hutch-bench-") as scratch:
                folder = (options.prepare or options.prepared or Path(scratch)).resolve() / group
                bench = enter(folder, has_kvm, sizes)
                if group in KVM_GROUPS and not options.prepared:
                    module.prepare(bench)
                if options.prepare:
                    continue
                if group in KVM_GROUPS and not has_kvm:
                    lab = lab or stack.enter_context(closing(Lab()))
                    found = lab.measure(folder, sizes) | {"accelerator": "KVM, in the lab"}
                else:
                    rows = [report.describe(comparison) for comparison in module.compare(bench)]
                    found = {"accelerator": "KVM" if has_kvm else "emulation", "rows": rows}
            figures["groups"][group] = found
            print(report.text(group, found, figures["host"]), flush=True)
            if options.json:
                options.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
