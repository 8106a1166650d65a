"""Both libraries, built as packages and installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.image("driven"), pytest.mark.timeout(1200)]

HERE, SDK = Path(__file__).parent, Path(os.environ["REPO"], "sdk")
SIZES = [3 << 20, pytest.param(100 << 20, marks=pytest.mark.slow)]


def run(*command, folder="."):
    subprocess.run(command, cwd=folder, check=True)


def install_python():
    """Returns the Python of a new environment that has the library."""
    shutil.copytree(SDK / "python", "source")
    run(
        sys.executable, "-m", "pip", "wheel", "-q", "--no-build-isolation", "--no-index", "./source"
    )
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    site = next(Path("venv/lib").glob("*/site-packages"))
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "-t",
        site,
        *Path().glob("*.whl"),
    )
    assert (site / "hutch/py.typed").exists()
    return "venv/bin/python"


def install_typescript():
    """Returns the command for the compiler, which checks a program against the library's types."""
    shutil.copytree(
        SDK / "typescript", "source", ignore=shutil.ignore_patterns("node_modules", "dist")
    )
    run("npm", "ci", "--silent", "--no-audit", folder="source")
    run("npm", "run", "--silent", "lint", folder="source")
    run("npm", "pack", "--silent", folder="source")
    Path("package.json").write_text("{}")
    run(
        "npm",
        "install",
        "--silent",
        "--offline",
        "--no-audit",
        *Path("source").resolve().glob("*.tgz"),
    )
    assert [path.name for path in Path("node_modules").glob("[!.]*")] == ["hutch"]
    options = "--strict --target es2022 --module nodenext --lib esnext --types node --typeRoots"
    return ["source/node_modules/.bin/tsc", *options.split(), "source/node_modules/@types"]


def await_no_runs():
    for _ in range(600):
        if not json.loads(subprocess.check_output(["hutch", "ps", "--format=json"]))["runs"]:
            return
        time.sleep(0.1)
    raise AssertionError("a sandbox has outlived its driver")


def make_bound_folders():
    for name in ("in", "repo", "gone"):
        Path(name).mkdir()


@pytest.mark.parametrize("size", SIZES)
def test_python(size):
    run(install_python(), shutil.copy(HERE / "program.py", "."), str(size))
    await_no_runs()


KILLS_A_FORK = """
import hutch, json, os, subprocess
try:
    with hutch.Sandbox("forking.hutch", emulate=True, options=["--band=bare"]) as box:
        fork = box.fork()
        runs = json.loads(subprocess.check_output(["hutch", "ps", "--format=json"]))["runs"]
        os.kill(next(run["pid"] for run in runs if run["id"] == fork.id), 9)
except hutch.HutchError as error:
    assert "its work is lost" in str(error), error
else:
    raise SystemExit("the loss was not reported")
"""


@pytest.mark.image("forking")
def test_forks_in_python(monkeypatch):
    make_bound_folders()
    monkeypatch.setenv("PYTHONPATH", str(SDK / "python"))
    run(sys.executable, "-B", HERE / "forks.py")
    run(sys.executable, "-B", "-c", KILLS_A_FORK)
    await_no_runs()


@pytest.mark.needs("npm")
@pytest.mark.image("driven", "busybox", "forking")
@pytest.mark.parametrize("size", SIZES)
def test_typescript(size):
    run(*install_typescript(), *(shutil.copy(program, ".") for program in HERE.glob("*.mts")))
    run("node", shutil.copy(HERE / "parser.mjs", "."))
    run("node", shutil.copy(HERE / "refusals.mjs", "."))
    run("node", "program.mjs", str(size))
    make_bound_folders()
    run("node", "forks.mjs")
    await_no_runs()
