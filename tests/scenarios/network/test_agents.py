"""Claude Code and Codex, through whole tool loops with a scripted model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import indexes
import island
import pytest
import servers
from models import Script
from runs import Run, enter_island, hutch

pytestmark = [pytest.mark.slow, pytest.mark.needs("git"), pytest.mark.timeout(3000)]

KEY = "sk-Real0Value0That0Stays0Outside"
WORK = [
    "echo new >new.txt && git mv old.txt moved.txt && git add -A && git commit -qm 'By the agent'",
    "pip install -q --index-url https://web.test/simple tool && py-tool",
    "npm install -g --silent --no-audit --registry https://web.test tool && js-tool",
    "env",
]


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", "-C", "project", *identity, *words], text=True)


def drive(recipe, calls, *arguments):
    """Runs the recipe as it is, but for a grant for the index. Returns what each call gave."""
    spec = Path(shutil.copytree(Path(os.environ["REPO"], "recipes", recipe), recipe), "hutch.yaml")
    spec.write_text(spec.read_text() + '  index: {egress: ["web.test:443"]}\n')
    subprocess.run(["hutch", "build", recipe, "-o", "agent.hutch"], check=True)
    Path("project").mkdir()
    Path("project/old.txt").write_text("old\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(*words)
    Path("key").write_text(KEY)
    indexes.publish_wheel()
    indexes.publish_tarball()
    script = Script(calls)
    servers.serve(443, script.serve, enter_island())

    run = Run("agent", "agent", "--bind=repo=project", "--bind=key=file:key", "--", *arguments)
    output = run.process.communicate()[0]
    assert (run.process.returncode, output) == (0, f"{script.answer}\n"), run.messages()
    assert (run.records("denied"), len(set(island.queries))) == ([], 2)

    results = [json.dumps(script.results[number]) for number in range(len(calls))]
    assert "from pip" in results[1] and "from npm" in results[2]
    assert "hutch-secret" in results[3] and KEY not in results[3]
    assert all(KEY in str(seen.headers) for seen in servers.requests if seen.method == "POST")
    assert git("status", "--porcelain") == ""
    hutch("apply", "agent", "--branch", "agent").check_returncode()
    assert "By the agent" in git("log", "-1", "agent")
    return results


def test_claude_code():
    calls = [("Bash", {"command": line, "timeout": 600_000}) for line in WORK]
    calls.append(("Write", {"file_path": "/repo/last.txt", "content": "last\n"}))
    drive("claude-code", calls, "-p", "Do the work")
    assert git("ls-tree", "--name-only", "agent").split() == ["last.txt", "moved.txt", "new.txt"]


def test_codex_with_its_own_sandbox():
    def in_code(line):
        return f"""// @exec: {{"yield_time_ms": 600000}}
        let done = await tools.exec_command({{cmd: {json.dumps(line)}}});
        for (text(done.output); done.session_id; text(done.output))
            done = await tools.write_stdin({{session_id: done.session_id, chars: ""}});"""

    lines = [*WORK, "touch /var/tmp/outside; grep ^Seccomp: /proc/self/status"]
    results = drive("codex", [("exec", in_code(line)) for line in lines], "exec", "Do the work")
    assert "Read-only file system" in results[4]
    assert git("ls-tree", "--name-only", "agent").split() == ["moved.txt", "new.txt"]


@pytest.mark.needs("npm")
@pytest.mark.image("driven-fully")
def test_claude_code_on_the_host_uses_every_tool_of_hutch_mcp():
    shutil.copytree(Path(os.environ["REPO"], "recipes/claude-code"), "agent")
    subprocess.run(["npm", "ci", "--silent", "--no-audit"], cwd="agent", check=True)
    Path("project").mkdir()
    steps = [
        ("write_file", {"path": "a.txt", "content": "one\n"}, "written"),
        ("checkpoint", {}, "1"),
        ("edit_file", {"path": "a.txt", "old_text": "one", "new_text": "two"}, "written"),
        ("exec", {"command": "cat a.txt"}, "two"),
        ("rollback", {"checkpoint": "1"}, "as it was"),
        ("read_file", {"path": "a.txt"}, "one"),
        ("python", {"code": "6 * 7"}, "42"),
        ("changes", {}, "+one"),
    ]
    script = Script([(f"mcp__sandbox__{name}", given) for name, given, _ in steps])
    servers.serve(443, script.serve, enter_island())

    words = ["mcp", "driven-fully.hutch", "--emulate", "--bind", "repo=project"]
    settings = json.dumps({"mcpServers": {"sandbox": {"command": "hutch", "args": words}}})
    kept = ("PATH", "SSL_CERT_FILE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TMPDIR")
    said = subprocess.check_output(
        ["agent/node_modules/.bin/claude", "-p", "Do the work", "--strict-mcp-config"]
        + [f"--mcp-config={settings}", "--allowedTools=mcp__sandbox", "--tools="],
        stdin=subprocess.DEVNULL,
        text=True,
        timeout=240,
        env={name: os.environ[name] for name in kept}
        | {
            "HOME": os.path.abspath("agent"),
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "NODE_EXTRA_CA_CERTS": os.environ["SSL_CERT_FILE"],
        },
    )
    assert said == f"{script.answer}\n"
    for number, (_, _, wanted) in enumerate(steps):
        assert wanted in json.dumps(script.results[number])
