"""A workspace while its run goes on, through checkpoints, and at its limits."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from folders import STATE, changes, checkout, content, hutch, review, run, sh

pytestmark = [pytest.mark.image("coder"), pytest.mark.needs("git")]

KEEP = ("--band", "keep", "--bind", "disk=notes")

# To the disk and from it, past the guest's cache, which a checkpoint holds anyway.
WRITE = "echo {} | dd of=direct.pyc bs=4096 conv=sync,notrunc oflag=direct"
READ = "dd if=direct.pyc bs=4096 iflag=direct | head -n 1"


@contextmanager
def live(*words, status=0, folder="."):
    """Gives a function that has the guest's shell carry out a line."""
    command = ["hutch", *words[:2], "--emulate", *words[2:]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, bufsize=1, **pipes) as process:

        def ask(line):
            process.stdin.write(f"echo $({line})\n")
            return process.stdout.readline().strip()

        assert ask("echo ready") == "ready"
        yield ask
    assert process.returncode == status


def shell(*flags, status=0):
    words = ["--name", "job", "--bind", "repo=top", *flags, "--", "exec sh"]
    return live("run", "coder.hutch", *words, status=status)


def runs_with(pattern, count=1):
    """Waits until so many runs' folders hold such a file, and gives those folders."""
    deadline = time.monotonic() + 120
    while len(folders := {path.parent for path in STATE.glob(f"runs/*/{pattern}")}) < count:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return folders


def set_caps(**caps):
    policy = Path(os.environ["XDG_CONFIG_HOME"], "hutch/policy.json")
    policy.write_text(json.dumps({"caps": {"workspaces": caps}}))


def test_changes_follow_a_live_run_through_a_rollback_and_a_resume():
    top = checkout("top")
    with shell(*KEEP, status=137) as ask:
        assert changes() == {}
        ask("echo two >file; echo new >new; echo kept >/disk/note; git add -A; git commit -qm one")
        assert changes() == {"file": "modified", "new": "added"}
        assert "has not ended" in hutch("apply", "job", status=2).stderr
        assert "can't be revoked" in hutch("revoke", "job", "repo", status=2).stderr

        ask(f"{WRITE.format('y')}; sync")
        mark = hutch("checkpoint", "job").stdout.strip()
        ask(f"rm file; {WRITE.format('n')}; rm /disk/note; sync")
        assert changes() == {"file": "deleted", "new": "added"}
        hutch("rollback", "job", mark)
        assert changes() == {"file": "modified", "new": "added"}
        assert ask(f"{READ}; cat /disk/note") == "y kept"
        kept = hutch("checkpoint", "job", "--stop").stdout.strip()
    assert list((STATE / "changes").iterdir()) == []
    assert content(top) == {"file": (b"one\n", False)}

    with live("resume", kept, "--name", "later", folder="/") as ask:
        assert ask(f"{READ}; cat /disk/note; echo three >>file") == "y kept"
    assert [commit["message"] for commit in review("later")["commits"]] == ["one\n"]
    hutch("apply", "later")
    assert content(top) == {"file": (b"two\nthree\n", False), "new": (b"new\n", False)}


def test_a_workspace_alone_starts_no_gate():
    checkout("top")
    with shell():
        (supervisor,) = json.loads(hutch("ps", "--format", "json").stdout)["runs"]
        children = sh(f"ps -o comm= --ppid {supervisor['pid']}", ".").split()
    assert "hutch-worker" in children and "hutch-gate" not in children


def test_stop_points_to_what_a_detached_run_has_left():
    checkout("top")
    flags = ["--emulate", "--detach", "--name", "job", "--bind", "repo=top"]
    hutch("run", "coder.hutch", *flags, "--", "exec sleep 600")
    assert "see `hutch wait job`" in hutch("stop", "job").stderr
    waited = subprocess.run(["hutch-launch", "wait", "job"], capture_output=True, text=True)
    assert (waited.returncode, "nothing changed in repo" in waited.stderr) == (143, True)


def test_a_guest_that_is_killed_says_what_it_lost():
    checkout("top")
    with shell(status=137) as ask:
        ask("echo two >file")
        assert "the changes to repo" in hutch("stop", "job", "--grace", "0s").stderr
    assert not review(status=1)["whole"]
    assert "before it had reported" in hutch("apply", "job", status=1).stderr


def test_the_changes_outlast_a_killed_supervisor_and_a_killed_guest_but_no_rollback():
    top = checkout("top")
    script = "echo; read go; echo two >file; echo new >new; sync; exec sleep 600"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    flags = ["coder.hutch", "--emulate", "--bind", "repo=top"]
    runs = {
        name: subprocess.Popen(["hutch", "run", *flags, "--name", name, "--", script], **pipes)
        for name in ("job", "stopped", "undone")
    }
    try:
        assert [process.stdout.readline() for process in runs.values()] == [b"\n"] * 3
        mark = hutch("checkpoint", "undone").stdout.strip()
        for process in runs.values():
            process.stdin.write(b"\n")
        runs_with("interim-*.json", 3)
        assert json.loads(hutch("changes", "--format", "json").stdout)["runs"] == []
        hutch("rollback", "undone", mark)
        hutch("stop", "stopped", "--grace", "0s")
        assert runs["stopped"].wait() == 137
    finally:
        for process in runs.values():
            with process:
                process.kill()

    listed = json.loads(hutch("changes", "--format", "json").stdout)["runs"]
    assert {one["name"]: one["files"] for one in listed} == {"job": 2, "stopped": 2}
    assert not review("stopped", status=1)["whole"]
    assert "--partial" in hutch("apply", "job", status=1).stderr
    hutch("apply", "job", "--partial")
    assert content(top) == {"file": (b"two\n", False), "new": (b"new\n", False)}


@pytest.mark.slow
def test_an_interim_set_that_cannot_be_written_leaves_the_one_before():
    top = checkout("top")
    with shell(status=137) as ask:
        ask("echo two >file; sync")
        (folder,) = runs_with("interim-0000000001.*.json")
        (folder / "interim-0000000002.changes.json").mkdir()
        ask("echo new >new; sync")
        runs_with("interim-0000000002.changes-1")
        assert ask("echo alive") == "alive"
        hutch("stop", "job", "--grace", "0s")
    hutch("apply", "job", "--partial")
    assert content(top) == {"file": (b"two\n", False)}


@pytest.mark.slow
@pytest.mark.root
@pytest.mark.parametrize("size", ["4m", "300m"])
def test_a_full_disk_costs_no_earlier_work_and_leaves_no_report_whole(size):
    """After the larger write, the guest has lost its cache and can read none of its files."""
    top = checkout("top")
    STATE.mkdir(parents=True, exist_ok=True)
    Path("script").write_text(f"""
        mount -t tmpfs -o size=220m small {STATE}
        mkfifo lines
        hutch run coder.hutch --emulate --name job --bind repo=top -- 'exec sh' <lines >said &
        exec 3>lines
        await() {{ timeout 200 sh -c "until $1; do sleep 0.1; done"; }}
        echo 'echo good >good; echo later >later; sync' >&3
        await "grep -qs '.files.: 2' {STATE}/runs/*/interim-*.json"
        fallocate -l $(($(df --output=avail {STATE} | tail -n 1) - 256))K {STATE}/filler
        echo 'yes | head -c {size} >big; sync; sleep 6; echo failed' >&3
        await 'grep -q failed said'
        rm {STATE}/filler
        hutch changes job --format json >live.json || true
        exec 3>&-
        wait
        hutch apply job --partial
    """)
    sh("unshare --mount sh -e script")
    assert json.loads(Path("live.json").read_text())["whole"] is False
    assert (
        content(top).items() >= {"good": (b"good\n", False), "later": (b"later\n", False)}.items()
    )


def test_size_bounds_the_disk_and_the_report_and_io_counts_it():
    checkout("top")
    set_caps(size="16MiB")
    script = """head -c 20000000 /dev/zero >full.pyc || echo full
        sync; rm full.pyc; truncate -s 1G sparse; echo two >file"""
    done = run("top", script, "--result", "r.json", status=125)
    assert done.stdout == "full\n" and "not all of the changes to repo came back" in done.stderr
    assert json.loads(Path("r.json").read_text())["measured_by_host"]["disk_bytes"] > 8 << 20
    assert [lost["path"] for lost in review(status=1)["missing"]] == ["sparse"]
    assert "--partial" in hutch("apply", "job", status=1).stderr
    hutch("apply", "job", "file")
    assert content("top") == {"file": (b"two\n", False)}


def test_a_full_quota_refuses_the_next_run_and_gc_waits_to_be_asked(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))  # which gc empties
    checkout("top")
    set_caps(changes="1KiB")
    run("top", "seq 1000 >file")
    assert "filled their quota of 1KiB" in run("top", "true", name="next", status=125).stderr
    hutch("gc", "--unused", "0s")
    (listed,) = json.loads(hutch("changes", "--format", "json").stdout)["runs"]
    assert (listed["name"], listed["files"]) == ("job", 1)
    hutch("gc", "--unused", "0s", "--changes")
    assert list((STATE / "changes").iterdir()) == []
    assert "nothing changed in repo" in run("top", "touch file", name="next").stderr
    assert "changed nothing" in hutch("apply", "next").stderr


def test_the_rules_at_the_start_hold_and_withheld_files_stay():
    top = checkout("top", "mkdir src; echo '*.o' >.gitignore; : >src/a.o; git add -f src")
    sh("echo login >src/.netrc; : >src/b.o", top)
    script = """echo new >.gitignore; : >new; : >c.o; echo edit >src/a.o; mv src lib; mkdir src
        echo edit >src/a.o; mkdir only; : >only/d.o; mkfifo pipe
        git init -q inner; : >inner/file"""
    run(top, script)
    assert changes() == {
        ".gitignore": "modified",
        "inner/file": "added",
        "new": "added",
        "src/a.o": "modified",
    }
    assert review()["ignored"] == ["c.o", "lib/a.o", "only/d.o"]
    assert "3 new paths were ignored" in hutch("apply", "job").stderr
    assert sorted(os.listdir(top / "src")) == [".netrc", "a.o", "b.o"]
    assert os.listdir(top / "inner") == ["file"]


MOVES = """mv file file.pyc; mv link link.pyc
    echo more >>edited; mkdir -p lib/deep; mv edited lib/deep/other
    sed -i s/a/b/ folder/a; mv folder node_modules
    mv through /tmp; mv /tmp/through through.pyc
    mv carrier carried"""
NO_MOVES = """mv backed old.pyc; echo new >backed; echo more >>twice; sed -i.pyc s/e/o/ twice
    sleep 1; cp built built.pyc; rm built
    mv renamed new-name; cp new-name copy.pyc; echo product >product.pyc; : >empty.pyc; rm empty"""


def test_a_move_to_an_ignored_path_does_not_delete_its_source():
    top = checkout(
        "top",
        """echo lib/ >.gitignore; mkdir folder carrier; ln -s file link; : >empty
        for f in edited folder/a through carrier/a carrier/b.pyc backed renamed twice built
        do echo $f >$f; done
        git add -f carrier""",
    )
    (top / "file").write_text("not committed\n")
    before = content(top)
    run(top, f"{MOVES}\n{NO_MOVES}")
    found = review(status=1)
    moved = ["carried/b.pyc", "file.pyc", "lib", "link.pyc", "node_modules", "through.pyc"]
    assert sorted(lost["path"] for lost in found["missing"]) == moved
    products = ["built", "copy", "empty", "old", "product", "twice"]
    assert found["ignored"] == [f"{name}.pyc" for name in products]
    for paths in ([], ["file"]):
        assert "was moved there" in hutch("apply", "job", *paths, status=1).stderr
    assert content(top) == before


@pytest.mark.parametrize("last", [":", "git pack-refs --all"])
def test_edits_that_the_guest_put_aside_in_git_are_not_undone(last):
    top = checkout("top")
    (top / "file").write_text("not committed\n")
    script = f"""git stash -q; git branch old
        work() {{ echo $1 >$1; git add $1; git commit -qm $1; }}
        git switch -qc squashed; work squashed; git switch -q main
        git merge -q --squash squashed; git commit -qm all
        git switch -qc merged; work merged; git switch -qc try/this main; work try
        git switch -q --detach main; work detached; git switch -q main
        git worktree add -q --detach /tmp/apart; (cd /tmp/apart; work apart)
        git merge -q --no-ff --no-edit merged; {last}"""
    assert "some of the guest's work did not come back" in run(top, script).stderr
    places = ["logs/HEAD", "refs/heads/try/this", "refs/stash", "worktrees/apart/HEAD"]
    found = review(status=1)
    assert sorted(lost["path"] for lost in found["missing"]) == [f".git/{p}" for p in places]
    assert len(found["commits"]) == 2
    for paths in ([], ["file"]):
        assert "undo edits of yours" in hutch("apply", "job", *paths, status=1).stderr
    assert (top / "file").read_text() == "not committed\n"


def test_work_that_is_committed_at_an_ignored_path_is_not_lost_in_silence():
    top = checkout("top", "mkdir -p src/util; echo code >src/util/a; echo lib/ >.gitignore")
    before = content(top)
    script = """git mv src/util src/lib; git commit -qm move; : >made.pyc
        git init -q inner; cd inner; : >staged.pyc; git add ."""
    assert "3 new paths were ignored and left out" in run(top, script).stderr
    found = review(status=1)
    assert [lost["path"] for lost in found["missing"]] == ["inner/staged.pyc", "src/lib"]
    assert found["ignored"] == ["made.pyc"]
    for words in ([], ["--branch", "b"], ["src"]):
        assert "src/lib did not come back" in hutch("apply", "job", *words, status=1).stderr
    assert "staged or committed" in found["missing"][1]["cause"]
    assert content(top) == before
    hutch("apply", "job", "--partial")
    assert os.listdir(top / "src") == []
