"""The linters, over every source of the project."""

import os
import re
import subprocess

import pytest
from harness import REPO
from harness.process import succeeded

pytestmark = [pytest.mark.timeout(1800), pytest.mark.sources_only]


def project_files():
    for folder, subfolders, names in os.walk(REPO):
        if folder == str(REPO):
            subfolders[:] = set(subfolders) - {".git", "build", "node_modules"}
        yield from (os.path.relpath(os.path.join(folder, name), REPO) for name in names)


def scripts(suffix, interpreter):
    def is_script(name):
        with open(REPO / name, "rb") as file:
            return name.endswith(suffix) or re.match(rb"#!.*\b" + interpreter, file.readline(80))

    return sorted(name for name in project_files() if (REPO / name).is_file() and is_script(name))


def lint(*command):
    done = subprocess.run(command, cwd=REPO, capture_output=True, text=True)
    succeeded(done.returncode, done.stdout + done.stderr)


@pytest.mark.needs("clang-format-19")
def test_format():
    lint("make", "check-format")


@pytest.mark.needs("clang-tidy")
def test_tidy():
    lint("make", "-k", f"-j{os.cpu_count()}", "tidy")


@pytest.mark.needs("shellcheck")
def test_shellcheck():
    lint("shellcheck", "-x", *scripts(".sh", rb"(ba)?sh\b"))


@pytest.mark.needs("ruff")
def test_ruff():
    python = scripts(".py", rb"python3\b")
    lint("ruff", "check", "--no-cache", *python)
    lint("ruff", "format", "--no-cache", "--diff", *python)


@pytest.mark.needs("mypy")
def test_mypy():
    typed = [name for name in scripts(".py", rb"python3\b") if not name.startswith("tests/")]
    options = "--strict --ignore-missing-imports --scripts-are-modules --cache-dir build/mypy"
    lint("mypy", *options.split(), *typed)
