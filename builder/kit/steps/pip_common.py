"""What the pip_*.py scripts share. They run on a base's Python too, from 3.9 on."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

from pip._vendor.packaging.markers import Marker

if sys.version_info >= (3, 11):  # noqa: UP036
    import tomllib
else:
    from pip._vendor import tomli as tomllib

Table = dict[str, Any]

TOOLS = os.environ.get("TOOLS", "")
TOOLS_PATH = f"{TOOLS}/usr/lib/python3/dist-packages"

# pip loads the machine's certificates as it starts, even with no index, and a toolchain has no
# bundle of them. Any one will do.
START_PIP = f"""
import glob, sys
sys.path[0] = "{TOOLS_PATH}"  # in place of the working folder
from pip._vendor import certifi
certifi.where = lambda: min(glob.glob("{TOOLS}/usr/share/ca-certificates/*/*.crt"))
from pip._internal.cli.main import main
sys.exit(main())"""

# The file has settled every version, perhaps with overrides that contradict the wheels' wishes.
INSTALL = """install --isolated --no-index --root /out --ignore-installed --no-deps --no-compile
    --no-cache-dir --no-warn-script-location --disable-pip-version-check"""


def refuse(problem: str, remedy: str) -> NoReturn:
    """Ends the step with a message that hutch gives as its own."""
    Path("/out/refusal").write_text(f"{' '.join(problem.split())}\n{remedy}\n")
    sys.exit(0)


def write_report(name: str, lines: list[str]) -> None:
    Path("/out", name).write_text("".join(f"{line}\n" for line in lines))


def holds(marker: Marker | str | None, extra: str = "") -> bool:
    """The kernel that a step happens to run on must not count."""
    fixed = {"extra": extra, "platform_release": "6.12", "platform_version": ""}
    return not marker or Marker(str(marker)).evaluate(fixed)


def read_toml(path: Path, shown: str) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        refuse(f"{shown} is not valid TOML: {error}", "restore it, or write it again with its tool")


def install(*arguments: str) -> bool:
    command = [sys.executable, "-c", START_PIP, *INSTALL.split(), *arguments]
    return subprocess.run(command).returncode == 0
