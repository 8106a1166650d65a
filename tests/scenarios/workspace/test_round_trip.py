"""What comes back is what the same script gives on the host: applied, on a branch, as a patch."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from edits import IGNORED, NAMES, RULES, Editor, is_ignored
from folders import STATE, checkout, committed, content, files_of, hutch, review, run, sh

pytestmark = [pytest.mark.image("coder"), pytest.mark.needs("git")]

FORMS = ["checkout", "worktree", "submodule", "plain", "subfolder", "time-limit"]


def visible(found):
    return {path: held for path, held in found.items() if not is_ignored(path)}


def grow(chance, folder):
    folder.mkdir(parents=True)
    Editor(chance, folder).edit(60, NAMES)
    (folder / ".gitignore").write_text(RULES)
    sh("find . -type f -links +1 -exec sh -c 'cp -p \"$0\" .new; mv .new \"$0\"' {} ';'", folder)


def make(form, chance):
    """Returns the top of the checkout, and the folder to bind."""
    top = Path("top")
    bound = top / "packages/one" if form == "subfolder" else top
    grow(chance, bound)
    if form == "submodule":
        grow(chance, Path("library"))
        checkout("library")
        checkout(top, "git -c protocol.file.allow=always submodule -q add ../library lib")
    elif form != "plain":
        checkout(top)
    if form == "worktree":
        sh("git worktree add -q -b side ../side", top)
        top = bound = Path("side")
    return top, bound


def check_moves(before, after):
    """Returns whether anything is missing. Only random bytes can't be written again by chance."""
    report = subprocess.run(["hutch", "changes", "job", "--format=json"], capture_output=True)
    missing = [lost["path"] for lost in json.loads(report.stdout)["missing"]]
    assert all(is_ignored(path) and path in after for path in missing)
    before, after = (
        {path: held[0] for path, held in found.items() if type(held) is tuple}
        for found in (before, after)
    )
    still_there = {*visible(after).values(), *(before[path] for path in before if path in after)}
    for path in after:
        is_random = len(after[path]) == 150 and not after[path].startswith(b"line")
        if is_random and after[path] in before.values() and after[path] not in still_there:
            assert any(f"{path}/".startswith(f"{lost}/") for lost in missing), path
    return bool(missing)


def check_each_way(top, bound, expected, has_git):
    """EXPECTED is the bound folder, with its ignored files."""
    prefix = f"{bound.relative_to(top)}/".removeprefix("./")
    wanted, before = visible(expected), content(top, skipped=())
    shutil.copytree(STATE / "changes", "kept")
    is_partial = check_moves(visible(content(bound)), expected)
    apply = ["apply", "job", *["--partial"] * is_partial]

    shutil.copytree(top, "patched", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    patch = hutch("changes", "job", "--format", "patch", status=int(is_partial)).stdout
    # Git knows no empty folders, and puts no file in the place of a folder that holds one.
    sh("find . -type d -empty -delete; git init -q; git apply", "patched", patch.encode())
    assert files_of(visible(content(Path("patched", prefix)))) == files_of(wanted)

    if has_git:
        work_tree, index = content(top), sh("cksum <$(git rev-parse --git-path index)", top)
        hutch(*apply, "--branch", "agent")
        found = committed(top, "agent")
        found = {
            path.removeprefix(prefix): found[path] for path in found if path.startswith(prefix)
        }
        assert found == files_of(wanted)
        assert content(top) == work_tree
        assert sh("cksum <$(git rev-parse --git-path index)", top) == index
        sh("git fsck --strict --no-dangling", top)
        shutil.copytree("kept", STATE / "changes", dirs_exist_ok=True)
    else:
        assert content(top, skipped=()) == before

    hutch(*apply)
    found = content(bound)
    assert {path for path in found if is_ignored(path)} == {".env"}
    # A new folder that holds only ignored files does not come back.
    for path in set(wanted) - set(found):
        inside = [other for other in expected if other.startswith(f"{path}/")]
        assert (
            wanted[path] is None
            and inside
            and not files_of(visible({p: expected[p] for p in inside}))
        )
        del wanted[path]
    assert visible(found) == wanted


def check_random(form, seed):
    chance = random.Random(f"{form} {seed}")
    top, bound = make(form, chance)
    shutil.copytree(bound, "direct", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    (bound / ".env").write_text("SECRET=1\n")
    kept = ["lib", "lib/.gitignore", ".gitmodules"]
    script = Editor(chance, "direct", kept).edit(90, NAMES + IGNORED)
    if form in ("checkout", "worktree", "submodule"):
        script += "\ngit add -A; git commit -qm edits"
    if form == "time-limit":
        run(bound, f"{script}\nsleep 500", "--limit", "time=8s", status=124)
    else:
        run(bound, script)
    check_each_way(top, bound, content("direct"), form != "plain")


@pytest.mark.parametrize("form", FORMS)
def test_random_edits(form):
    check_random(form, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 9))
@pytest.mark.parametrize("form", FORMS)
def test_more_random_edits(form, seed):
    check_random(form, seed)


AGENT = r"""
sed -i 's/a - b/a + b/' src/sum.sh
git mv docs manual; mv README README.md; git rm -q old.txt; ln -s manual/guide latest
chmod +x test.sh; chmod -x tool; printf '\0\1\2\377' >>logo.png
for package in $(seq PACKAGES); do
    mkdir -p node_modules/$package
    for file in $(seq 200); do echo $file >node_modules/$package/$file.js; done
done
./test.sh >x.log
git add -A; git commit -qm 'Fix the sum' -m 'It subtracted.'
echo later >>README.md; git commit -qam 'Say more'
"""
PROJECT = r"""
mkdir src docs; printf '*.log\n.env\nnode_modules\n' >.gitignore
echo 'sum() { a=$1 b=$2; echo $((a - b)); }' >src/sum.sh
printf '#!/bin/sh\n. src/sum.sh; [ $(sum 2 3) = 5 ] && echo passed\n' >test.sh
echo guide >docs/guide; echo read >README; echo old >old.txt; echo tool >tool; chmod +x tool
printf '\211PNG\0' >logo.png
"""


def test_an_agents_session_with_20000_ignored_files():
    top, direct = checkout("top", PROJECT), checkout("direct", PROJECT)
    (top / ".env").write_text("SECRET=1\n")
    sh(AGENT.replace("PACKAGES", "1"), direct)
    done = run(top, AGENT.replace("PACKAGES", "100") + "find node_modules -type f | wc -l")
    assert done.stdout == "20000\n"
    found = review()
    assert (found["ignored"], found["missing"]) == (["node_modules", "x.log"], [])
    assert [commit["message"] for commit in found["commits"]] == [
        "Fix the sum\n\nIt subtracted.\n",
        "Say more\n",
    ]
    check_each_way(top, top, content(direct), has_git=True)
    assert sh("git log -1 --format=%B agent", top) == (
        "Apply the changes of job\n\nFix the sum\n\nIt subtracted.\n\nSay more\n\n"
        f"Hutch-Run: {found['run']}\nHutch-Image: {found['image']}\n\n"
    )
    assert sh("git rev-parse agent^", top) == sh("git rev-parse main", top)
