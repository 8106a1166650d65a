"""What a guest gets of a checkout, and what it does not."""

import hashlib
import json
import os
import random
import subprocess
import time
from pathlib import Path

import pytest
from folders import CLONES, GIT, STATE, changes, checkout, clone, content, hutch, run, sh

pytestmark = pytest.mark.needs("git")
boots = pytest.mark.image("coder")

KEY = (
    "-----BEGIN PRIVATE KEY-----\n"
    + "MC4CAQAwBQYDK2VwBCIEIHx9kq3uVZ7oTj1sLw0aBn5RfY8dGcE2mP6iXeUhKtOy"
)

# What the owner of such a clone does, as the refusal tells it.
REMEDIES = {
    "borrowing": 'git repack -a && rm "$(git rev-parse --git-path objects/info/alternates)"',
    "separate": 'git config core.worktree "$PWD"',
}


def survey(folder, *words):
    sh("rm -rf aside")
    command = ["hutch-workspace", Path(folder).resolve(), Path("aside").resolve(), *words]
    return subprocess.run(command, capture_output=True, env=os.environ | GIT)


def chosen(folder, *words):
    """The paths that go in, with the .git folders in ./aside."""
    done = survey(folder, *words)
    assert done.returncode == 0, done.stderr
    return {os.fsdecode(path[1:]) for path in done.stdout.split(b"\0") if path}


def refusal(folder):
    done = survey(folder)
    assert done.returncode > 0
    return done.stderr.decode()


def records(event):
    lines = hutch("audit", "show", "job", "--format", "json").stdout.splitlines()
    return [line["details"] for line in map(json.loads, lines) if line["event"] == event]


@pytest.mark.quick
def test_git_agrees_on_what_random_patterns_ignore():
    names = ["a", "b", "ab", "a.o", "c d", "#e", "!f", "é"]
    parts = [*names, "*", "**", "a*", "*.o", "?", "[a-b]", "[!a]*", "[[:alpha:]]", "\\#e", "\\!f"]
    for seed in range(15):
        chance, top = random.Random(seed), checkout(f"top-{seed}")
        paths = sorted(
            {"/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(120)},
            reverse=True,
        )
        for path in (top / path for path in paths):
            if not path.exists() and not any(above.is_file() for above in path.parents):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
        folders = [top / path for path, held in sorted(content(top).items()) if held is None]
        for file in [top / ".git/info/exclude"] + [
            folder / ".gitignore" for folder in [top, *chance.sample(folders, 4)]
        ]:
            lines = (
                chance.choice(["", "", "", "!", "/", "!/"])
                + "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 3])))
                + chance.choice(["", "", "/", " ", "\r"])
                for _ in range(4)
            )
            file.write_text(chance.choice(["", "\ufeff"]) + "\n".join(lines))
        theirs = set(sh("git ls-files -zco --exclude-standard", top).split("\0")) - {""}
        assert {path for path in chosen(top) if (top / path).is_file()} == theirs, seed


@pytest.mark.quick
def test_tracked_and_included_files_go_in_although_they_are_ignored():
    top = checkout(
        "top", "mkdir build deps; echo build >.gitignore; : >build/kept; git add -f build"
    )
    sh("touch build/made deps/a deps/b notes.pyc personal; mkdir .hg; : >.hg/hgrc", top)
    ignore = Path(os.environ["XDG_CONFIG_HOME"], "git/ignore")
    ignore.parent.mkdir(parents=True)
    ignore.write_text("personal\n")
    found = chosen(top, "ignore=deps", "ignore=*.pyc", "ignore=kept", "include=deps/b")
    assert found == {".gitignore", "build", "build/kept", "deps", "deps/b"}
    assert b"personal" not in Path("aside/ignore").read_bytes()


@pytest.mark.quick
def test_a_checkouts_rules_hold_in_a_folder_that_it_does_not_track_yet():
    top = checkout("top", "printf 'local.conf\\nwork\\nscratch/*\\n' >.gitignore")
    sh("for d in new work scratch; do mkdir $d; touch $d/code $d/local.conf; done", top)
    assert chosen(top / "new") == {"code"}
    assert chosen(top / "work") == chosen(top / "scratch") == {"code", "local.conf"}


@pytest.mark.quick
def test_a_repository_under_another_name_stays_out():
    checkout("origin")
    sh("git clone -q --bare origin top/.bare; git -C top/.bare worktree add -q ../main main")
    assert chosen("top") == {"main", "main/file"}
    assert ".bare/HEAD" in chosen("top", "include=.bare")
    sh("echo gitdir: ./.bare >.git; mkdir notes; : >notes/one", "top")
    assert chosen("top") == {"main", "main/file", "notes", "notes/one"}
    assert list(Path("aside").rglob(".git")) == [Path("aside/layer/main/.git")]
    assert chosen("top/notes") == {"one"}


@pytest.mark.quick
def test_an_empty_git_folder_makes_no_checkout():
    sh("mkdir -p .git top/inner/.git; : >top/inner/file")
    assert chosen("top") == {"inner", "inner/file"}


@pytest.mark.quick
@pytest.mark.parametrize("form", CLONES)
def test_each_form_of_checkout_gives_a_clean_repository(form):
    clone(form)
    if form in REMEDIES:
        assert form != "borrowing" or chosen("top/one") == {"a"}
        assert REMEDIES[form] in refusal("top")
        sh(REMEDIES[form], "top")
    before = content("top", skipped=())
    chosen("top")
    assert content("top", skipped=()) == before
    git = "git --git-dir=../aside/layer/.git"
    assert sh(f"{git} log --format=%H; {git} status -s", "top") == sh("git log --format=%H", "top")


@pytest.mark.quick
def test_a_checkout_from_a_stranger_runs_nothing():
    top = checkout("top", "echo '* filter=evil' >.gitattributes; echo one >file")
    trap = f"touch {Path('ran').resolve()}"
    for key in ("core.fsmonitor", "filter.evil.clean", "core.pager"):
        sh(f"git config {key} '{trap}'", top)
    sh("echo two >file; touch -d 2100-01-01 file", top)
    chosen(top)
    assert not Path("ran").exists()


# Each makes ./forged lead to the history of ../private, or of its worktree or its bare clone.
DISOWNED, LINKED = "does not name it", "is a link"
EMPTY = "git init -q; git -C ../private rev-parse HEAD >.git/HEAD"
SHARE = "echo ref: refs/heads/main >{0}/HEAD; echo $PWD/../private/.git >{0}/commondir"
FORGERIES = {
    "file": ("echo gitdir: ../private/.git >.git", DISOWNED),
    "file to a bare one": ("echo gitdir: ../bare >.git", DISOWNED),
    "file to a worktree's": ("cp ../side/.git .", DISOWNED),
    "link": ("ln -s ../bare .git", DISOWNED),
    "link to a worktree's file": ("ln -s ../side/.git .", DISOWNED),
    "commondir": (f"mkdir .git; {SHARE.format('.git')}", DISOWNED),
    "an accomplice beside it": (
        f"""mkdir -p ../x/worktrees/y; {SHARE.format("../x/worktrees/y")}
        echo $PWD/.git >../x/worktrees/y/gitdir; echo gitdir: ../x/worktrees/y >.git""",
        DISOWNED,
    ),
    "alternates": (
        f"{EMPTY}; echo ../../../private/.git/objects >.git/objects/info/alternates",
        "borrows",
    ),
    "objects": (f"{EMPTY}; rm -r .git/objects; ln -s ../../private/.git/objects .git", LINKED),
    "packs": (f"{EMPTY}; ln -s $PWD/../private/.git/objects/pack/* .git/objects/pack", LINKED),
}


@pytest.mark.quick
@pytest.mark.parametrize("name", FORGERIES)
def test_a_checkout_from_a_stranger_reaches_no_other(name):
    script, cause = FORGERIES[name]
    checkout("private")
    sh("git repack -qad; git worktree add -q ../side; git clone -q --bare . ../bare", "private")
    sh(f"git -C bare config core.bare false; mkdir forged; cd forged; {script}")
    assert sh("git log --format=%s", "forged") == "first\n"
    assert cause in refusal("forged")
    assert not list(Path("aside").rglob("*.pack"))


@pytest.mark.quick
def test_an_index_of_packs_reaches_no_pack_elsewhere():
    packs = checkout("forged") / ".git/objects/pack"
    sh("git repack -qad; git multi-pack-index write", "forged")
    (name,) = (path.name.encode() for path in packs.glob("*.idx"))
    sh(f"mv {packs}/*.idx private.idx; mv {packs}/*.pack private.pack")
    index, outside = packs / "multi-pack-index", b"../../../../private.idx".rjust(len(name), b"/")
    forged = index.read_bytes().replace(name, outside)
    index.unlink()
    index.write_bytes(forged)
    assert "bad object" in refusal("forged")


@pytest.mark.quick
def test_worktrees_and_submodules_are_vouched_for():
    checkout("library")
    checkout("top", "git -c protocol.file.allow=always submodule -q add ../library lib")
    sh("git worktree add -q ../side; git -C lib sparse-checkout set", "top")
    sh("git -c protocol.file.allow=always submodule -q update --init", "side")
    for top in ("top", "side"):
        assert chosen(top) == {".gitmodules", "lib", "lib/file"}
        assert chosen(f"{top}/lib") == {"file"}
    sh("mv side moved")
    assert "git worktree repair" in refusal("moved")


@boots
def test_no_secret_is_anywhere_in_the_guest():
    top = checkout(
        "top",
        """git config remote.origin.url https://me:CANARY-token@example.org/
        git config http.extraheader 'Authorization: CANARY-header'
        printf '#!/bin/sh\n# CANARY-hook\n' >.git/hooks/post-merge
        echo .env >.gitignore; echo CANARY-env >.env; echo tracked >id_rsa""",
    )
    sh(
        """echo CANARY-stash >>id_rsa; git stash -q
        echo CANARY-staged >once; git add once; git rm -qf once
        echo CANARY-still-staged >staged; git add staged; rm staged
        git worktree add -q ../other; cd ../other; echo CANARY-branch >b; git add b
        git commit -qm CANARY-message; git tag -m CANARY-tag tag; cd ../top; git gc -q --no-prune
        echo CANARY-netrc >.netrc; echo included >test.key""",
        top,
    )
    search = (
        "git cat-file --batch-all-objects --batch; find /repo /.hutch/inputs -type f | xargs cat"
    )
    done = run(top, f"({search}; env) | grep -ac CANARY || cat id_rsa test.key; git status -s")
    assert done.stdout == "0\ntracked\nincluded\n?? test.key\n"
    assert ".netrc: a file of logins" in done.stderr
    assert changes() == {}


@boots
def test_gits_index_is_fresh_and_still_sees_every_edit():
    top = checkout(
        "top", "for name in a b c d e; do echo $name >$name; done; touch -d 2020-01-01 *"
    )
    time.sleep(0.05)
    sh("echo C >c; touch -d 2020-01-01 c; echo staged >d; git add d", top)
    script = (
        "git diff-files --name-only; mv b a; git status -s; git commit -qam edits; git status -s"
    )
    assert run(top, script).stdout == "c\nd\n M a\n D b\n M c\n M d\n"


@boots
def test_the_log_ties_what_went_in_to_what_came_back():
    top = checkout(
        "top", "mkdir d; echo one >d/file; ln -s d link; head -c 900000 /dev/zero >zeros"
    )
    run(top, "echo two >d/file", "--result", "result.json")
    went_in = hashlib.sha256(b"d\0" + b"40755\0")
    for path, mode, data in [
        (b"d/file", b"100644", b"one\n"),
        (b"link", b"120755", b"d"),
        (b"zeros", b"100644", bytes(900000)),
    ]:
        went_in.update(path + b"\0" + mode + b"\0" + hashlib.sha256(data).digest())
    commit = sh("git rev-parse HEAD", top).strip()
    assert records("workspace") == [
        {"grant": "repo", "commit": commit, "content": f"sha256:{went_in.hexdigest()}"}
    ]
    (kept,) = (STATE / "changes").glob("*.changes-1")
    (record,) = records("changes")
    assert record["digest"] == f"sha256:{hashlib.sha256(kept.read_bytes()).hexdigest()}"
    assert json.loads(Path("result.json").read_text())["changes"] == record


@boots
def test_what_cannot_be_bound():
    top = checkout("top")
    (top / "notes").write_text(KEY + "\n")
    sh("mkdir broken; echo junk >broken/.git")
    for folder, words in [
        ("absent", "absent is no folder"),
        ("top/file", "top/file is no folder"),
        ("top/.git", "which no guest may change"),
        (STATE, "hutch's own"),
        ("broken", "git rev-parse failed"),
        ("top", "there is a private key"),
    ]:
        assert words in run(folder, "true", status=125).stderr
    assert list((STATE / "runs").iterdir()) == []
