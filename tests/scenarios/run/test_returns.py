"""The host's rules for outputs, against a guest that sends any entries in any order."""

import os
import struct
import subprocess
import unittest
from pathlib import Path

import pytest
import test_hostile_peer as peer
from test_hostile_peer import CONTENT, ENTRY, FILE, FOLDER, OTHER, OUT, frame, say, step

pytestmark = [pytest.mark.image("data"), pytest.mark.needs("cc", "git")]
setUpModule = peer.setUpModule

LINK = 4
REPOSITORY = "a repository's hooks, settings and history"


def entry(path, kind, content=b"", mode=0o755):
    head = frame(ENTRY, OUT, struct.pack("<QII", len(content), kind, mode) + path.encode())
    pieces = (content[at : at + 65536] for at in range(0, len(content), 65536))
    return head + b"".join(frame(CONTENT, OUT, piece) for piece in pieces)


def tree(*paths, mode=0o755):
    """Each path with the folders above it. One that ends with a slash is a folder."""
    frames, made = [], set()
    for path in paths:
        for folder in (path[:at] for at, letter in enumerate(path) if letter == "/"):
            frames += [] if folder in made else [entry(folder, FOLDER, mode=mode)]
            made.add(folder)
        frames += [] if path.endswith("/") else [entry(path, FILE, b"ref: refs/heads/x\n", mode)]
    return frames


def link(path, target):
    return entry(path, LINK, target.encode())


class Returns(unittest.TestCase):
    setUp, launch = peer.HostilePeer.setUp, peer.HostilePeer.launch

    def give(self, frames, *flags, version=2):
        boot = say(frame(1, version)) + step("r")
        self.result = self.launch(boot + say(*frames, peer.ending()), *flags)
        return self.result["status"]

    def files(self):
        found = (path for path in self.out.rglob("*") if path.is_symlink() or path.is_file())
        return {str(path.relative_to(self.out)) for path in found}

    def lost(self):
        return {loss["path"] for loss in self.result["outputs"]["lost"]}

    def git(self, *words):
        subprocess.run(["git", *map(str, words)], check=True, capture_output=True)

    def test_no_spelling_of_a_repositorys_folder_comes_back(self):
        names = [".git", ".GIT", ".git. ", ".g\u200cit", "GIT~1", ".git::$INDEX_ALLOCATION"]
        names += ["a\\.git", ".hg", ".\u017fvn", ".jj", ".bzr", "_darcs", "x.git", ".config/git"]
        planted = [f"{name}/{file}" for name in names for file in ("hooks/pre-commit", "config")]
        planted += ["deep/module/.git", ".gitconfig"]
        plain = {".gitignore", ".gitmodules", ".github/ci.yml", "src/hooks/use.js", "src/config"}
        plain |= {"HEAD", "objects/a", "new/.husky/pre-commit"}
        for version, mode in (1, 0), (2, 0o755):
            with self.subTest(version):
                frames = tree(*planted, *plain, mode=mode)
                self.assertEqual(self.give(frames, "--overwrite", version=version), 125)
                self.assertEqual(self.files(), plain)
                self.assertIn(f"out/.git: {REPOSITORY}", self.stderr)
                self.assertNotIn("out/.git/", self.stderr)

    def test_a_bare_repository_does_not_come_back_in_any_order(self):
        parts = ["HEAD", "objects/", "refs/", "config", "hooks/post-receive"]
        orders = [parts[turn:] + parts[:turn] for turn in range(len(parts))]
        paths = [f"{turn}/{part}" for turn, order in enumerate(orders) for part in order]
        filler = [f"filler/{number}" for number in range(2100)]
        self.assertEqual(self.give(tree("far/config", *paths, *filler, "far/HEAD")), 125)
        self.assertEqual(self.files() - set(filler), {"far/config", "far/HEAD"})

        # Nor over two runs, or with links for its parts.
        frames = [*tree("far/objects/", "far/refs/", "l/HEAD", "c/HEAD", "c/commondir")]
        self.give([*frames, link("l/objects", "../filler"), link("l/refs", "../filler")])
        self.assertEqual(self.lost(), {"far/refs", "l/refs", "c/commondir"})

    def test_repositories_on_the_host_take_nothing(self):
        self.git("init", self.out)
        self.git("init", "--bare", self.out / "store")
        self.git("-C", self.out, "config", "core.hooksPath", "tools/on commit")
        self.git("-C", self.out, "config", "include.path", "../team.ini")
        (self.out / "scripts").mkdir()
        (self.out / ".git/hooks/pre-push").symlink_to("../../scripts/push")
        before = self.files()
        planted = ["store/hooks/update", "tools/on commit/pre-commit", "team.ini", "scripts/push"]
        planted += [".husky/pre-commit", ".pre-commit-config.yaml", ".git/hooks/pre-commit"]
        links = [link("a", ".git"), link("b", "store/hooks"), link("tools", "scripts")]
        self.assertEqual(self.give([*links, *tree(*planted, "scripts/x")], "--overwrite"), 125)
        self.assertEqual(self.files() - before, {"scripts/x"})

        for folder in ".git", ".git/hooks/new", "store", "store/hooks", "tools/on commit", ".husky":
            with self.subTest(folder):
                top, self.out = self.out, self.out / folder
                self.give([])
                self.out = top
                self.assertEqual(self.result["ending"], "refused")
                self.assertIn(REPOSITORY, self.stderr)
        self.assertFalse((self.out / ".git/hooks/new").exists())

    def test_nor_do_checkouts_within_the_folder(self):
        for name, hooks in ("app", "scripts/hooks"), ("mono", "web/.husky/_"):
            self.git("init", self.out / name)
            self.git("-C", self.out / name, "config", "core.hooksPath", hooks)
        before = self.files()
        planted = ["app/scripts/hooks/pre-commit", "mono/web/.husky/post-checkout"]
        planted += ["app/lefthook.yaml", "app/.lefthook-local.toml", "app/.config/lefthook.yml"]
        self.assertEqual(self.give(tree(*planted, "app/scripts/x", "app/lefthook.md")), 125)
        self.assertEqual(self.files() - before, {"app/scripts/x", "app/lefthook.md"})

    def test_no_links_lead_out_together(self):
        self.out.mkdir()
        (self.out / "hosts").symlink_to("..")
        (self.out / ".env").touch()
        inside = {"here": ".", "d/up": "..", "d/far": "../d/up/here/d", "loop": "loop", "no": "x/y"}
        outside = {"a": "..", "b": "/etc", "c": "d/../..", "e": "here/..", "f": "d/up/.."}
        outside |= {"g": "hosts/x", "h": "here/hosts", "i": "later/..", "j": ".env", "k": "\x1b"}
        frames = [link(path, target) for path, target in (outside | inside).items()]
        self.assertEqual(self.give([*tree("d/"), *frames]), 125)
        self.assertEqual(self.lost(), set(outside))
        self.assertEqual({path: os.readlink(self.out / path) for path in inside}, inside)

    def test_whatever_has_a_name_keeps_it(self):
        long = "ü" * 127
        (self.out / "folder").mkdir(parents=True)
        for name in "file", "link", long:
            (self.out / name).write_text("earlier")
        frames = [*tree("folder", "file/inner", long), link("link", "file")]
        self.assertEqual(self.give(frames), 0, self.stderr)
        names = {new["path"]: new["written_as"] for new in self.result["outputs"]["renamed"]}
        self.assertEqual(names.keys(), {"folder", "file", "link", long})
        self.assertEqual(len(self.files()), 7)
        self.assertTrue((self.out / names["file"] / "inner").exists())
        self.assertEqual({(self.out / name).read_text() for name in ("link", long)}, {"earlier"})

    def test_a_file_that_is_replaced_stays_private(self):
        self.out.mkdir()
        (self.out / "file").touch(0o600)
        self.assertEqual(self.give([entry("file", FILE, b"new", 0o644)], "--overwrite"), 0)
        self.assertEqual((self.out / "file").stat().st_mode & 0o777, 0o600)

    def test_an_old_init_is_named_for_what_it_may_have_lost(self):
        for name, kind, size in ("link", OTHER, 0), ("full", FILE, 2**20 - 100):
            with self.subTest(name):
                self.assertEqual(self.give([entry(name, kind, bytes(size), 0)], version=1), 125)
                self.assertIn("hutch lock --update", self.stderr)
        self.launch(peer.BOOT + say(entry("plain", FOLDER, mode=0), peer.ending(kind=4)))
        self.assertRegex(self.stderr, "the rest of its outputs.*hutch lock --update")
        (self.out / "plain").rmdir()
        self.assertEqual(self.give(tree("plain", ".env", mode=0), version=1), 0)
        self.assertEqual(self.files(), {"full", "plain", ".env"})
        self.assertEqual(Path(self.out, ".env").stat().st_mode & 0o777, 0o600)

    def test_a_file_past_the_size_costs_no_other(self):
        frames = [entry("a", FILE, b"x"), entry("b", FILE, bytes(2**20)), entry("c", FILE, b"x")]
        self.assertEqual(self.give(frames), 125)
        self.assertEqual((self.files(), self.result["limit"]), ({"a", "c"}, "output_size"))
