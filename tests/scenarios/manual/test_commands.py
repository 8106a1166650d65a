"""All commands have the same manners: help, bad usage, exit statuses and JSON."""

import json
import os
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import pytest
from harness.registry import Registry

pytestmark = [pytest.mark.image("hello", "jq"), pytest.mark.needs("docker-registry")]

STAND_INS = {
    "run",
    "resume",
    "fork",
    "exec",
    "eval",
    "mcp",
    "wait",
}  # for an application, whose statuses they leave free

WITHOUT_REPORT = {
    *STAND_INS,  # stdout is the application's; --result is their JSON
    *("init", "lsp", "stop", "revoke", "band", "rollback"),  # they act, and print no result
    *("apply", "discard", "cp"),
}

# Each runs with --format json, in this order, while the run `live` goes on: the command, its
# status, and a member that it must give.
REPORTS = [
    ("lint faulty.yaml", 1, "findings"),
    ("lint --rules", 0, "rules"),
    ("lock spec", 0, "changes"),
    ("build spec -o built.hutch --unsigned", 0, "digest"),
    ("verify built.hutch", 1, "reason"),
    ("key new -o other.key", 0, "key_id"),
    ("key show other.pub", 0, "key"),
    ("sign built.hutch", 0, "signed_by"),
    ("verify built.hutch", 0, "verified"),
    ("inspect built.hutch", 0, "files"),
    ("extract built.hutch extracted", 0, "file_count"),
    ("diff built.hutch jq.hutch", 1, "changes"),
    ("export built.hutch --as archive -o built.tar.zst", 0, "path"),
    ("push built.hutch $REGISTRY/hello:1", 0, "reference"),
    ("pull $REGISTRY/hello:1 -o pulled.hutch", 0, "signature_count"),
    ("trim spec --emulate", 0, "remove"),
    ("check --emulate isolation/jail", 0, "properties"),
    ("trust list", 0, "keys"),
    ("ps", 0, "runs"),
    ("checkpoint live", 0, "id"),
    ("checkpoint --list", 0, "checkpoints"),
    ("audit verify live", 0, "logs"),
    ("volume list", 0, None),  # an array
    ("changes", 0, "runs"),
    ("gc --dry-run", 0, "areas"),
    ("schema", 0, "properties"),
    ("doctor", None, "checks"),  # its status depends on the host
]

FOREIGN_KEYS = {"schema": "", "doctor": "packages"}  # JSON Schema's own, and paths
QUANTITY = re.compile(r"(^|_)(ms|bytes|size|count)$")

# What the command was asked about does not exist.
ABSENT = [
    *(f"{name} absent" for name in ("lint", "lock", "build", "trim", "verify", "inspect", "sign")),
    *(f"{name} absent" for name in ("run", "resume", "stop", "checkpoint", "audit show")),
    *(f"{name} absent absent" for name in ("diff", "extract", "revoke", "band", "rollback")),
    *(f"{name} absent" for name in ("volume remove", "trust add", "key show", "init --from")),
    *(f"{name} absent" for name in ("changes", "apply", "discard", "eval", "mcp", "wait")),
    *("exec absent -- true", "cp absent:a b"),
    "export absent --as archive -o out",
]


def hutch(*words, **settings):
    return subprocess.run(
        ["hutch", *words], capture_output=True, text=True, stdin=subprocess.DEVNULL, **settings
    )


def members(value):
    if isinstance(value, dict):
        yield from value.items()
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from members(item)


HELP = {}


def setUpModule():
    for name in re.findall(r"^  ([a-z]+) ", hutch("--help").stdout, re.M):
        HELP[name] = hutch(name, "--help").stdout


class Manners(unittest.TestCase):
    def check_failure(self, words, *mentions):
        with self.subTest(shlex.join(words)):
            done = hutch(*words)
            self.assertEqual(done.returncode, 125 if words[0] in STAND_INS else 2, done.stderr)
            self.assertEqual(done.stdout, "")
            self.assertRegex(done.stderr, r"(?m)^hutch: error: \S")
            for text in mentions:
                self.assertIn(text, done.stderr)

    def test_help(self):
        self.assertGreater(len(HELP), 20)
        for name, text in HELP.items():
            with self.subTest(name):
                self.assertRegex(text, rf"^usage: hutch {name}\b")
                self.assertLessEqual(max(map(len, text.splitlines()[1:])), 100)
                for words in ([name, "-h"], ["help", name]):
                    done = hutch(*words)
                    self.assertEqual((done.returncode, done.stdout, done.stderr), (0, text, ""))
        self.assertEqual(hutch("version").stdout, hutch("--version").stdout)

    def test_examples_use_real_options(self):
        for name, text in HELP.items():
            examples = re.findall(rf"hutch ({name}\b.*?)(?: [|<>#]| -- |\)|$)", text, re.M)
            for example in examples[1:]:  # the first is the synopsis
                with self.subTest(example):
                    self.assertEqual(hutch(*shlex.split(example), "--help").stdout, text)

    def test_bad_usage(self):
        for name, text in HELP.items():
            self.check_failure([name, "--nonesuch"], "no option --nonesuch", f"{name} --help")
            if "--format" in text:
                self.check_failure([name, "--format", "yaml"], "must be one of")
                self.check_failure([name, "--json"], "did you mean --format json?")
        self.check_failure(["trim", "--smallest", "5"], '--smallest is "5"')

    def test_output_is_never_a_file_called_dash(self):
        for command in ("build", "key new", "export hello.hutch --as archive", "pull absent"):
            self.check_failure([*command.split(), "-o", "-"], "can't write to stdout")

    def test_what_is_absent_is_named(self):
        for command in ABSENT:
            self.check_failure(command.split(), "absent")

    def test_each_command_reports_in_json_or_has_no_report(self):
        takes_json = {name for name in HELP if re.search(r"--format \S*json", HELP[name])}
        self.assertEqual(set(HELP) - takes_json, WITHOUT_REPORT)
        self.assertEqual(takes_json, {row[0].split()[0] for row in REPORTS})

    def start_live_run(self):
        command = "hutch run jq.hutch --emulate --name live -- --unbuffered .".split()
        live = self.enterContext(subprocess.Popen(command, stdin=-1, stdout=-1, text=True))
        print(1, file=live.stdin, flush=True)
        self.assertEqual(live.stdout.readline(), "1\n")

    def check_report(self, name, report, member):
        self.assertIn(member, report)
        if FOREIGN_KEYS.get(name) == "":
            return
        report.pop(FOREIGN_KEYS.get(name), None)
        for key, value in members(report):
            self.assertRegex(key, r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")
            if QUANTITY.search(key):
                self.assertIsInstance(value, int | None, key)
            if key == "digest" and value is not None:
                self.assertRegex(value, r"^sha256:[0-9a-f]{64}$")

    def test_reports(self):
        registry = Registry(type(self), guarded=False)
        shutil.copytree("hello.spec", "spec")
        Path("faulty.yaml").write_text("hutch: 1\nlimits: {memory: 256}\n")
        self.start_live_run()
        for command, status, member in REPORTS:
            words = command.replace("$REGISTRY", registry.host).split()
            # In the shared cache, gc would wait for the builds of other tests.
            own_cache = {"XDG_CACHE_HOME": os.environ["TMPDIR"]} if words[0] == "gc" else {}
            with self.subTest(command):
                environment = os.environ | registry.environment | own_cache
                done = hutch(*words, "--format", "json", env=environment)
                self.assertIn(done.returncode, [0, 1] if status is None else [status], done.stderr)
                if member:
                    self.check_report(words[0], json.loads(done.stdout), member)
                else:
                    self.assertIsInstance(json.loads(done.stdout), list)
