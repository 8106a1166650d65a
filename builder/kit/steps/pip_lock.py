"""Turns a uv.lock or a pylock.toml into a requirements file for this Python alone."""

from __future__ import annotations

import platform
import posixpath
import re
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from pip._vendor.packaging.markers import Marker
from pip._vendor.packaging.specifiers import SpecifierSet
from pip._vendor.packaging.tags import Tag, parse_tag
from pip_common import Table, holds, read_toml, refuse

WRITE_AGAIN = "write it again with `uv lock`, or with the tool that made it"

# Tells hutch that the lock knows of a project, and rules it out here.
RULED_OUT = "{}==0 ; os_name == 'none' --hash=sha256:" + "0" * 64

# Tells hutch that the lock may contradict its wheels on purpose.
OVERRIDES = "# hutch-overrides"


def check_target(lock: Table, environments: list[str]) -> None:
    """A lock's markers take these two for granted."""
    version, wanted = platform.python_version().rstrip("+"), lock.get("requires-python", "")
    if not SpecifierSet(wanted).contains(version, prereleases=True):
        refuse(
            f"it is for Python {wanted}, and the image has {version}",
            "name a `base` that has such a Python, and no python3 in `packages`",
        )
    if environments and not any(map(holds, environments)):
        refuse(
            f"it is only for {' or '.join(environments)}",
            f"lock it for Python {version} on x86-64 Linux too",
        )


def file_name(file: Table) -> str:
    place = file.get("path") or unquote(urlsplit(file.get("url", "")).path)
    return str(file.get("name") or file.get("filename") or posixpath.basename(place))


def best_file(package: Table, ranks: dict[Tag, int]) -> Table:
    def rank(wheel: Table) -> int:
        tags = parse_tag("-".join(file_name(wheel).removesuffix(".whl").split("-")[-3:]))
        return min(ranks.get(tag, len(ranks)) for tag in tags)

    wheels: list[Table] = [each for each in package.get("wheels", []) if rank(each) < len(ranks)]
    if wheels:
        return min(wheels, key=rank)
    if "sdist" not in package:
        refuse(
            f"{package['name']} {package.get('version', '')} has no wheel for Python "
            f"{platform.python_version()} on this platform, and no source distribution",
            "lock another version of it, or name a `base` with another Python",
        )
    return dict(package["sdist"])


def local(path: str) -> str:
    return f"file://{quote(path)}" if path.startswith("/") else f"file:{quote(path)}"


def archive_line(name: str, url: str | None, path: str | None, sha256: str | None) -> str:
    if not sha256:
        refuse(f"it has no SHA-256 for {name}", "lock it against an index that gives hashes")
    return f"{name} @ {local(path) if path else quote(url or '', safe='%/:?=&@+${}[]~!,')}" + (
        f" --hash=sha256:{sha256}"
    )


def git_line(name: str, url: str, commit: str, folder: str | None) -> str:
    return f"{name} @ git+{url}@{commit}" + (f"#subdirectory={quote(folder)}" if folder else "")


def folder_line(path: str, is_editable: bool) -> str:
    return "-e " * is_editable + local(path)


def uv_line(package: Table, ranks: dict[Tag, int]) -> str:
    name, source = package["name"], package["source"]
    if "editable" in source or "directory" in source:
        return folder_line(source.get("editable") or source["directory"], "editable" in source)
    if "git" in source:
        parts = urlsplit(source["git"])
        folder = parse_qs(parts.query).get("subdirectory", [""])[0]
        return git_line(name, source["git"].split("#")[0].split("?")[0], parts.fragment, folder)
    if "subdirectory" in source:
        refuse(f"{name} is a folder within an archive", "depend on its wheel, or on its git commit")
    file = best_file(package, ranks)
    path = source.get("path") or (
        file.get("path") and posixpath.join(source["registry"], file["path"])
    )
    kind, _, digest = file.get("hash", "").partition(":")
    url = file.get("url") or source.get("url")
    return archive_line(name, url, path, digest if kind == "sha256" else None)


def uv_starts(lock: Table) -> list[Table]:
    """What `uv sync` starts from: the project, or all members of a workspace that is none."""
    packages, members = lock.get("package", []), lock.get("manifest", {}).get("members", [])
    roots = [each for each in packages if each["source"] in ({"editable": "."}, {"virtual": "."})]
    starts = roots or [each for each in packages if each["name"] in members]
    if packages and not starts:
        refuse("it names no project", "use `uv export`, and name that file in `pip`")
    return starts


def convert_uv(lock: Table, ranks: dict[Tag, int]) -> list[str]:
    """Follows the dependencies, with no group and none of the project's own extras."""
    check_target(lock, lock.get("supported-markers", []))
    by_name: dict[str, list[Table]] = {}
    for package in lock.get("package", []):
        by_name.setdefault(package["name"], []).append(package)

    pending = [(package, "") for package in uv_starts(lock)]
    seen: set[tuple[int, str]] = set()
    chosen: dict[str, Table] = {}
    ruled_out: set[str] = set()
    while pending:
        package, extra = pending.pop()
        if (id(package), extra) in seen:
            continue
        seen.add((id(package), extra))
        if chosen.setdefault(package["name"], package) is not package:
            refuse(f"it asks for two versions of {package['name']} at once", WRITE_AGAIN)
        optional = package.get("optional-dependencies", {})
        for edge in optional.get(extra, []) if extra else package.get("dependencies", []):
            if not holds(edge.get("marker")):
                ruled_out.add(edge["name"])
                continue
            (target,) = (
                each
                for each in by_name[edge["name"]]
                if all(edge[key] == each.get(key) for key in ("version", "source") if key in edge)
            )
            pending += [(target, each) for each in ["", *edge.get("extra", [])]]

    installed = [each for _, each in sorted(chosen.items()) if "virtual" not in each["source"]]
    lines = [uv_line(package, ranks) for package in installed]
    if lock.get("manifest", {}).keys() & {"overrides", "excludes", "dependency-metadata"}:
        lines.append(OVERRIDES)
    return lines + [RULED_OUT.format(name) for name in ruled_out - chosen.keys()]


def pylock_line(package: Table, ranks: dict[Tag, int]) -> str:
    name = package["name"]
    if folder := package.get("directory"):
        path = posixpath.normpath(posixpath.join(folder["path"], folder.get("subdirectory", "")))
        return folder_line(path, folder.get("editable", False))
    if vcs := package.get("vcs"):
        if vcs["type"] != "git" or "url" not in vcs:
            refuse(f"{name} is not at a git address", "depend on its wheel, or on its git commit")
        return git_line(name, vcs["url"], vcs["commit-id"], vcs.get("subdirectory"))
    file = package.get("archive") or best_file(package, ranks)
    if "subdirectory" in file:
        refuse(f"{name} is a folder within an archive", "depend on its wheel, or on its git commit")
    return archive_line(name, file.get("url"), file.get("path"), file["hashes"].get("sha256"))


def pylock_holds(marker: str | None, groups: list[str]) -> bool:
    """The locked pip knows neither of the two sets, so each question to them is answered here."""

    def answer(match: re.Match[str]) -> str:
        is_member = match[3] == "dependency_groups" and match[1] in groups
        return "os_name != ''" if is_member != bool(match[2]) else "os_name == ''"

    question = r"""["']([^"']*)["']\s*(not\s+)?in\s+(extras|dependency_groups)\b"""
    return not marker or holds(Marker(re.sub(question, answer, marker)))


def convert_pylock(lock: Table, ranks: dict[Tag, int]) -> list[str]:
    check_target(lock, lock.get("environments", []))
    chosen: dict[str, Table] = {}
    for package in lock["packages"]:
        if not pylock_holds(package.get("marker"), lock.get("default-groups", [])):
            continue
        if chosen.setdefault(package["name"], package) is not package:
            refuse(f"it asks for two versions of {package['name']} at once", WRITE_AGAIN)
    ruled_out = {package["name"] for package in lock["packages"]} - chosen.keys()
    lines = [OVERRIDES, *(pylock_line(package, ranks) for package in chosen.values())]
    return lines + [RULED_OUT.format(name) for name in ruled_out]


def convert(path: Path, tags: list[Tag]) -> list[str]:
    lock, ranks = read_toml(path, "it"), {tag: rank for rank, tag in enumerate(tags)}
    try:
        if str(lock.get("lock-version", "")).split(".")[0] == "1":
            lines = convert_pylock(lock, ranks)
        elif lock.get("version") == 1 and "distribution" not in lock:
            lines = convert_uv(lock, ranks)
        else:
            refuse("it is neither a uv.lock nor a pylock.toml of version 1", WRITE_AGAIN)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        refuse(f"it is not as its format has it: {type(error).__name__}: {error}", WRITE_AGAIN)
    if any(not line.isprintable() for line in lines):
        refuse("a name or an address in it holds a control character", WRITE_AGAIN)
    return sorted(lines)
