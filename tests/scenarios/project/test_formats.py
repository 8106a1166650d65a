"""docs/formats.md, tests/samples/ and the versions in the code agree, as do other lists."""

import re
import unittest

import pytest
from harness import REPO

pytestmark = pytest.mark.quick

# A sample of the format whose version each constant holds.
CONSTANTS = {
    "AUDIT_FORMAT": "audit",
    "CALLS_VERSION": "calls",
    "CHANGE_SET_FORMAT": "changes",
    "CHECKPOINT_NOTE_FORMAT": "note",
    "CHECKSUM_FORMAT": "checksum",
    "CONTAINER_STATE_FORMAT": "container",
    "CONTROL_FORMAT": "control",
    "GATE_PROTOCOL": "gate",
    "HANDOVER_FORMAT": "handover",
    "HINTS_MAGIC": "hints",
    "HOST_CACHE_FORMAT": "host",
    "INVENTORY_FORMAT": "inventory",
    "LINK_MAGIC": "link",
    "LOCK_FORMAT": "lock",
    "MISMATCH_FORMAT": "mismatch",
    "PACK_MAGIC": "pack",
    "PLAN_FORMAT": "plan",
    "POLICY_FORMAT": "policy",
    "REPORT_FORMAT": "lint",
    "RESULT_FORMAT": "result",
    "SETTINGS_FORMAT": "oci-settings",
    "SNAPSHOT_MAGIC": "snapshot",
    "SOURCES_FORMAT": "sources",
    "SOURCES_PART_FORMAT": "sources-part",
    "SOURCE_FORMAT": "source",
    "SPEC_FORMAT": "spec",
    "TABLE_FORMAT": "table",
    "VOLUME_OWNER_FORMAT": "volume-owner",
    "WIRE_VERSION": "wire",
    "WORKER_PROTOCOL": "worker",
    "WRAPPER_FORMAT": "wrapper",
}
VERSION = r'^#define (\w+_(?:FORMAT|PROTOCOL|MAGIC)|(?:WIRE|CALLS)_VERSION) (?:"hutch\D+|")?(\d+)\b'
SAMPLES = {path.name for path in (REPO / "tests/samples").iterdir()}


def texts(folders, *suffixes):
    paths = (path for folder in folders.split() for path in (REPO / folder).rglob("*"))
    return "\n".join(path.read_text() for path in paths if path.suffix in suffixes)


def table_rows(page, columns):
    lines = (REPO / "docs" / page).read_text().splitlines()
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:2] == "| ")
    return [row for row in rows if len(row) == columns]


class Formats(unittest.TestCase):
    rows = [(row[1], re.findall("`(.*?)`", row[-1])) for row in table_rows("formats.md", 5)]

    def test_the_page_lists_each_sample_and_no_other(self):
        self.assertEqual({name for _, names in self.rows for name in names}, SAMPLES)

    def test_each_version_on_the_page_has_its_sample(self):
        for version, names in self.rows:
            if version.isdigit():
                self.assertRegex(" ".join(names), rf"-{version}\b")

    def test_each_version_in_the_code_has_its_sample(self):
        code = texts("base builder check cli guest launch spec verify workspace", ".c", ".h")
        versions = dict(re.findall(VERSION, code, re.M))
        self.assertEqual(versions.keys(), CONSTANTS.keys())
        for constant, version in versions.items():
            self.assertIn(f"{CONSTANTS[constant]}-{version}", {n.split(".")[0] for n in SAMPLES})

    def test_some_test_opens_each_sample(self):
        tests = texts("tests/cases tests/scenarios tests/unit", ".c", ".case", ".py")
        self.assertEqual([name for name in SAMPLES if name not in tests], [])


class Fuzzers(unittest.TestCase):
    names = {path.name.removesuffix("_fuzz.c") for path in REPO.glob("tests/fuzz/*_fuzz.c")}

    def test_each_has_seeds(self):
        self.assertEqual({path.name for path in REPO.glob("tests/fuzz/seeds/*")}, self.names)


def test_each_phrase_on_the_page_of_errors_is_in_a_message():
    code = re.sub(r'"\s+"', "", texts("builder cli launch spec verify workspace", ".c"))
    rows = table_rows("errors.md", 2)
    phrases = [phrase for row in rows for phrase in re.findall("`(.*?)`", row[0])]
    assert len(phrases) > 30
    assert [phrase for phrase in phrases if phrase not in code] == []
