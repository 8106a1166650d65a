"""Tells pytest which files hold tests, which of those to run, and in what order."""

import os
import re
import signal
import threading
from pathlib import Path

import pytest
from harness import REPO, cases, picks, programs, traits
from harness.place import Workspace, remove
from harness.tally import Tally
from harness.worker import Worker

COLLECTORS = {
    ".case": cases.CaseFile,
    "_test.c": programs.UnitFile,
    "_fuzz.c": programs.FuzzerFile,
}
CPU_INFO = Path("/proc/cpuinfo")
OPERANDS = pytest.StashKey()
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
    # So that tests are ended and their folders removed, as after Ctrl-C. Now and then xdist runs a
    # worker in another thread than its first, which may set no handler.
    is_first_thread = threading.current_thread() is threading.main_thread()
    for number in (signal.SIGHUP, signal.SIGTERM):
        if is_first_thread and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)

    operands = [word for word in config.args if word != "tests"] or ["tests"]
    config.stash[OPERANDS] = [picks.read_operand(word) for word in operands]
    config.args = [str(REPO / "tests")]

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
    try:
        picked = picks.pick(items, config.stash[OPERANDS], config.option.slow)
    except LookupError as problem:
        # An exception would end a worker; this reaches the user.
        picked = []
        report = pytest.CollectReport("tests", "failed", str(problem), [])
        config.hook.pytest_collectreport(report=report)
    config.hook.pytest_deselected(items=list(set(items) - set(picked)))
    items[:] = picked
    for item in items:
        if traits.has(item, "alone"):
            item.add_marker(pytest.mark.xdist_group("alone"))
    items.sort(key=traits.place_in_line)
    yield
