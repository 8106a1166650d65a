"""CBMC proves the monitor's memory accessor and queue walk, and fails without any of their checks.

It reads a copy of the shipped sources, in which only QUEUE_SIZE_MAX is smaller. Beside the claims
of each proof, it checks every pointer, index and division, and that each loop ends.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import REPO

pytestmark = [pytest.mark.sources_only, pytest.mark.needs("gcc"), pytest.mark.timeout(1800)]

PROOFS = REPO / "tests/proofs"
DEVICES = Path("monitor/devices")
SOURCES = {"accessor": ["memory.c"], "walk": ["queue.c"], "together": ["queue.c", "memory.c"]}
PROOF_OF = {"memory.c": "accessor", "queue.c": "walk"}
QUEUE_SIZE = 4
REFUTED = 10  # CBMC's status

# The checks that have no message of their own: a pattern, and what takes its place.
SILENT_CHECKS = [
    ("memory.c", r"SMALLER\(memory->size, MEMORY_HOLE_START\)", "memory->size"),
    ("memory.c", r"use == MEMORY_WRITE", "false"),
    ("queue.c", r"check_area\(memory, queue->descriptors,[^;&]*", "true "),
    ("queue.c", r"check_area\(memory, queue->available,[^;&]*", "true "),
    ("queue.c", r"check_area\(memory, queue->used,[^;&]*", "true "),
    ("queue.c", r"(?<=return )memory_reach\([^;]*", "true"),
    ("queue.c", r"!(?=memory_reach\(memory, descriptor)", "false & "),
    ("queue.c", r"waiting == 0", "false"),
]


def removals():
    """Each alternative of each condition that breaks a rule, and then the others."""
    for name in PROOF_OF:
        text = (REPO / DEVICES / name).read_text()
        conditions = re.findall(r"if \(([^;{]*)\)\s+return rule_broken", text)
        assert len(conditions) == text.count("rule_broken("), f"{name} has a check of a new form"
        for condition in conditions:
            for check in re.split(r"\s+\|\|\s+", condition):
                yield name, re.escape(check), "false"
    yield from SILENT_CHECKS


def name_of(removal):
    return "-".join(re.findall(r"\w+", removal[1]))[:60]


@pytest.fixture
def cbmc():
    found = subprocess.run([PROOFS / "find-cbmc"], capture_output=True, text=True)
    if found.returncode != 0:
        pytest.skip(f"not installed: cbmc, and Debian 13's can't be had: {found.stderr[-300:]}")
    shutil.copytree(REPO / DEVICES, DEVICES)
    return found.stdout.strip()


def edit(name, pattern, replacement):
    text, count = re.subn(pattern, replacement, (DEVICES / name).read_text())
    assert count == 1, f"{name} has {pattern} {count} times"
    (DEVICES / name).write_text(text)


def prove(cbmc, proof, queue_size, *options):
    edit("queue.h", r"(?<=#define QUEUE_SIZE_MAX )\d+", str(queue_size))
    command = [cbmc, "-D_GNU_SOURCE", "-I.", f"-I{REPO}", PROOFS / f"{proof}.c"]
    command += [DEVICES / name for name in SOURCES[proof]]
    command += ["--bounds-check", "--pointer-check", "--div-by-zero-check", "--slice-formula"]
    command += ["--unwind", str(queue_size + 2), "--unwinding-assertions", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "proof, queue_size",
    [(proof, QUEUE_SIZE) for proof in SOURCES]
    + [pytest.param(proof, 8, marks=pytest.mark.slow) for proof in ("walk", "together")],
)
def test_the_proof_holds(cbmc, proof, queue_size):
    done = prove(cbmc, proof, queue_size, "--json-ui")
    results = [result for part in json.loads(done.stdout) for result in part.get("result", [])]
    possible = [r["description"] for r in results if r["description"].startswith("possible: ")]
    assert possible, done.stdout[-3000:]
    assert [r["description"] for r in results if r["status"] != "SUCCESS"] == possible
    print(len(results) - len(possible), "properties hold")


@pytest.mark.slow
@pytest.mark.parametrize("removal", removals(), ids=name_of)
def test_the_proof_fails_without(cbmc, removal):
    edit(*removal)
    done = prove(cbmc, PROOF_OF[removal[0]], QUEUE_SIZE, "-DONLY_CLAIMS", "--stop-on-fail")
    assert done.returncode == REFUTED, done.stdout[-3000:] + done.stderr
    print(done.stdout.partition("Violated property:")[2])
