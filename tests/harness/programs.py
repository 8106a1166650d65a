"""Collects the tests that are C programs: cmocka's units, and the fuzzers."""

import re

import pytest

from . import REPO, traits
from .place import build_folder
from .process import succeeded

FUZZ_RUNS = 20000  # the short seeded run that every `make test` gives a fuzzer


class CompiledTest(traits.ProgramTest):
    def __init__(self, mode, **arguments):
        super().__init__(**arguments)
        target = f"{build_folder(mode)}/{self.path.relative_to(REPO).with_suffix('')}"
        self.program, self.targets = REPO / target, {(mode, target)}


class Unit(CompiledTest):
    def runtest(self):
        command = ["env", f"UNIT_TEST={self.name}", self.program]
        output = succeeded(*self.place.run(command, traits.timeout(self)))
        if f"[  SKIPPED ] {self.name}\n" in output:
            pytest.skip(re.search(r"\[ RUN +\] \w+\n(.*)", output)[1])
        assert f"[       OK ] {self.name}\n" in output, output


class UnitFile(pytest.File):
    def collect(self):
        self.add_marker("quick")
        names = re.findall(r"\bcmocka_unit_test\w*\(\s*(\w+)", self.path.read_text())
        if not names:
            raise self.CollectError("the file lists no test with cmocka_unit_test()")
        return [Unit.from_parent(self, name=name, mode="sanitize") for name in names]


class Fuzzer(CompiledTest):
    def runtest(self):
        seconds = self.config.option.fuzz_seconds
        budget = [] if seconds else ["-seed=1", f"-runs={FUZZ_RUNS}"]
        budget += [f"-max_total_time={seconds or 3}", "-timeout=60"]
        seeds = self.path.parent / "seeds" / self.name
        corpora = [self.place.folder] + ([seeds] if seeds.exists() else [])
        keep = f"-artifact_prefix={self.program}-"
        quiet = "-close_fd_mask=2"  # hutch's own messages; the sanitizers' reports still come
        command = [self.program, *budget, quiet, keep, *corpora]
        output = succeeded(*self.place.run(command, traits.timeout(self) + seconds))
        print(*re.findall(r"^Done .*", output, re.M))


class FuzzerFile(pytest.File):
    def collect(self):
        self.add_marker(pytest.mark.needs("clang"))
        return [Fuzzer.from_parent(self, name=self.path.name.removesuffix("_fuzz.c"), mode="fuzz")]
