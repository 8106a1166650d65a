"""Building the Python recipe, against making the same root with Debian's own tools.

A first build finds the downloads, the kernel, init and the unpacked toolchains in its cache, and
nothing that is derived from the root's packages.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .measure import HUTCH, REPO, Bench, Command, Comparison, elapsed_ms, interleave, output

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hutch"
ROUNDS_MAX = 7  # a round takes about ten seconds
DEBOOTSTRAP_ROUNDS_MAX = 3  # and one of these most of a minute

FIRST_BUILD = "Python image, kernel and downloads cached"
DEBOOTSTRAP = "debootstrap with python3, then mkfs.erofs"
UNPACK = "dpkg-deb -x, then mkfs.erofs"

# debootstrap mounts and starts programs as root. None of that may outlast it or reach the host.
APART = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--propagation", "private"]
MINBASE = ["debootstrap", "--variant=minbase", "--include=python3"]
SUITE = "trixie"


def new_folder(work: Path) -> Path:
    """Each sample writes to a folder of its own, so that none pays for removing another's."""
    return Path(tempfile.mkdtemp(dir=work))


def fresh_cache(work: Path) -> dict[str, str]:
    """An environment whose cache holds nothing that depends on a root."""
    home = new_folder(work)
    (home / "hutch/build/steps").mkdir(parents=True)
    for pattern in ("store", "build/toolchains", "build/steps/kernel-*", "build/steps/init-*"):
        for path in CACHE.glob(pattern):
            if not path.suffix:  # which an unfinished entry has
                (home / "hutch" / path.relative_to(CACHE)).symlink_to(path)
    return os.environ | {"XDG_CACHE_HOME": str(home)}


def settled_ms(action: Callable[[], object]) -> float:
    """The time of ACTION, once earlier writes are out of its way."""
    os.sync()
    return elapsed_ms(action)


class Project:
    """A copy of the recipe, built once so that its lock, downloads and kernel exist."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.spec = Path(shutil.copytree(REPO / "recipes/python", work / "python"))
        self.image = new_folder(work)
        self.env = dict(os.environ)
        output([HUTCH, "build", self.spec, "-o", self.image])

    def build(self) -> float:
        command: Command = [HUTCH, "build", self.spec, "-o", self.image, "--locked", "--offline"]
        return settled_ms(lambda: output(command, env=self.env))

    def build_first(self) -> float:
        self.env, self.image = fresh_cache(self.work), new_folder(self.work)
        return self.build()

    def build_edited(self) -> float:
        with (self.spec / "hello.py").open("a") as source:
            source.write("print()\n")
        return self.build()

    def packages(self) -> list[Path]:
        inventory = json.loads(output([HUTCH, "inspect", "--format", "cyclonedx", self.image]))
        return [
            CACHE / "store/sha256" / part["hashes"][0]["content"]
            for part in inventory["components"]
            if {"name": "hutch:kind", "value": "package"} in part.get("properties", [])
        ]


def make_disk(root: Path) -> None:
    output(["mkfs.erofs", root.with_suffix(".erofs"), root])


def compile_library(root: Path) -> None:
    """The root's own Python compiles its standard library, on every processor."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    python = (root / "usr/bin/python3").resolve()
    loader: Command = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    command = [*loader, python, "-S", "-m", "compileall", "-q", "--invalidation-mode=checked-hash"]
    sources = [path for path in (root / "usr/lib" / python.name).rglob("*.py") if path.exists()]
    jobs = len(os.sched_getaffinity(0))

    def compile_share(job: int) -> str:
        return output([*command, *sources[job::jobs]], env={"PYTHONHOME": str(root / "usr")})

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(compile_share, range(jobs)))


def unpack(packages: list[Path], root: Path, *, compiles: bool) -> float:
    def action() -> None:
        for package in packages:
            output(["dpkg-deb", "-x", package, root])
        if compiles:
            compile_library(root)
        make_disk(root)

    return settled_ms(action)


def find_mirror() -> str:
    """The one that hutch uses, or nothing."""
    if os.environ.get("HUTCH_MIRROR"):
        return os.environ["HUTCH_MIRROR"]
    targets = output(["apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian"])
    return next((url for url in targets.split() if url.startswith(("http:", "https:"))), "")


def lacking(*programs: str) -> str | None:
    absent = [program for program in programs if not shutil.which(program)]
    return f"needs {' and '.join(absent)}" if absent else None


def against_debootstrap(bench: Bench, project: Project) -> Comparison:
    row = Comparison(FIRST_BUILD, DEBOOTSTRAP)
    row.skipped = "needs root" if os.geteuid() else lacking("debootstrap", "mkfs.erofs", "unshare")
    mirror = "" if row.skipped else find_mirror()
    if not mirror:
        row.skipped = row.skipped or "needs HUTCH_MIRROR, since apt names no mirror of Debian"
        return row

    downloads = bench.work / "downloads.tgz"
    output([*APART, *MINBASE, f"--make-tarball={downloads}", SUITE, new_folder(bench.work), mirror])
    output(["gunzip", downloads])
    offline = [*APART, "--net", *MINBASE, f"--unpack-tarball={downloads.with_suffix('.tar')}"]

    def bootstrap() -> None:
        root = new_folder(bench.work)
        output([*offline, SUITE, root, mirror])
        make_disk(root)

    ways = {"ours": project.build_first, "theirs": lambda: settled_ms(bootstrap)}
    samples = interleave(min(bench.rounds, DEBOOTSTRAP_ROUNDS_MAX), ways)
    row.ours, row.theirs = samples["ours"], samples["theirs"]
    return row


def against_unpacking(bench: Bench, project: Project) -> list[Comparison]:
    packages = project.packages()
    absent = lacking("dpkg-deb", "mkfs.erofs")
    ways: dict[str, Callable[[], float]] = {
        "first": project.build_first,
        "unchanged": project.build,
        "edited": project.build_edited,
    }
    if not absent:
        ways["unpack"] = lambda: unpack(packages, new_folder(bench.work), compiles=False)
        ways["compile"] = lambda: unpack(packages, new_folder(bench.work), compiles=True)
    samples = interleave(min(bench.rounds, ROUNDS_MAX), ways)

    def row(work: str, ours: str, baseline: str, theirs: str) -> Comparison:
        if theirs not in samples:
            return Comparison(work, baseline, skipped=absent)
        return Comparison(work, baseline, ours=samples[ours], theirs=samples[theirs])

    return [
        row(FIRST_BUILD, "first", UNPACK, "unpack"),
        row(FIRST_BUILD, "first", "dpkg-deb -x, compileall, then mkfs.erofs", "compile"),
        row("Python image, one source file changed", "edited", UNPACK, "unpack"),
        row("Python image, nothing changed", "unchanged", "its first build", "first"),
    ]


def compare(bench: Bench) -> list[Comparison]:
    project = Project(bench.work)
    return [against_debootstrap(bench, project), *against_unpacking(bench, project)]
