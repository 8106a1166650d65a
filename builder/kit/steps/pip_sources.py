"""Builds the archives and folders that /in/sources.json lists, and installs them beneath /out.

There is no index, so a build gets the wheels that are installed already, and Debian's backends.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.version import Version
from pip_common import TOOLS_PATH, Table, holds, install, read_toml, refuse
from pip_finish import SITES, finish, found_under, normal

SEARCHED = [*SITES, TOOLS_PATH]


def unpack(source: Table, folder: Path) -> Path:
    archive = f"/in/sources/{source['archive']}"
    if archive.endswith(".zip"):
        shutil.unpack_archive(archive, folder)
    else:
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    if "subdirectory" in source:
        return folder / str(source["subdirectory"])
    tops = list(folder.iterdir())
    return tops[0] if len(tops) == 1 and tops[0].is_dir() else folder


def replace_uv_build(manifest: Path, settings: Table, shown: str) -> None:
    """Debian lacks uv's backend. It only packs modules, and hatchling can be told the same."""
    own = dict(settings.get("tool", {}).get("uv", {}).get("build-backend", {}))
    names = own.pop("module-name", normal(settings["project"]["name"]).replace("-", "_"))
    root = own.pop("module-root", "src") or "."
    if unknown := own.keys() - {"namespace", "source-include", "source-exclude"}:
        refuse(
            f"{shown} sets {', '.join(sorted(unknown))} for uv_build, which Debian lacks",
            "add uv_build to the dependencies, so that the lock has it",
        )
    tops = {name.split(".")[0] for name in ([names] if isinstance(names, str) else names)}
    packages = json.dumps(sorted(os.path.normpath(f"{root}/{top}") for top in tops))
    text = manifest.read_text(encoding="utf-8-sig")
    for quote in "\"'":
        text = text.replace(f"{quote}uv_build{quote}", '"hatchling.build"')
    text = text.replace('["hatchling.build"]', '["hatchling"]')
    manifest.write_text(
        f"{text}\n[tool.hatch.metadata]\nallow-direct-references = true\n"
        f"[tool.hatch.build.targets.wheel]\nignore-vcs = true\npackages = {packages}\n"
    )


def prepare_backend(folder: Path, shown: str) -> None:
    """Without a plugin that it names, a build may well succeed and leave something out."""
    manifest = folder / "pyproject.toml"
    settings = read_toml(manifest, f"the pyproject.toml of {shown}") if manifest.exists() else {}
    system = settings.get("build-system", {})
    wishes = [Requirement(text) for text in system.get("requires", [])]
    present = {normal(each.metadata["Name"]) for each in distributions(path=SEARCHED)}
    absent = {normal(wish.name) for wish in wishes if holds(wish.marker)} - present
    if system.get("build-backend") == "uv_build" and "uv-build" in absent:
        replace_uv_build(manifest, settings, shown)
        absent.remove("uv-build")
    if absent:
        refuse(
            f"building {shown} takes {', '.join(sorted(absent))}, which the step lacks",
            "add that to the project's dependencies, or name Debian's package of it in "
            "`pip: {lock: FILE, packages: [...]}`",
        )


def keep_generated(folder: Path, before: set[Path]) -> None:
    """An editable project is used where it lies, with what its build has put there."""
    for path in sorted(set(folder.rglob("*")) - before):
        parts = path.relative_to(folder).parts
        if path.is_file() and parts[0] != "build" and not any(".egg-info" in p for p in parts):
            Path(f"/out{path.parent}").mkdir(parents=True, exist_ok=True)
            shutil.copy(path, f"/out{path}")


def check_version(source: Table) -> None:
    built = found_under("/out").get(source["name"])
    wanted = source.get("version")
    if not built or (wanted and Version(built.version) != Version(wanted)):
        refuse(
            f"{source['archive']} was built as "
            + (f"version {built.version}" if built else "another project"),
            "make its wheel yourself, and depend on that",
        )


def build(source: Table, scratch: Path) -> None:
    shown = source.get("archive") or source["folder"]
    folder = unpack(source, scratch) if "archive" in source else Path(source["folder"])
    is_editable = source.get("editable", False)
    prepare_backend(folder, shown)
    before = set(folder.rglob("*"))
    if not install("--no-build-isolation", "--use-pep517", *["-e"] * is_editable, str(folder)):
        sys.exit(
            f"{shown} could not be built. If it needs a compiler or a library, write "
            "`pip: {lock: FILE, packages: [gcc, python3-dev]}`, or use a base that has them."
        )
    if is_editable:
        keep_generated(folder, before)
    if "archive" in source:
        check_version(source)


os.environ["PYTHONPATH"] = ":".join(SEARCHED)
for number, entry in enumerate(json.loads(Path("/in/sources.json").read_text())):
    build(entry, Path(f"/build/{number}"))
finish()
