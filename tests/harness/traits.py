"""What a test's marks ask for. pytest.ini lists them."""

import os
import shutil

import pytest

DEFAULT_TIMEOUT = 600


def has(item, mark):
    return item.get_closest_marker(mark) is not None


def words(item, mark):
    return [word for found in item.iter_markers(mark) for word in found.args]


def timeout(item):
    return int(next(iter(words(item, "timeout")), DEFAULT_TIMEOUT))


def mode(item):
    """Which build of the programs the test finds on its PATH."""
    is_sanitized = item.config.option.sanitize or has(item, "quick") or has(item, "sanitize")
    return "sanitize" if is_sanitized else "release"


def targets(item):
    """What make must build for the test, as pairs of a mode and a target."""
    if has(item, "sources_only"):
        return set()
    if hasattr(item, "targets"):
        return item.targets
    return {(mode(item), "all")} | ({("release", "all")} if has(item, "image") else set())


def place_in_line(item):
    """What may take longest starts first, so that none is left to run by itself at the end."""
    group = words(item, "xdist_group")  # the tests of a group run in a row, as those of one lab do
    return has(item, "alone"), not group, group, -timeout(item)


def reason_to_skip(item):
    search = os.environ["PATH"] + ":/usr/sbin:/sbin"
    missing = [name for name in words(item, "needs") if not shutil.which(name, path=search)]
    if missing:
        return f"not installed: {', '.join(missing)}"
    if has(item, "root") and os.geteuid() != 0:
        return "needs root"
    return None


class ProgramTest(pytest.Item):
    """A test that is not written in Python. It runs programs in `self.place`."""

    def reportinfo(self):
        return self.path, 0, self.nodeid
