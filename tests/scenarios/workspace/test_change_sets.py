"""`changes` and `apply` on change sets that a worker might write if a guest took it over."""

import hashlib
import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from folders import CLONES, STATE, changes, checkout, clone, committed, content, hutch, review, sh

pytestmark = [pytest.mark.quick, pytest.mark.needs("git")]

SAMPLE = Path(os.environ["REPO"], "tests/samples/changes-1")
ABSENT, FOLDER, FILE, EXECUTABLE, LINK, LOST, MESSAGE, IGNORED, INDEX = range(9)
UNSAFE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202e]|\r(?!\n)")


def record(path, after=FILE, new=None, before=ABSENT, old=b""):
    path, new = os.fsencode(path), (b"evil" if after == FILE else b"") if new is None else new
    header = struct.pack("<HHIQQ", before, after, len(path), len(new), len(old))
    return header + path + b"\0" + new + old


def folder(path, before=ABSENT):
    return record(path, FOLDER, before=before)


def edit(path, old, new=b"evil"):
    return record(path, FILE, new, FILE, old)


def keep(*records, top="top", label="20260102-150405-9f86d081.job", **more):
    data, checkouts = b"".join(records), []
    Path(top).mkdir(exist_ok=True)
    if Path(top, ".git").exists():
        checkouts = [{"path": "", "prefix": "", "commit": sh("git rev-parse HEAD", top).strip()}]
    summary = json.loads((SAMPLE / "sample.changes.json").read_text()) | {
        "run": label.split(".")[0],
        "folder": str(Path(top).resolve()),
        "size": len(data),
        "digest": f"sha256:{hashlib.sha256(data).hexdigest()}",
        "survey": {"checkouts": checkouts, "hooks": ["tools/git"]},
    }
    (STATE / "changes").mkdir(parents=True, exist_ok=True)
    (STATE / f"changes/{label}.changes-1").write_bytes(data)
    (STATE / f"changes/{label}.changes.json").write_text(json.dumps(summary | more))


def test_the_sample_opens():
    shutil.copytree(SAMPLE, STATE / "changes")
    assert changes("sample") == {
        "link": "added",
        "edited": "modified",
        "gone/file": "deleted",
        "new/deep/file": "added",
        "swapped": "modified",
        "swapped/file": "deleted",
        "tool": "modified",
    }
    assert [commit["message"] for commit in review("sample")["commits"]] == ["Edit things\n"]


REPOSITORY = "a repository's hooks"
REFUSED = {
    **{
        name: ([folder(name), record(f"{name}/config")], REPOSITORY)
        for name in [
            ".git",
            ".GIT",
            ".git.",
            ".git ",
            "GIT~1",
            ".g\u200cit",
            ".git::$DATA",
            "．git",
        ]
    },
    ".git as a file": ([folder("d"), record("d/.git")], REPOSITORY),
    ".git as a link": ([record(".git", LINK, b"elsewhere")], REPOSITORY),
    ".git after a backslash": ([record("a\\.git\\config")], REPOSITORY),
    "bare": ([folder("b"), record("b/HEAD"), folder("b/objects"), folder("b/refs")], REPOSITORY),
    "bare by links": (
        [folder("b"), record("b/head"), *(record(p, LINK, b".") for p in ("b/objects", "b/refs"))],
        REPOSITORY,
    ),
    "a worktree's folder": ([folder("b"), record("b/HEAD"), record("b/commondir")], REPOSITORY),
    "hutch's own": ([folder(".config"), folder(".config/hutch")], "hutch's own"),
    "a link on the way there": ([record(".config", LINK, b"good")], "hutch's own"),
    "through a new link": ([record("a", LINK, b".."), record("a/x")], "is no folder"),
    "beneath a file": ([record("a"), record("a/x")], "is no folder"),
    "with no folder": ([record("a/b/x")], "is no folder"),
    "case": ([record("A", LINK, b".."), folder("a"), record("a/x")], "only in case"),
    "form": ([record("e\u0301"), record("é")], "only in case or Unicode"),
    "an escape in a name": ([record("a\x1b[2J")], "not printable"),
    "an override in a name": ([record("a\u202e")], "not printable"),
    "a long name": ([record("a" * 256)], "too long"),
    "NUL in a target": ([record("a", LINK, b"b\0c")], "link's target"),
    "no target": ([record("a", LINK)], "link's target"),
    "unreadable": ([record("a"), record("a", LOST)], "could not be read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused_costs_only_itself(name):
    records, cause = REFUSED[name]
    keep(*records, record("🙂"))
    found = review(status=1)
    assert cause in found["missing"][0]["cause"]
    assert cause in hutch("apply", "job", status=1).stderr and content("top", ()) == {}
    hutch("apply", "job", "--partial")
    leaves = {path for path, held in content("top", ()).items() if held is not None}
    assert leaves == {change["path"] for change in found["changes"] if change["after"] != "folder"}
    assert "🙂" in leaves and not leaves & {lost["path"] for lost in found["missing"]}
    assert os.listdir(".") == ["top"]


# What makes an index, and the paths that are then missing.
INDEXES = {
    "plain": ("git add .", ["in/a", "in/a.b"]),
    "sha256": ("rm -rf .git; git init -q --object-format=sha256; git add .", ["in/a", "in/a.b"]),
    "only intended": ("git add -N a", ["in/a"]),
    "sparse": ("git add .; git update-index --skip-worktree a/x", ["in/a.b"]),
    "of other paths": ("git add ab", []),
    "version 4": ("git add ab; git update-index --index-version 4", ["in"]),
    "split": ("git add ab; git update-index --split-index", ["in"]),
    "cut": ("git add ab; truncate -s -1 .git/index", ["in"]),
}


@pytest.mark.parametrize("name", INDEXES)
def test_an_ignored_path_that_may_be_staged_is_missing(name):
    script, missing = INDEXES[name]
    sh(f"git init -q guest; cd guest; mkdir a; touch a/x a.b ab; {script}")
    paths = ["in/a", "in/a-", "in/a.b", *(f"in/n{number}" for number in range(10, 40))]
    index = record("in", INDEX, Path("guest/.git/index").read_bytes())
    keep(*(record(path, IGNORED) for path in paths), index)
    found, others = review(status=int(bool(missing))), [p for p in paths if p not in missing]
    assert sorted(lost["path"] for lost in found["missing"]) == missing
    assert (found["ignored"], found["more_ignored"]) == (others[:20], len(others) - 20)
    keep(record("", IGNORED), index)
    assert "can't tell" in hutch("apply", "job", status=1).stderr


def test_a_run_that_made_only_ignored_files_is_in_no_ones_way():
    top = checkout("top")
    for label in ("20260102-150404-00000000.job", "20260102-150405-9f86d081.job"):
        keep(record("a\x1b.o", IGNORED), label=label, files=0, ignored=1)
    assert "left out:\n  a\\x1b.o\n" in hutch("changes", "job").stdout
    assert hutch("changes", "job", "--format", "patch").stdout == ""
    assert "changed nothing" in hutch("apply", "job", "--branch", "b").stderr
    assert sh("git branch", top) == "* main\n"


MALFORMED = {
    **{
        f"path {p!r}": record(p) for p in ["../x", "a/../../x", "/x", "", ".", "a//b", "a/", "a\0b"]
    },
    "a long path": record("a/" * 600 + "x"),
    "twice": record("a") + record("a"),
    "out of order": record("b") + record("a"),
    "cut": record("a")[:-1],
    "a huge size": struct.pack("<HHIQQ", 0, FILE, 1, 2**64 - 1, 2) + b"a\0",
    "a kind": record("a", 11),
    "a folder with content": record("a", FOLDER, b"x"),
    "endless messages": record("", MESSAGE, bytes(1000)),
    "too many": record("", LOST),
}
REPEATS = {"endless messages": 1100, "too many": 500_001}


@pytest.mark.parametrize("name", MALFORMED)
def test_malformed_records_are_not_read(name):
    keep(MALFORMED[name] * REPEATS.get(name, 1))
    for words in (["changes", "job"], ["apply", "job", "--partial"]):
        assert "are malformed" in hutch(*words, status=2).stderr
    assert content(".") == {"top": None}
    hutch("discard", "job")
    assert list((STATE / "changes").iterdir()) == []


def test_a_set_that_was_altered_or_is_of_a_later_hutch_is_refused():
    keep(record("a"), digest="sha256:" + "0" * 64)
    assert "are damaged" in hutch("apply", "job", status=2).stderr
    keep(record("a"), format=2)
    assert "format" in hutch("changes", "job", status=2).stderr
    hutch("discard", "job")


def test_a_repository_cannot_be_finished_from_parts_that_are_there():
    sh("mkdir -p top/b/objects top/b/refs")
    keep(folder("b", FOLDER), record("b/HEAD"), record("b/config"))
    assert REPOSITORY in hutch("apply", "job", status=1).stderr
    keep(record("HEAD"), record("config"), folder("objects"), folder("refs"))
    assert REPOSITORY in hutch("apply", "job", status=1).stderr


def test_hutchs_own_folders_are_refused_wherever_they_lie():
    config = Path(os.environ["XDG_CONFIG_HOME"])
    keep(folder("hutch"), record("hutch/policy.json"), top=config)
    assert "hutch's own" in hutch("apply", "job", status=1).stderr
    assert os.listdir(config) == []


CONFLICTS = {
    "echo mine >d/edited": "d/edited has changed",
    "chmod +x d/edited": "d/edited has changed",
    "rm d/edited": "d/edited is gone",
    "echo mine >d/deleted": "d/deleted has changed",
    "echo mine >d/new": "d/new is in the way",
    "ln -s ../../outside d/new": "d/new is in the way",
    "mv d ../moved; ln -s ../moved d": "d/new has lost its folder",
    "echo mine >swapped/ignored.o": "swapped must make way for a file",
}


@pytest.mark.parametrize("script", CONFLICTS)
def test_all_or_nothing_where_the_folder_has_changed(script):
    sh("mkdir -p top/d top/swapped; cd top; printf old | tee d/edited d/deleted swapped/file")
    keep(
        record("a"),
        folder("d", FOLDER),
        record("d/deleted", ABSENT, before=FILE, old=b"old"),
        edit("d/edited", b"old"),
        record("d/new"),
        record("swapped", before=FOLDER),
        record("swapped/file", ABSENT, before=FILE, old=b"old"),
    )
    sh(script, "top")
    before = content(".")
    assert CONFLICTS[script] in hutch("apply", "job", status=1).stderr
    assert content(".") == before


def test_paths_select_and_a_file_keeps_its_permissions_and_its_other_names():
    sh("mkdir top; cd top; printf old >file; chmod 640 file; ln file ../twin")
    keep(
        folder("d"), record("d/a"), record("d/b"), record("file", EXECUTABLE, b"new", FILE, b"old")
    )
    assert "nothing changed at e" in hutch("apply", "job", "e", status=2).stderr
    assert "is empty" in hutch("apply", "job", "", status=2).stderr
    assert "hutch discard" in hutch("apply", "job", "./d/b").stderr
    assert content("top") == {"d": None, "d/b": (b"evil", False), "file": (b"old", False)}
    hutch("apply", "job")
    assert (Path("top/file").stat().st_mode & 0o777, Path("twin").read_text()) == (0o750, "old")
    assert "applied already" in hutch("apply", "job").stderr
    assert "were applied to" in hutch("apply", "job", "--branch", "b", status=2).stderr


def test_a_rename_that_the_file_system_cannot_see_loses_no_file():
    # Two names of one file are what a file system that ignores case shows.
    sh("mkdir top; cd top; printf old >Readme; ln Readme README")
    keep(record("README", FILE, b"old"), record("Readme", ABSENT, before=FILE, old=b"old"))
    assert "takes README for Readme" in hutch("apply", "job", status=1).stderr
    sh("rm README; cp Readme README", "top")
    hutch("apply", "job")
    assert content("top") == {"README": (b"old", False)}


def test_a_name_that_two_runs_had_is_not_guessed():
    keep(record("a"), label="20260101-000000-00000001.job")
    keep(record("b"), label="20260102-000000-00000002.job")
    assert "20260101-000000-00000001" in hutch("apply", "job", status=2).stderr
    hutch("apply", "20260102-000000-00000002")
    hutch("apply", "job", status=2)
    assert list(content("top")) == ["b"]


RISKS = [".envrc", ".gitattributes", ".github/ci.yml", ".husky/pre-commit", ".vscode/tasks.json"]
RISKS += ["MAKEFILE", "tools/git/pre-push", "web/package.json"]
LINKS = {"l1": "/etc", "l2": "../x", "l3": "inside/../..", "l4": ".git/config", "l5": ".env"}


def test_what_could_run_code_comes_first():
    paths = [*RISKS, "-plain", "web/plain"]
    records = {path: record(path) for path in paths}
    records |= {str(up): folder(up) for path in paths for up in Path(path).parents[:-1]}
    records |= {path: record(path, LINK, to.encode()) for path, to in LINKS.items()}
    records["web/up"] = record("web/up", LINK, b"../-plain")
    keep(*(records[path] for path in sorted(records, key=lambda path: path.split("/"))))
    risky = len(RISKS) + len(LINKS)
    found = review()["changes"]
    assert {change["path"] for change in found[:risky] if change["risk"]} == {*RISKS, *LINKS}
    assert [change["risk"] for change in found[risky:]] == [None] * 3
    for form in ("text", "patch"):
        text = hutch("changes", "job", "--format", form).stdout
        assert text.index("These could run code") < text.index("b/.envrc") < text.index("b/-plain")


def test_a_guests_text_is_shown_safely_and_still_applies():
    hostile = "\x1b]0;title\x07\rdiff --git a/x b/x\n\u202e\x9b\x7f\n".encode() + b"\xff\n"
    top = checkout("top", "printf old >\"$(printf 'a\\033\\nb')\"")
    keep(record("", MESSAGE, hostile + b"Hutch-Image: forged\n"), edit("a\x1b\nb", b"old", hostile))
    for form in ("text", "patch", "json"):
        assert not UNSAFE.search(hutch("changes", "job", "--format", form).stdout), form
    assert "+\\x1b]0;title\\x07\\x0d" in hutch("changes", "job").stdout
    assert review()["commits"][0]["message"].startswith(hostile[:-2].decode())
    sh("git apply", top, hutch("changes", "job", "--format", "patch").stdout.encode())
    assert content(top) == {"a\x1b\nb": (hostile, False)}
    hutch("apply", "job", "--branch", "agent")
    message = sh("git log -1 --format=%B agent", top)
    assert not UNSAFE.search(message) and len(re.findall("^Hutch-Image", message, re.M)) == 1


def test_the_viewer_has_no_files_no_environment_and_a_filter():
    keep(record("long", FILE, b"line\n" * 100_000))
    with subprocess.Popen(["hutch", "changes", "job"], stdout=subprocess.PIPE) as command:
        command.stdout.read(1)
        viewer = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().strip()
        assert "Seccomp:\t2" in Path(f"/proc/{viewer}/status").read_text()
        assert os.listdir(f"/proc/{viewer}/root") == []
        assert Path(f"/proc/{viewer}/environ").read_bytes() == b""
        command.stdout.read()
    assert command.returncode == 0


def test_a_branch_sets_uncommitted_edits_apart_and_runs_no_hook():
    top = checkout("top", "printf old | tee file other; echo 'dos text eol=crlf' >.gitattributes")
    hook = f"#!/bin/sh\ntouch {Path('ran').resolve()}\n"
    for name in ("pre-commit", "post-commit", "reference-transaction"):
        (top / ".git/hooks" / name).write_text(hook)
        (top / ".git/hooks" / name).chmod(0o755)
    keep(record("dos", FILE, b"a\r\n"), edit("file", b"mine", b"mine and more"))
    assert "has a branch main already" in hutch("apply", "job", "--branch", "main", status=2).stderr
    sh("git -c core.hooksPath=none branch old/fix", top)
    for name, taken in [("main/fix", "main"), ("old", "old/fix")]:
        assert f"a branch {taken} al" in hutch("apply", "job", "--branch", name, status=2).stderr
    assert "can't name a branch" in hutch("apply", "job", "--branch", "a..b", status=2).stderr
    hutch("apply", "job", "--branch", "agent/fix")
    assert "applied already" in hutch("apply", "job", "--branch", "agent/fix").stderr
    for words in ([], ["--branch", "other"]):
        assert "on the branch agent/fix" in hutch("apply", "job", *words, status=2).stderr
    assert not Path("ran").exists()
    assert (
        sh("git show agent/fix^^:file agent/fix^:file agent/fix:file", top)
        == "oldminemine and more"
    )
    assert committed(top, "agent/fix")["dos"] == (b"a\n", False)


@pytest.mark.parametrize("form", CLONES)
def test_a_branch_in_each_form_of_checkout(form, monkeypatch):
    # libgit2 1.5 leaks PCRE2's matches when it looks for a repository's extensions.
    Path("leaks").write_text("leak:libpcre2\n")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={Path('leaks').resolve()}")
    clone(form)
    keep(folder("one", FOLDER), edit("one/a", b"3\n"))
    if form == "sha256":
        assert "can't commit in" in hutch("apply", "job", "--branch", "b", status=2).stderr
    else:
        hutch("apply", "job", "--branch", "b")
        assert sh("git diff --name-only HEAD b; git show b:one/a", "top") == "one/a\nevil"


def test_what_cannot_go_on_a_branch():
    keep(record("a"))
    assert "no git checkout" in hutch("apply", "job", "--branch", "b", status=1).stderr
    sh("git init -q -b main", "top")
    unborn = {"checkouts": [{"path": "", "prefix": "", "commit": None}], "hooks": []}
    (summary,) = (STATE / "changes").glob("*.json")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"survey": unborn}))
    assert "a branch main already" in hutch("apply", "job", "--branch", "main", status=2).stderr
    script = "echo 'secret filter=crypt' >.gitattributes; echo .env >.gitignore; mkdir d; : >d/a"
    top = checkout("top", script)
    for records, words in [
        (record("secret"), "a filter"),
        (edit(".env", b"TOKEN=1"), "an ignored file"),
        (record("d", before=FOLDER), "has other files"),
    ]:
        keep(records)
        assert words in hutch("apply", "job", "--branch", "b", status=1).stderr
    assert sh("git branch --list b", top) == ""


def test_uncommitted_work_that_apply_destroys_can_be_brought_back(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))  # which gc empties
    checkout("top", "printf old >file")
    sh(r"printf mine >file; printf 'draft\0' >untracked", "top")
    before = content("top")
    keep(edit("file", b"mine", b"old"), record("untracked", ABSENT, before=FILE, old=b"draft\0"))
    undo = re.search("run there: (.*)", hutch("apply", "job").stderr)[1]
    assert content("top") == {"file": (b"old", False)}
    assert json.loads(hutch("changes", "--format=json").stdout) == {"runs": []}
    sh(undo, "top")
    assert content("top") == before
    hutch("gc", "--unused", "0s")
    assert list((STATE / "changes").iterdir()) == []


def test_a_branch_names_uncommitted_edits_and_takes_no_credential_among_them():
    secret = "key = 'ghp_" + "0123456789abcdefghijABCDEFGHIJ012345'"
    checkout("top", "printf old >conf.py; printf old >file")
    keep(edit("conf.py", secret.encode(), secret.encode() + b"#"), edit("file", b"mine"))
    assert "looks like a credential" in hutch("apply", "job", "--branch", "b", status=1).stderr
    assert sh("git branch --list b", "top") == ""
    assert "uncommitted edits to file" in hutch("apply", "job", "file", "--branch", "b").stderr


@pytest.mark.parametrize("prefix", ["", "sub"])
def test_the_printed_command_undoes_an_apply_of_some_paths(prefix):
    top = checkout("top", f"mkdir sub; cd ./{prefix}; printf old >'a [1]'; printf old >'a 1'")
    before = content(top)
    survey = {"checkouts": [{"path": "", "prefix": prefix, "commit": None}], "hooks": []}
    keep(edit("a 1", b"old"), edit("a [1]", b"old"), record("new"), top=top / prefix, survey=survey)
    said = hutch("apply", "job", "./a [1]").stderr
    assert content(top) != before
    sh(said.partition("run there: ")[2].splitlines()[0], top / prefix)
    assert content(top) == before


@pytest.mark.parametrize("moved", [0, 1, 2], ids=["nothing", "the-records", "both"])
def test_a_dead_run_leaves_its_newest_interim_change_set_however_far_a_sweep_got(moved):
    dead = STATE / "runs/20260102-150405-9f86d081.job"
    dead.mkdir(parents=True)
    for number, path, stay in ((9, "older", 0), (10, "newer", moved)):
        keep(record(path))
        for file in sorted((STATE / "changes").iterdir())[stay:]:
            file.rename(dead / f"interim-{number:010}{file.name.removeprefix(dead.name)}")
    assert changes() == {"newer": "added"}
    assert not dead.exists()


def test_a_name_does_not_stand_for_an_earlier_run_when_the_last_one_was_killed():
    keep(record("file"))
    (STATE / "audit").mkdir(exist_ok=True)
    (STATE / "audit/20260102-150406-00000000.job.jsonl").touch()
    assert "which left none" in hutch("changes", "job", status=2).stderr
    assert changes("20260102-150405-9f86d081") == {"file": "added"}
