"""Checkouts to bind, runs on them, and what a folder or a commit holds."""

import json
import os
import stat
import subprocess
from pathlib import Path

STATE = Path(os.environ["XDG_STATE_HOME"]) / "hutch"
GIT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
GIT |= {f"GIT_{role}_NAME": "tester" for role in ("AUTHOR", "COMMITTER")}
GIT |= {f"GIT_{role}_EMAIL": "tester@example.org" for role in ("AUTHOR", "COMMITTER")}


def sh(script, folder=".", stdin=b""):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | GIT, input=stdin, capture_output=True
    )
    assert done.returncode == 0, f"{script}: {done.stdout!r} {done.stderr!r}"
    return os.fsdecode(done.stdout)


def hutch(*words, status=0):
    done = subprocess.run(
        ["hutch", *words], stdin=subprocess.DEVNULL, capture_output=True, timeout=500
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, f"{words[:3]}: {done.stdout[-2000:]}{done.stderr}"
    return done


def run(folder, script, *flags, name="job", status=0):
    words = ["coder.hutch", "--emulate", "--name", name, "--bind", f"repo={folder}", *flags]
    return hutch("run", *words, "--", script, status=status)


def review(name="job", status=0):
    return json.loads(hutch("changes", name, "--format", "json", status=status).stdout)


def changes(name="job", status=0):
    return {change["path"]: change["change"] for change in review(name, status)["changes"]}


def checkout(folder, script="echo one >file"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    sh(f"git init -q -b main; {script}\ngit add -A; git commit -qm first", folder)
    return Path(folder)


CLONES = {
    "shallow": "git clone -q --depth 1 file://$PWD/origin top",
    "partial": "git clone -q --filter=blob:none file://$PWD/origin top",
    "borrowing": "git clone -q --shared origin top",
    "separate": "git clone -q --separate-git-dir elsewhere origin top",
    "detached": "git clone -q origin top; git -C top checkout -q --detach",
    "split": "git clone -q origin top; git -C top update-index --split-index --index-version 4",
    "sparse": "git clone -q origin top; git -C top sparse-checkout set --sparse-index one",
    "sha256": "git init -q --object-format=sha256 top; cd top; : >a; git add a; git commit -qm a",
}


def clone(form):
    """Makes ./top, a checkout of that form."""
    checkout("origin", "mkdir one two; echo 1 >one/a; echo 2 >two/b")
    sh("echo 3 >one/a; git commit -qam second; git config uploadpack.allowFilter true", "origin")
    sh(CLONES[form])


def content(folder, skipped=(".git",)):
    """By path: a file's bytes with whether it runs, a link's target, or None for a folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in skipped]
        for path in (Path(parent, name) for name in folders + files if name not in skipped):
            mode = path.lstat().st_mode
            found[str(path.relative_to(folder))] = (
                (path.read_bytes(), bool(mode & stat.S_IXUSR))
                if stat.S_ISREG(mode)
                else os.readlink(path)
                if stat.S_ISLNK(mode)
                else None
            )
    return found


def files_of(found):
    return {path: held for path, held in found.items() if held is not None}


def committed(folder, commit, prefix=""):
    """The same for a commit, with its submodules and without folders."""
    found = {}
    for line in filter(None, sh(f"git ls-tree -rz {commit}", folder).split("\0")):
        facts, path = line.split("\t", 1)
        mode, kind, name = facts.split()
        if kind == "commit":
            found |= committed(Path(folder, path), name, f"{prefix}{path}/")
            continue
        data = subprocess.check_output(["git", "-C", folder, "cat-file", "blob", name])
        found[prefix + path] = os.fsdecode(data) if mode == "120000" else (data, mode == "100755")
    return found
