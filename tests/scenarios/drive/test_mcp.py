"""`hutch mcp`, with the official client and by hand."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.timeout(1200)

OLDER = ["2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"]


@pytest.mark.needs("npm")
@pytest.mark.image("driven-fully")
@pytest.mark.sanitize
@pytest.mark.parametrize(
    "versions", [["2026-07-28", "2025-11-25"], pytest.param(OLDER, marks=pytest.mark.slow)]
)
def test_the_official_client_uses_every_tool(versions):
    shutil.copytree(Path(__file__).with_name("mcp"), "client")
    subprocess.run(["npm", "ci", "--silent", "--no-audit"], cwd="client", check=True)
    Path("project").mkdir()
    for version in versions:
        depth = "deep" if version == versions[0] else "once"
        subprocess.run(["node", "client/client.mjs", version, depth], check=True)
        subprocess.run(["hutch", "stop", "model"], stderr=subprocess.DEVNULL)
        assert "new/a.txt" in subprocess.check_output(["hutch", "changes", "model"], text=True)
        assert list(Path("project").iterdir()) == []
        subprocess.run(["hutch", "discard", "model"], check=True)


class Server:
    def __init__(self, *options, image="driven.hutch"):
        command = ["hutch", "mcp", image, "--emulate", *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, line):
        self.process.stdin.write(line + b"\r\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def run(self, command):
        return self.use("exec", command=command)

    def use(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": params}
        return self.send(json.dumps(message).encode())["result"]["content"][0]["text"]

    def end(self):
        self.process.communicate()
        return self.process.returncode


@pytest.mark.image("driven")
def test_bad_messages_get_errors_and_the_server_goes_on():
    server = Server()
    meta = b'{"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}'
    for line, code in [
        (b"{", -32700),
        (b"x" * (33 << 20), -32700),
        (b"\n[]", -32600),
        (b'{"id": 1, "method": "resources/list"}', -32601),
        (b'{"id": 1, "method": "tools/call", "params": {"name": "changes"}}', -32602),
        (b'{"id": 1, "method": "tools/call", "params": {"name": "fork"}}', -32602),
        (b'{"id": 1, "method": "tools/list", "params": %s}' % meta, -32022),
    ]:
        assert server.send(line)["error"]["code"] == code
    for escape in (rb"\u0000", rb"\ud83d"):
        answer = server.send(b'{"method": "tools/call", "params": {"a": "%s"}, "id": 5}' % escape)
        assert (answer["id"], answer["error"]["code"]) == (5, -32700)
    assert server.send(b'{"id": -7, "method": "ping"}') == {
        "jsonrpc": "2.0",
        "id": -7,
        "result": {},
    }
    assert server.end() == 0


@pytest.mark.image("driven")
def test_a_model_gets_no_second_run_and_no_path_of_the_host():
    server = Server("--limit", "time=2s")
    assert "the run reached its time limit" in server.run("sleep 600")
    subprocess.run(["sh", "-c", "while hutch ps | grep -q driven; do sleep 0.1; done"], timeout=60)
    assert "has reached its time limit. Only the user can start another" in server.run("true")
    assert server.end() == 124

    server = Server("--result", "/private/result")
    said = server.run("true")
    assert ("did not start" in said, "private" in said, server.end()) == (True, False, 125)


@pytest.mark.image("forking")
@pytest.mark.sanitize
def test_a_model_reaches_its_own_forks_and_their_changes_are_kept():
    def hutch(*words):
        return subprocess.check_output(["hutch", *words], text=True)

    for folder in ("in", "repo"):
        Path(folder).mkdir()
    binds = [f"--bind={bind}" for bind in ("in=in", "repo=repo", "disk=d", "out=out", "level=low")]
    server = Server(*binds, "--limit=forks=2", "--name=model", image="forking.hutch")
    use = server.use
    tools = server.send(b'{"id": 1, "method": "tools/list"}')["result"]["tools"]
    assert [tool["name"] for tool in tools[-2:]] == ["fork", "end_fork"]
    assert all("sandbox" in tool["inputSchema"]["properties"] for tool in tools)

    use("python", code="x = 1")
    assert use("fork").startswith("fork-1\n")
    assert use("python", code="x += 1; x", sandbox="fork-1") == "2"
    use("write_file", path="/repo/a", content="of one\n", sandbox="fork-1")
    assert use("fork", sandbox="fork-1").startswith("fork-2\n")
    assert [use("python", code="x", sandbox=name) for name in ("main", "fork-2")] == ["1", "2"]
    assert "Forks that are alive: 2" in use("fork")
    mark = use("checkpoint", sandbox="fork-2")
    assert "another sandbox's" in use("rollback", checkpoint=mark)
    assert "as it was" in use("rollback", checkpoint=mark, sandbox="fork-2")

    ended = use("end_fork", sandbox="fork-1")
    runs = dict(re.findall(r"(fork-\d) \(the run (\S+)\)", ended))
    assert list(runs) == ["fork-1", "fork-2"]
    assert "+of one" in hutch("changes", runs["fork-1"], "--format=patch")
    assert "+of one" in use("changes", sandbox="fork-2")
    assert "nothing has changed" in use("changes")
    assert "fork-2 has ended" in use("python", code="x", sandbox="fork-2")
    assert "only a fork can be ended" in use("end_fork", sandbox="main")

    users = hutch("fork", "model", "--name=fork-3").strip()
    for name in (users, "fork-3", "model", "fork-0", "fork--1", "fork-1 ", ""):
        assert "there is no such sandbox" in use("end_fork", sandbox=name)
    assert users in hutch("ps", "--format=json")

    # Nothing ends this one but the server's end.
    last = use("fork").split()[-1].strip("]")
    use("write_file", path="/repo/b", content="of three\n", sandbox="fork-3")
    assert server.end() == 0
    assert "+of three" in hutch("changes", last, "--format=patch")
