"""The commands of the released manual still work.

The pages, their context and the code that follows them all come from git's history, so no change
to today's files can make this pass. Only the programs are today's.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import REPO
from harness.process import succeeded

pytestmark = [
    pytest.mark.needs("docker-registry", "openssl", "curl", "jq", "git"),
    pytest.mark.timeout(2400),
    pytest.mark.skipif(not (REPO / ".git").exists(), reason="this is no checkout of git"),
]

QUICK_PAGES = "audit inspect rules running snapshots".split()
SLOW_PAGES = """README auditing authoring check ci engines hosts image network trim trust
    recipes_README""".split()


@pytest.mark.parametrize(
    "page", [*QUICK_PAGES, *(pytest.param(page, marks=pytest.mark.slow) for page in SLOW_PAGES)]
)
def test_page(page):
    release = subprocess.check_output(["released", "sources"], text=True).strip()
    # Fixtures of its own, which are made from the released recipes.
    workspace = Path(os.environ["WORKSPACE"], "released")
    workspace.mkdir(exist_ok=True)
    subprocess.run(["ln", "-sfn", "../release", workspace / "release"], check=True)
    environment = os.environ | {
        "REPO": release,
        "WORKSPACE": str(workspace),
        "PYTHONPATH": f"{release}/tests:{release}/tests/scenarios/manual",
    }
    name = page if page in ("README", "recipes_README") else f"docs_{page}"
    command = [sys.executable, "-m", "unittest", "-v", f"test_pages.Manual.test_{name}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    output = succeeded(done.returncode, done.stdout + done.stderr)
    if "skipped" in output:
        pytest.skip(output.partition("skipped")[2].splitlines()[0].strip())
