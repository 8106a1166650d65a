"""Whichever file in the cache is changed, and however, a build gives the right image or fails."""

import os
import random
import re
import shutil
from pathlib import Path

from web import Project, Server, tar

SEED = 15


def flip(path, rng, _):
    content = bytearray(path.read_bytes() or b"\0")
    content[rng.randrange(len(content))] ^= 1
    path.write_bytes(content)


def cut(path, *_):
    os.truncate(path, path.stat().st_size // 2)


def remove(path, *_):
    path.unlink()


def swap(path, rng, alike):
    """Another file of the same kind, which is valid in its own place."""
    path.write_bytes(rng.choice([other for other in alike if other != path] or [path]).read_bytes())


def kind_of(relative):
    """The path without its digests, and without what lies within a toolchain."""
    name = re.sub(r"[0-9a-f]{64}", "HEX", str(relative))
    return re.sub(r"(toolchain-HEX)/[^.].*", r"\1/FILE", name)


class Cache(Project):
    def setUp(self):
        super().setUp()
        self.shared = Path(self.env["XDG_CACHE_HOME"], "hutch")
        self.cache = self.folder / "cache/hutch"
        server = Server(self)
        server.files["/data.tar"] = tar({"data": "from an archive"})
        files = [{"url": f"{server.url}/data.tar", "unpack": True, "to": "/data"}]
        self.spec(files=files, kernel={"profile": "minimal"})
        self.digest = self.hutch("build", "--unsigned")

    def use_own_cache(self, *sets):
        """It starts with the kernel, init and the packages of SETS, and makes all else."""
        (self.cache / "store/sha256").mkdir(parents=True)
        lock = self.lock()
        names = {name for each in sets for name in lock["sets"][each]["needed_by"]}
        for file in [lock["packages"][name] for name in names] + lock["inputs"][0]["files"]:
            if self.stored(file["sha256"]).exists():
                shutil.copy(self.stored(file["sha256"]), self.cache / "store/sha256")
        self.hutch("extract", "t.hutch", "files", "/.hutch/init")
        for pattern, used in {
            "kernel-*/vmlinux": self.run_tool("blob", "t.hutch", "kernel"),
            "init-*/program": "files/root/.hutch/init",
        }.items():
            for path in self.shared.glob(f"build/steps/{pattern}"):
                if path.read_bytes() == (self.folder / used).read_bytes():
                    shutil.copytree(path.parent, self.cache / "build/steps" / path.parent.name)
        self.env["XDG_CACHE_HOME"] = str(self.cache.parent)
        self.assertTrue(self.builds())

    def builds(self):
        """Offline, so that what has no compiler in this store ends in an error."""
        shutil.rmtree(self.folder / "t.hutch", ignore_errors=True)
        with self.start("build", "--locked", "--offline") as process:
            output, self.errors = process.communicate()
        if process.returncode == 0:
            self.assertEqual(output, self.digest)
            self.hutch("verify", "t.hutch")
        else:
            self.assertEqual(process.returncode, 2, self.errors)
        return process.returncode == 0

    def forget(self, *patterns):
        for pattern in patterns:
            for path in self.cache.glob(f"build/{pattern}"):
                shutil.rmtree(path)

    def files_by_kind(self):
        kinds = {}
        for path in sorted(self.cache.glob("build/**/*")):
            if path.is_file() and not path.is_symlink():
                kinds.setdefault(kind_of(path.relative_to(self.cache)), []).append(path)
        root_packages = self.lock()["sets"]["root"]["needed_by"]
        stored = (self.lock()["packages"][name]["sha256"] for name in root_packages)
        return kinds | {"store": [self.stored(digest) for digest in stored]}

    def reach(self, kind):
        """Removes the results that would spare a build from reading this kind of file."""
        if not kind.startswith(("build/images", "build/documents")):
            self.forget("images")
        if kind.startswith("build/toolchains"):
            self.forget("steps/root-*")
        if kind.startswith("build/packs"):
            self.forget("toolchains", "steps/root-*")
        if kind == "store":
            self.forget("packs")

    def test_each_kind_of_file(self):
        self.use_own_cache("root", "tools")
        rng, kinds = random.Random(SEED), self.files_by_kind()
        self.assertGreaterEqual(len(kinds), 18, list(kinds))
        for kind, paths in kinds.items():
            is_compiled = "kernel-" in kind or "init-" in kind
            is_final = is_compiled or kind == "store"  # what can't be had again offline
            change, path = rng.choice([flip, cut, remove, swap]), rng.choice(paths)
            keep = path.parent if is_compiled else path
            with self.subTest(change=change.__name__, path=path.relative_to(self.cache)):
                if is_final:
                    self.run_tool("cp", "-a", keep, "kept")
                change(path, rng, paths)
                self.reach(kind)
                self.assertTrue(self.builds() or is_final, self.errors)
            if is_final:
                self.run_tool("sh", "-c", 'rm -rf "$0" && mv kept "$0"', keep)

    def test_what_a_sweep_might_miss(self):
        self.use_own_cache("root", "tools")
        shutil.copytree(self.cache / "build/steps", self.folder / "steps")
        for init in self.cache.glob("build/steps/init-*/program"):
            cut(init)
        self.forget("images")
        self.assertFalse(self.builds())
        self.assertIn("does not match its checksum, and is made again", self.errors)
        shutil.copytree(self.folder / "steps", self.cache / "build/steps", dirs_exist_ok=True)

        # A byte that no file of the root holds, and a digest in the note of a finished image.
        [disk] = self.cache.glob("build/steps/root-*/root.erofs")
        disk.write_bytes(b"x" + disk.read_bytes()[1:])
        self.assertTrue(self.builds(), self.errors)
        [memo] = self.cache.glob("build/images/*[0-9a-f]")
        memo.write_text(re.sub("sha256:.{8}", "sha256:00000000", memo.read_text(), count=1))
        self.assertTrue(self.builds(), self.errors)

        # A program of a toolchain.
        for program in self.cache.glob("build/toolchains/*/usr/bin/mkfs.erofs"):
            program.write_text("#!/bin/sh\nexit 1\n")
        self.forget("images", "steps/root-*")
        self.assertTrue(self.builds(), self.errors)

    def test_an_unpacked_archive_is_checked(self):
        self.env["XDG_CACHE_HOME"] = str(self.cache.parent)
        self.hutch("sign", "t.hutch")
        self.hutch("export", "t.hutch", "--as", "archive", "-o", "t.tar.zst")
        run = ["run", "--emulate", "--digest", "sha256:0000", "t.tar.zst"]
        for _ in range(2):
            self.hutch(*run, expect=125)
            self.assertIn("--digest asks for", self.errors)
            for blob in self.cache.glob("unpacked/*/blobs/sha256/*"):
                cut(blob)
