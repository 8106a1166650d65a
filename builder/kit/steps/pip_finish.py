"""What follows an installation in /out: reports for hutch to judge and to remove, and bytecode."""

from __future__ import annotations

import compileall
import os
import sysconfig
from importlib.metadata import Distribution, distributions
from pathlib import Path
from py_compile import PycInvalidationMode

from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
from pip._vendor.packaging.utils import canonicalize_name
from pip_common import TOOLS, holds, write_report

SITES = sorted({sysconfig.get_path("purelib"), sysconfig.get_path("platlib")})


def normal(name: str) -> str:
    return str(canonicalize_name(name))


def found_under(top: str) -> dict[str, Distribution]:
    folders = [top + site for site in SITES]
    return {normal(each.metadata["Name"]): each for each in distributions(path=folders)}


def unmet_wishes(installed: dict[str, Distribution], asked: list[tuple[str, str]]) -> list[str]:
    """A line has who asks, for what, the versions that would do, and the one installed."""
    pending, seen, unmet = list(asked), set(), set()
    while pending:
        name, extra = step = pending.pop()
        if step in seen or name not in installed:
            continue
        seen.add(step)
        for text in installed[name].requires or []:
            try:
                wish = Requirement(text)
            except InvalidRequirement:
                continue
            if not holds(wish.marker, extra):
                continue
            other = installed.get(normal(wish.name))
            pending += [(normal(wish.name), each) for each in ["", *wish.extras]]
            if not other or not wish.specifier.contains(other.version, prereleases=True):
                found = other.version if other else "none"
                unmet.add(f"{name} {normal(wish.name)} {str(wish.specifier) or 'any'} {found}")
    return sorted(unmet)


def files_of(distribution: Distribution) -> list[str]:
    paths = [os.path.normpath(str(each.locate())) for each in distribution.files or []]
    records = [os.path.dirname(path) for path in paths if path.endswith(".dist-info/RECORD")]
    return paths + records


def finish() -> None:
    earlier, new = found_under(""), found_under("/out")
    asked = [(name, "") for name in new]
    for line in Path("/in/extras").read_text().splitlines():
        project = Requirement(line)
        asked += [(normal(project.name), extra) for extra in ["", *project.extras]]
    write_report("unmet", unmet_wishes(earlier | new, asked))
    if not TOOLS:
        return  # Debian's Python gets its bytecode later, for the whole root at once

    # Two versions of one project must not be mixed.
    both = sorted(earlier.keys() & new.keys())
    write_report("displaced", [path for name in both for path in files_of(earlier[name])])
    for site in SITES:
        mode = PycInvalidationMode.CHECKED_HASH
        compileall.compile_dir(f"/out{site}", ddir=site, quiet=2, invalidation_mode=mode)
