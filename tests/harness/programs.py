"""Tests that are programs of their own: cmocka units, fuzzers, Python scenarios and linters."""

import json
import os
import re
import subprocess
import sys

from . import REPO
from .test import Result, Test, Traits, describe_end

FUZZ_RUNS = 20000  # the short seeded run that every `make test` gives a fuzzer


def stem(path, suffix):
    return str(path.relative_to(REPO / "tests")).removesuffix(suffix)


class Unit(Test):
    def __init__(self, source):
        self.program = f"build/sanitize/tests/{stem(source, '.c')}"
        super().__init__(stem(source, "_test.c"), Traits(quick=True), [("sanitize", self.program)])

    def run(self, place):
        status, output = place.run([REPO / self.program], self.traits.timeout)
        passed = re.findall(r"^\[       OK \] (.*)$", output, re.M)
        if status != 0 or not passed:
            return [Result(self.name, "failed", describe_end(status, output))]
        skipped = set(re.findall(r"^\[  SKIPPED \] (\w+)$", output, re.M))
        return [Result(f"{self.name}:{name}", "passed") for name in passed] + [
            Result(f"{self.name}:{name}", "skipped", output[-500:]) for name in skipped
        ]


class Fuzzer(Test):
    def __init__(self, source, seconds):
        self.program = f"build/fuzz/tests/{stem(source, '.c')}"
        traits = Traits(needs=["clang"], timeout=600 + (seconds or 0))
        super().__init__(stem(source, "_fuzz.c"), traits, [("fuzz", self.program)])
        self.seeds = source.parent / "seeds" / source.name.removesuffix("_fuzz.c")
        self.budget = ["-seed=1", f"-runs={FUZZ_RUNS}", "-max_total_time=3"]
        if seconds:
            self.budget = [f"-max_total_time={seconds}"]

    def run(self, place):
        corpora = [place.folder] + ([self.seeds] if self.seeds.exists() else [])
        keep = f"-artifact_prefix={REPO / self.program}-"
        quiet = "-close_fd_mask=2"  # hutch's own messages; the sanitizers' reports still come
        arguments = [REPO / self.program, *self.budget, "-timeout=60", quiet, keep, *corpora]
        status, output = place.run(arguments, self.traits.timeout)
        if status != 0:
            return [Result(self.name, "failed", describe_end(status, output))]
        return [Result(self.name, "passed", "".join(re.findall(r"^Done .*", output, re.M)))]


class Scenario(Test):
    def __init__(self, path):
        super().__init__(stem(path, ".py").replace("/test_", "/"), Traits())
        self.path = path
        for line in re.findall(r"^# (@.*)$", path.read_text(), re.M):
            self.traits.add(line)

    def run(self, place):
        report = place.records / "results"
        arguments = [sys.executable, "-m", "harness.scenario", self.path, report]
        status, output = place.run(arguments, self.traits.timeout)
        lines = report.read_text().splitlines() if report.exists() else []
        results = [Result(f"{self.name}:{n}", *rest) for n, *rest in map(json.loads, lines)]
        if status != 0 or not results:
            results.append(Result(self.name, "failed", describe_end(status, output)))
        return results


class Linter(Test):
    def __init__(self, name, program, arguments, *traits):
        super().__init__(f"lint/{name}", Traits(needs=[program], timeout=1800))
        for trait in traits:
            self.traits.add(trait)
        self.arguments = arguments

    def run(self, place):
        status, output = place.run(self.arguments, self.traits.timeout, folder=REPO)
        if status != 0:
            return [Result(self.name, "failed", describe_end(status, output))]
        return [Result(self.name, "passed")]


def project_files():
    for folder, subfolders, names in os.walk(REPO):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", "build", "node_modules") or folder != str(REPO)
        ]
        yield from (os.path.relpath(os.path.join(folder, name), REPO) for name in names)


def scripts(suffix, interpreter):
    def is_script(name):
        with open(REPO / name, "rb") as file:
            return name.endswith(suffix) or re.match(rb"#!.*\b" + interpreter, file.readline(80))

    return sorted(name for name in project_files() if (REPO / name).is_file() and is_script(name))


def linters():
    python = scripts(".py", rb"python3\b")
    typed = [name for name in python if not name.startswith("tests/")]
    mypy = (
        'for f; do mypy --strict --ignore-missing-imports --cache-dir build/mypy "$f" || s=1; done'
    )
    ruff = 'ruff check --no-cache "$@" && ruff format --no-cache --diff "$@"'
    return [
        Linter("format", "clang-format", ["make", "check-format"]),
        Linter("tidy", "clang-tidy", ["make", "-k", f"-j{os.cpu_count()}", "tidy"]),
        Linter("shellcheck", "shellcheck", ["shellcheck", "-x", *scripts(".sh", rb"(ba)?sh\b")]),
        Linter("ruff", "ruff", ["sh", "-c", ruff, "sh", *python]),
        Linter("mypy", "mypy", ["sh", "-c", f"s=0; {mypy}; exit $s", "sh", *typed]),
    ]


def compile_targets(tests):
    """Builds what the tests run, with warnings as errors. Returns whether all of it compiled."""
    wanted = {}
    for test in tests:
        for mode, target in test.targets:
            wanted.setdefault(mode, set()).add(target)
    for mode, targets in wanted.items():
        arguments = ["make", "-s", f"-j{os.cpu_count()}", "WERROR=1", f"MODE={mode}", *targets]
        arguments += ["CC=clang"] if mode == "fuzz" else []
        if subprocess.run(arguments, cwd=REPO, stdout=subprocess.DEVNULL).returncode != 0:
            return False
    return True


def find(fuzz_seconds):
    tests = REPO / "tests"
    return [
        *(Unit(path) for path in sorted(tests.glob("unit/**/*_test.c"))),
        *(Scenario(path) for path in sorted(tests.glob("scenarios/**/test_*.py"))),
        *(Fuzzer(path, fuzz_seconds) for path in sorted(tests.glob("fuzz/*_fuzz.c"))),
        *linters(),
    ]
