"""Runs the shell blocks of each page of the manual, as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import model
import pages
import pytest
from harness import REPO
from harness.process import describe_end, run_process
from harness.registry import Registry

pytestmark = [
    pytest.mark.needs("docker-registry", "openssl", "curl", "jq"),
    pytest.mark.timeout(2400),
]

HERE = Path(__file__).parent
PAGES = [*REPO.glob("*.md"), *REPO.glob("docs/*.md"), *REPO.glob("recipes/**/*.md")]
# A sequel goes on in the shell of the page before it, and its lines count on from there.
SEQUELS = {REPO / "docs/ci.md": REPO / "docs/auditing.md"}
SKIP_STATUS = 77
PATIENCE = 1800  # enough to compile a kernel


def script_of(blocks, records):
    """One shell for the page. Any command that fails ends it, unless its block is marked."""
    lines = ["set -euo pipefail"]
    for block in blocks:
        record = records / str(block.line)
        if "file" in block.marks:
            name = shlex.quote(block.marks["file"])
            lines += [f'mkdir -p "$(dirname {name})"; printf %s {shlex.quote(block.text)} >{name}']
        elif "exits" in block.marks:
            lines += [f"set +e; (set -e\n{block.text}) >{record}.out 2>&1"]
            lines += [f"echo $? >{record}.status; set -e"]
        else:
            lines += [f"{{\n{block.text}}} >{record}.out 2>&1", f"echo 0 >{record}.status"]
    return "\n".join(lines) + "\n"


class Manual(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        registry = Registry(cls, guarded=False)
        cls.environment = os.environ | registry.environment
        cls.environment |= {
            "PATH": f"{HERE}/bin:{os.environ['PATH']}",
            "PROGRAMS": os.path.dirname(shutil.which("hutch")),
            "REGISTRY": registry.host,
            "MODEL_PROXY": model.serve(),
            "MODEL_KEY": model.KEY,
            "MODEL_CERTIFICATE": os.path.abspath("model-tls.crt"),
        }

    def has_needs(self, block):
        missing = [name for name in block.marks.get("needs", "").split() if not shutil.which(name)]
        if missing:
            with self.subTest(line=block.line):
                self.skipTest(f"not installed: {', '.join(missing)}")
        return not missing

    def follow(self, name, blocks):
        """Returns what went wrong, or None."""
        home = Path(name).resolve()
        (home / "work").mkdir(parents=True)
        (home / "page.sh").write_text(script_of(blocks, home))
        own = {"XDG_CONFIG_HOME": "config", "XDG_STATE_HOME": "state", "HOME": "."}
        environment = self.environment | {key: str(home / path) for key, path in own.items()}
        command = ["bash", HERE / "context.sh", name, home / "page.sh"]
        status, log = run_process(command, home / "work", environment, PATIENCE, home / "log")
        subprocess.run(["hutch", "ps"], env=environment, capture_output=True)  # sweeps killed runs
        if status == SKIP_STATUS:
            self.skipTest(log.strip())

        for block in (block for block in blocks if block.is_run):
            out, code = home / f"{block.line}.out", home / f"{block.line}.status"
            printed = out.read_text(errors="replace") if out.exists() else log
            if not code.exists() or code.read_text().strip() not in block.statuses:
                return f"line {block.line} failed:\n{block.text}{describe_end(status, printed)}"
            for line in block.lines_missing_from(printed):
                return f"line {block.line} did not print: {line}\n{printed[-6000:]}"
        return None

    def check_page(self, path):
        text = path.read_text() + (SEQUELS[path].read_text() if path in SEQUELS else "")
        blocks = [b for b in pages.read(text) if b.is_run or "file" in b.marks]
        if blocks:
            name = path.parent.name if path.parent.name == "recipes" else path.stem
            if fault := self.follow(name, list(filter(self.has_needs, blocks))):
                self.fail(f"{path.relative_to(REPO)}: {fault}")

    def test_a_rotten_page_is_caught(self):
        rotten = {
            "```sh\nhutch schema --nonesuch\ntrue\n```": "line 1 failed",
            "```sh\nfalse | true\n```": "line 1 failed",
            "<!-- exits: 1 -->\n```sh\ntrue\n```": "line 2 failed",
            "```sh\necho one two\n```\n\n```text\none ... three\n```": "did not print",
        }
        for index, (page, expected) in enumerate(rotten.items()):
            self.assertIn(expected, self.follow(f"rotten{index}", pages.read(page)) or "")
        for page in ("```bash\nls\n```", "```\n$ ls\n```", "<!-- not run -->\n```sh\nls\n```"):
            self.assertRaises(ValueError, pages.read, page)

    def test_no_page_hides_a_command(self):
        for path in PAGES:
            with self.subTest(path.name):
                pages.read(path.read_text())

    def test_links_lead_to_headings(self):
        for path in PAGES:
            for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", path.read_text()):
                text = (path.parent / target if target else path).read_text()
                headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]
                self.assertIn(anchor, anchors, path.name)


for page in PAGES:
    if "```sh\n" in page.read_text() and page not in SEQUELS.values():
        label = "_".join(page.relative_to(REPO).with_suffix("").parts)
        setattr(Manual, f"test_{label}", lambda self, page=page: self.check_page(page))
