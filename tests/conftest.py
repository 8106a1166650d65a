"""Tells pytest which files hold tests, which of those to run, and in what order."""

import os
import re
import signal
from pathlib import Path

import pytest
from harness import cases, programs, traits
from harness.place import Workspace, remove
from harness.tally import Tally
from harness.worker import Worker

COLLECTORS = {
    ".case": cases.CaseFile,
    "_test.c": programs.UnitFile,
    "_fuzz.c": programs.FuzzerFile,
}
CPU_INFO = Path("/proc/cpuinfo")
NAMES = pytest.StashKey()
WORKSPACE = pytest.StashKey()


def pytest_addoption(parser):
    add = parser.getgroup("hutch").addoption
    add("--slow", action="store_true", help="also the slow tests")
    add("--sanitize", action="store_true", help="the sanitized programs for all tests")
    add("--fuzz-seconds", type=int, default=0, help="fuzz for this long, unseeded")
    add("--kvm-here", action="store_true", help="this host's own KVM in place of the lab's")
    add("--keep", action="store_true", help="keep the tests' folders")


def pytest_xdist_auto_num_workers():
    """Many tests wait more than they compute."""
    return min(os.cpu_count() + 1, 8)


def pytest_configure(config):
    # So that tests are ended and their folders removed, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # An operand that is no path is a part of the names of the tests to run.
    config.stash[NAMES] = []
    if not all(os.path.exists(word.split("::")[0]) for word in config.args):
        config.stash[NAMES], config.args = config.args, ["tests"]

    if config.option.kvm_here and not re.search(r"\b(vmx|svm)\b", CPU_INFO.read_text()):
        raise pytest.UsageError("--kvm-here needs a CPU with vmx or svm, and this one has neither")

    if worker := getattr(config, "workerinput", None):
        config.pluginmanager.register(Worker(Workspace(worker["workspace"]), worker["workerid"]))
        return
    workspace = config.stash[WORKSPACE] = Workspace.create()
    if not config.option.keep:
        config.add_cleanup(lambda: remove(workspace.folder))
    config.pluginmanager.register(Tally())
    if not config.option.numprocesses or config.option.collectonly:
        config.pluginmanager.register(Worker(workspace, "main"))


def pytest_configure_node(node):
    node.workerinput["workspace"] = str(node.config.stash[WORKSPACE].folder)


def pytest_collect_file(file_path, parent):
    for ending, collector in COLLECTORS.items():
        if file_path.name.endswith(ending):
            return collector.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    if names := config.stash[NAMES]:
        items[:] = [item for item in items if any(name in item.nodeid for name in names)]
    for item in items:
        if traits.has(item, "alone"):
            item.add_marker(pytest.mark.xdist_group("alone"))
    yield
    # Whoever picks only slow tests means to run them.
    if not config.option.slow:
        items[:] = [item for item in items if not traits.has(item, "slow")] or items
    items.sort(key=traits.place_in_line)
