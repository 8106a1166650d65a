"""Builds a hutch with one guard removed, from a changed copy of one source, in a test's folder."""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

REPO = Path(os.environ["REPO"])
BUILD = REPO / "build"
FOLDERS = ("base", "verify", "launch", "builder", "workspace")
LIBRARIES = (
    "yaml psl archive cares curl git2 z ssl sodium cjson zstd seccomp systemd utf8proc crypto"
).split()
PROGRAMS = {
    "hutch-launch": ("launch/main.o", "liblaunch.a"),
    "hutch-worker": ("launch/worker/main.o", "liblaunch.a"),
    "hutch-gate": ("launch/gate/main.o", "liblaunch.a", "libllhttp.a"),
    "hutch-workspace": ("workspace/survey/main.o", "libhutch.a", "liblaunch.a"),
    "hutch-client": ("cli/client/main.o", "libhutch.a", "liblaunch.a"),
    "hutch-build": ("cli/main.o", "libhutch.a", "liblaunch.a"),
}


@functools.cache
def sources(folders):
    return [path.read_text() for folder in folders for path in (REPO / folder).rglob("*.c")]


@dataclass
class Edit:
    """The pattern must match once in all the sources of the folders, in whichever file that is."""

    pattern: str
    replacement: str
    program: str = "hutch-launch"
    folders: tuple = FOLDERS

    def source(self):
        edited = [
            re.subn(self.pattern, self.replacement, text, flags=re.M)
            for text in sources(self.folders)
        ]
        matches = sum(count for _, count in edited)
        if matches != 1:
            raise AssertionError(f"{self.pattern!r} matches {matches} places; update the edit")
        return next(text for text, count in edited if count)


@dataclass
class StandIn:
    """Functions that take the place of a library's."""

    text: str
    program: str

    def source(self):
        return self.text


def skipped(function, body="return true;", program="hutch-launch", folders=FOLDERS):
    """The function ends before it has done anything."""
    return Edit(rf"^\w[\w ]* \*?{function}\([^)]*\)\n\{{", rf"\g<0> {body}", program, folders)


def link_monitor(folder):
    """It has no archive. Of two functions with one name, the linker takes the first."""
    command = ["cc", "-std=c11", "-D_GNU_SOURCE", "-w", "-O1", "-pthread", f"-I{REPO}"]
    command += [
        "-static-pie",
        "-Wl,--allow-multiple-definition,--gc-sections",
        folder / "changed.c",
    ]
    command += sorted((BUILD / "obj/static").rglob("*.o"))
    subprocess.run([*command, "-o", folder / "hutch-monitor"], check=True)


def build(removal, folder):
    """Returns the path of a `hutch` whose sibling lacks the guard."""
    shutil.copytree(BUILD / "bin", folder)
    (folder / "changed.c").write_text(removal.source())
    if removal.program == "hutch-monitor":
        link_monitor(folder)
        return folder.resolve() / "hutch"
    main, *archives = PROGRAMS[removal.program]
    # The changed object comes first, so the linker never takes the original from its archive.
    command = ["cc", "-std=c11", "-D_GNU_SOURCE", "-w", "-O1", "-pthread", f"-I{REPO}"]
    command += [f"-I{BUILD}/generated", "-I/usr/share/include/llhttp"]
    command += [folder / "changed.c", BUILD / "obj" / main]
    command += [BUILD / archive for archive in archives]
    if removal.program == "hutch-gate" and not (BUILD / "obj/llhttp").exists():
        command += ["-lllhttp"]
    command += ["-Wl,--as-needed,--gc-sections", *(f"-l{name}" for name in LIBRARIES)]
    subprocess.run([*command, "-o", folder / removal.program], check=True)
    return folder.resolve() / "hutch"
