"""The linter's verdicts on many specs, and an independent validator's with `hutch schema`."""

import copy
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import jsonschema
import pytest
import yaml

pytestmark = pytest.mark.quick

REPO = Path(os.environ["REPO"])
HEAD = {"hutch": "1", "name": "test", "base": "registry.example.org/base:1"}

# What these rules find, the schema must refuse too. The rest needs more than a schema can say.
STRUCTURAL = {"unknown-key", "container-habit", "misplaced-key", "missing-key", "wrong-type"}
STRUCTURAL |= {"bad-name", "unknown-choice", "size-unit", "duration-unit"}

REPLACEMENTS = [None, True, 0, 1, 70000, "", "a", "A B", "/a", "1s", "64M", "64Mi", [], ["a"], {}]


def verdicts():
    for line in Path(__file__).with_name("verdicts.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            rule, rest = line.split(maxsplit=1)
            part, _, words = rest.partition(" ⇒ ")
            part = re.sub(r"<U\+(\w+)>", lambda match: chr(int(match[1], 16)), part)
            head = [f"{key}: {value}\n" for key, value in HEAD.items() if not part.startswith(key)]
            yield rule, "".join(head) + part.replace("⏎", "\n") + "\n", words


def places(value, path=()):
    """The path of each value within a value."""
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield (*path, key)
        if isinstance(member, dict | list):
            yield from places(member, (*path, key))


def changed(spec, path, change):
    spec = copy.deepcopy(spec)
    parent = spec
    for key in path[:-1]:
        parent = parent[key]
    change(parent, path[-1])
    return spec


def mutants(spec):
    """The spec with each value in turn removed, renamed, and replaced in many ways."""
    for path in places(spec):
        yield changed(spec, path, lambda parent, key: parent.pop(key))
        if isinstance(path[-1], str):
            yield changed(spec, path, lambda parent, key: parent.update({"x y": parent.pop(key)}))
        for value in REPLACEMENTS:
            yield changed(
                spec, path, lambda parent, key, value=value: parent.__setitem__(key, value)
            )


class Agreement(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        schema = json.loads(subprocess.check_output(["hutch", "schema"]))
        jsonschema.Draft7Validator.check_schema(schema)
        cls.validator = jsonschema.Draft7Validator(schema)

    def lint(self, texts):
        """The findings for each text."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "a").mkdir()
        (folder / "a/file").write_text("unpinned\n")
        found = {f"{number}.yaml": [] for number in range(len(texts))}
        for name, text in zip(found, texts, strict=True):
            (folder / name).write_text(text)
        command = ["hutch", "lint", "--format", "json", *found]
        result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        for finding in json.loads(result.stdout)["findings"]:
            found[finding["file"]].append(finding)
        return list(found.values())

    def compare(self, spec, findings):
        errors = {finding["rule"] for finding in findings if finding["severity"] == "error"}
        needs_text = [f for f in findings if "not unpacked" in f["message"]]
        if errors & STRUCTURAL and not needs_text:
            self.assertFalse(self.validator.is_valid(spec), (errors, spec))
        elif not errors - {"missing-file", "unusable-file", "missing-package"}:
            self.validator.validate(spec)

    def test_each_verdict(self):
        rows = list(verdicts())
        results = self.lint([text for _, text, _ in rows])
        for (rule, text, words), findings in zip(rows, results, strict=True):
            with self.subTest(text):
                self.assertEqual([f["rule"] for f in findings], [] if rule == "fine" else [rule])
                self.assertIn(words, "".join(f["message"] + f["help"] for f in findings))
                if rule not in ("syntax", "tab-indent", "odd-character"):
                    self.compare(yaml.safe_load(text), findings)

    def test_each_recipe(self):
        recipes = sorted(REPO.glob("recipes/*/hutch.yaml"))
        self.assertTrue(recipes)
        self.assertEqual(subprocess.check_output(["hutch", "lint", "--strict", *recipes]), b"")
        for recipe in recipes:
            self.validator.validate(yaml.safe_load(recipe.read_text()))

    def test_each_field_in_each_wrong_shape(self):
        whole = yaml.safe_load((REPO / "tests/samples/spec-1.yaml").read_text())
        head = {key: whole.pop(key) for key in ("hutch", "name", "command")}
        whole["bands"] = {"empty": []}
        specs = [*mutants(head)]
        specs += [head | part for key in whole for part in mutants({key: whole[key]})]
        self.assertGreater(len(specs), 1000)
        for spec, findings in zip(specs, self.lint([*map(json.dumps, specs)]), strict=True):
            with self.subTest(spec):
                self.compare(spec, findings)
