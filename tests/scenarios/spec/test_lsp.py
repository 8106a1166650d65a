"""The language server, as a client sees it. In each text, ‸ marks the cursor."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

HEAD = "hutch: 1\nname: test\ncommand: [program]\n"
GRANTS = "grants:\n  logs: {input: /in}\n  api: {egress: ['example.org:443']}\n"
LIMITS = ["cpus", "memory", "scratch", "time", "grace", "output", "io", "forks"]
KINDS = ["input", "output", "volume", "workspace", "env", "egress", "secret", "identity", "listen"]


def position_of(text):
    before = text[: text.index("‸")].split("\n")
    return {"line": len(before) - 1, "character": len(before[-1].encode("utf-16-le")) // 2}


def edited(text, edit):
    def offset(position):
        lines = text.splitlines(keepends=True) + [""]
        start = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]]
        return len("".join(lines[: position["line"]]) + start.decode("utf-16-le"))

    start, end = offset(edit["range"]["start"]), offset(edit["range"]["end"])
    return text[:start] + edit["newText"] + text[end:]


class Session(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a b%é")))
        self.document = {"uri": (self.folder / "hutch.yaml").as_uri()}
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / ".cache")}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.server = self.enterContext(
            subprocess.Popen(["hutch", "lsp"], env=environment, **pipes)
        )
        self.assertEqual(self.ask("shutdown")["error"]["code"], -32002)
        self.assertTrue(self.ask("initialize")["result"]["capabilities"]["hoverProvider"])

    def tearDown(self):
        self.assertEqual(self.ask("shutdown"), {"jsonrpc": "2.0", "id": 7, "result": None})
        self.send({"method": "exit"})
        self.assertEqual(self.server.wait(), 0)

    def send_bytes(self, body):
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def send(self, message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0"} | message).encode())

    def receive(self):
        length = int(self.server.stdout.readline().split()[1])
        return json.loads(self.server.stdout.read(2 + length))

    def ask(self, method, **params):
        self.send({"id": 7, "method": method, "params": params})
        return self.receive()

    def open(self, text):
        document = self.document | {"text": text.replace("‸", "")}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        return self.receive()["params"]["diagnostics"]

    def at_cursor(self, method, text, **more):
        self.open(text)
        here = position_of(text)
        place = {"position": here, "range": {"start": here, "end": here}}
        return self.ask(f"textDocument/{method}", textDocument=self.document, **place, **more)[
            "result"
        ]

    def labels(self, text):
        return [item["label"] for item in self.at_cursor("completion", text)["items"]]

    def complete(self, text, label):
        items = {item["label"]: item for item in self.at_cursor("completion", text)["items"]}
        return edited(text.replace("‸", ""), items[label]["textEdit"])

    def test_diagnostics_follow_the_text(self):
        (found,) = self.open(HEAD + "env: {A: 😀, B-: c}\n")
        self.assertEqual((found["code"], found["severity"]), ("bad-name", 1))
        self.assertEqual(found["range"]["start"], {"line": 3, "character": 13})
        change = {"textDocument": self.document, "contentChanges": [{"text": HEAD + "npm: absent"}]}
        self.send({"method": "textDocument/didChange", "params": change})
        self.assertEqual(self.receive()["params"]["diagnostics"][0]["code"], "missing-file")
        self.send({"method": "textDocument/didClose", "params": {"textDocument": self.document}})
        self.assertEqual(self.receive()["params"]["diagnostics"], [])

    def test_keys_in_half_written_documents(self):
        for text, labels in [
            ("limits:\n  ‸", LIMITS),
            ("limits:\n  me‸\nworkdir: /a\n", LIMITS),
            ("limits:\n  cpus: 1\n  m‸\n  io: 1MiB/s\n", [*LIMITS[1:6], "forks"]),
            ("limits: {cpus: 1, ‸", LIMITS[1:]),
            ("limits: {cpus: 1, ‸\nworkdir: /a\n", LIMITS[1:]),
            ("limits: {‸, io: 1MiB/s}", [*LIMITS[:6], "forks"]),
            ('packages: [jq\nenv: {A: "\nlimits:\r\n  ‸\r\n', LIMITS),
            ('{"limits": {"cpus": 1, "‸"}}', LIMITS[1:]),
            ('{\n  "limits": {\n    "‸\n', LIMITS),
            ("grants:\n  a:\n    ‸", KINDS),
            ("grants:\n  a: {egress: [], ‸}", ["requests", "rate", "quota", "passthrough"]),
            ("files:\n  - ‸", ["git", "url", "image", "from", "to", "exclude"]),
            ("build:\n  - files:\n      - git: a\n        ‸", ["ref", "from", "to", "exclude"]),
            ("grants:\n  ‸", []),
            ("limits:\n  # ‸", []),
            ("build:\n  - run: |\n      make\n      ‸", []),
        ]:
            with self.subTest(text):
                self.assertEqual(self.labels(text), labels)
        self.assertEqual(self.labels("‸")[:2], ["hutch", "name"])
        self.assertEqual(self.labels(HEAD + "pa‸")[:2], ["base", "packages"])

    def test_values(self):
        (self.folder / "app/lib").mkdir(parents=True)
        (self.folder / "app/main.py").touch()
        names = self.folder / ".cache/hutch/debian/package-names"
        self.assertEqual(self.labels("packages: [py‸]"), [])
        names.parent.mkdir(parents=True)
        names.write_text("jq\npython3\npython3-numpy\npython3-yaml\n")
        for text, labels in [
            ("kernel: {profile: ‸}", ["standard", "minimal", "full"]),
            ("allow:\n  - shell\n  - ‸", ["package-manager", "override"]),
            ("arguments: ‸\nname: a", ["true", "false"]),
            ("limits:\n  time: ‸", ["10m", "90s", "none"]),
            ("packages: [python3-yaml, py‸", ["python3", "python3-numpy"]),
            ("files:\n  - {from: app/‸, to: /app}", ["app/lib/", "app/main.py"]),
            ("bands:\n  first: [‸\n" + GRANTS, ["logs", "api"]),
            (GRANTS + "  token: {secret: A, for: ‸}", ["api"]),
        ]:
            with self.subTest(text):
                self.assertEqual(self.labels(text), labels)
        self.assertIn("ipv6", self.labels("kernel:\n  features: [‸]"))

    def test_completions_fit_their_place(self):
        for text, label, result in [
            ("limits:\n  me‸", "memory", "limits:\n  memory: "),
            ("limits: {m‸ry: 1}", "memory", "limits: {memory: 1}"),
            ("limits: ‸", "cpus", "limits: {cpus: }"),
            ("files:\n  ‸", "from", "files:\n  - from: "),
            ("allow: ‸", "shell", "allow: [shell]"),
            ('{"kernel": {‸}}', "profile", '{"kernel": {"profile": }}'),
            ('{"allow": ["s‸"]}', "shell", '{"allow": ["shell"]}'),
            ('{"arguments": ‸}', "true", '{"arguments": true}'),
        ]:
            with self.subTest(text):
                self.assertEqual(self.complete(text, label), result)

    def test_hover(self):
        shutil.copy(
            Path(os.environ["REPO"], "tests/samples/lock-1.lock"), self.folder / "hutch.lock"
        )
        for text, words in [
            ("packages: [\nlimits: {mem‸ory: 1}", "default `256MiB`"),
            ("packages: [j‸q]", "1.7.1-6"),
            ("packages: [shell-t‸ools]", "a shell and"),
            ("build: [{packages: [j‸q]}]", "not locked"),
            ("kernel: {profile: mini‸mal}", "one static program"),
            (GRANTS + "bands: {a: [lo‸gs]}", "logs: {input: /in}"),
            ("por‸ts: [80]", "listen"),
        ]:
            with self.subTest(text):
                self.assertIn(words, self.at_cursor("hover", text)["contents"]["value"])
        self.assertIsNone(self.at_cursor("hover", "name: a\n# ‸note"))

    def test_definition_and_outline(self):
        text = GRANTS + "packages: [\nfiles: [{from: a, to: /app}]\nbands: {a: [ap‸i]}\n"
        found = self.at_cursor("definition", text)
        self.assertEqual(found["range"]["start"], {"line": 2, "character": 2})
        outline = self.at_cursor("documentSymbol", text)
        names = {top["name"]: [child["name"] for child in top["children"]] for top in outline}
        self.assertEqual(names, {"grants": ["logs", "api"], "files": ["/app"], "bands": ["a"]})

    def test_quick_fixes(self):
        def results(text, **context):
            actions = self.at_cursor("codeAction", text, context=context)
            edits = [action["edit"]["changes"][self.document["uri"]][0] for action in actions]
            return [edited(text.replace("‸", ""), edit).removeprefix(HEAD) for edit in edits]

        self.assertEqual(results(HEAD + "limits: {memory: 256M‸}"), ["limits: {memory: 256MiB}"])
        self.assertEqual(
            results(HEAD + "packages:\n  - jq\n  - ‸jq\n", only=["quickfix"]),
            [
                "packages:\n  - jq\n",
                "packages:\n  - jq\n  # hutch-ignore repeated-item: \n  - jq\n",
            ],
        )
        self.assertEqual(results(HEAD + "‸pakages: jq\n", only=["source"]), ["packages: [jq]\n"])

    def test_bad_messages_get_errors_and_the_session_goes_on(self):
        for body, code in [(b"{", -32700), (b"[]", -32600)]:
            self.send_bytes(body)
            self.assertEqual(self.receive()["error"]["code"], code)
        self.send({"id": 1, "method": "initialize", "params": " " * (13 << 20)})
        self.assertIn("too large", self.receive()["error"]["message"])
        self.assertEqual(self.ask("workspace/executeCommand")["error"]["code"], -32601)
        self.assertEqual(self.ask("textDocument/hover")["error"]["code"], -32602)
