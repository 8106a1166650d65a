"""`git` and `url` entries: pinned, fetched again by their pins, and laid into a root."""

import io
import os
import subprocess
import tarfile
import zipfile
from urllib.parse import urlsplit

import pytest
from web import Project, Server, link, status, tar

pytestmark = [pytest.mark.needs("git", "fsck.erofs"), pytest.mark.sanitize]


class Url(Project):
    def setUp(self):
        super().setUp()
        self.server = Server(self)

    def entry(self, name, content, **more):
        self.server.files[f"/{name}"] = content
        return {"url": f"{self.server.url}/{name}", "to": f"/data/{name}"} | more

    def test_files_and_archives_arrive_and_then_need_no_server(self):
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("in/zip", self.unique)
        packed = tar({"top/a": self.unique, "top/b": link("a"), "top/c.log": ""}, "xz")
        self.spec(
            files=[
                self.entry("plain", self.unique.encode()),
                self.entry("script", b"#!/usr/bin/jq\n"),
                self.entry("zip", zipped.getvalue(), unpack=True),
                self.entry("tar", packed, unpack=True, exclude=["*.log"], **{"from": "top"}),
            ]
        )
        self.hutch("lock")
        self.forget_inputs()
        self.refuses("hutch is offline", "build", "--offline")
        data = self.root() / "data"
        for name in ("plain", "zip/in/zip", "tar/b"):
            self.assertEqual((data / name).read_text(), self.unique)
        self.assertEqual(sorted(os.listdir(data / "tar")), ["a", "b"])
        modes = [(data / name).stat().st_mode & 0o777 for name in ("plain", "script")]
        self.assertEqual(modes, [0o644, 0o755])
        self.server.files.clear()
        self.hutch("build", "--offline")

    def test_changed_content_is_refused_until_an_update(self):
        self.spec(files=[self.entry("plain", self.unique.encode())])
        self.hutch("lock")
        self.forget_inputs()
        self.server.files["/plain"] = self.unique[::-1].encode()
        self.refuses("has the wrong content", "build")
        self.assertIn("hutch lock --update", self.errors)
        self.assertIn(f"changed url {self.server.url}/plain", self.hutch("lock", "--update"))

    def test_harmful_and_broken_archives_are_refused(self):
        whole = tar({"a": self.unique * 999})
        for cause, content in {
            "climbs": tar({"../outside": "x"}),
            "lies behind": tar({"etc": link("/etc"), "etc/passwd": "x"}),
            "is a device": tar({"null": {"type": tarfile.CHRTYPE}}),
            "/broken": whole[:9999],
        }.items():
            self.spec(files=[self.entry("broken", content, unpack=True)])
            self.hutch("lock", "--update")
            self.refuses(cause, "build")
            self.assertIn("hutch lock --update", self.errors)
        self.assertFalse((self.folder / "t.hutch").exists())

    def test_a_token_in_a_query_reaches_no_lock(self):
        self.spec(files=[self.entry("plain?access_token=hunter2", b"x") | {"to": "/data/plain"}])
        self.refuses("in its query")
        self.assertNotIn("hunter2", self.errors)
        self.assertFalse((self.folder / "hutch.lock").exists())

    def test_a_redirect_reaches_no_local_file(self):
        self.write("private", self.unique)
        self.spec(files=[self.entry("plain", b"")])
        self.server.faults["/plain"] = [status(302, {"Location": f"file://{self.folder}/private"})]
        self.refuses('/plain: Protocol "file"')
        self.assertFalse((self.folder / "hutch.lock").exists())


class Git(Project):
    def setUp(self):
        super().setUp()
        self.env |= {"GIT_CONFIG_GLOBAL": str(self.folder / "gitconfig")}
        self.write("gitconfig", "[user]\nname = test\nemail = test@example.org\n")
        self.run_tool("git", "init", "-q", "-b", "main", "lib")
        self.write("lib/.gitattributes", "* eol=crlf\n")
        self.write("lib/src/run", "#!/usr/bin/jq\n")
        (self.folder / "lib/src/run").chmod(0o755)
        (self.folder / "lib/src/alias").symlink_to("run")
        self.first = self.commit(f"{self.unique}\n")
        self.git("tag", "-a", "-m", "first", "v1")

    def git(self, *arguments):
        return self.run_tool("git", "-C", "lib", *arguments)

    def commit(self, text, *options):
        self.write("lib/src/text", text)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "a change", *options)
        return self.git("rev-parse", "HEAD")

    def use(self, source="lib", **more):
        self.spec(files=[{"git": source, "to": "/lib1"} | more])

    def serve(self):
        """Serves the repository with git's own HTTP backend, to those who log in."""

        def backend(client):
            body = client.rfile.read(int(client.headers.get("Content-Length", 0)))
            if client.headers.get("Authorization") != "Basic bWU6aHVudGVyMg==":
                client.answer(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
                return True
            settings = {
                "GIT_PROJECT_ROOT": str(self.folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REQUEST_METHOD": client.command,
                "PATH_INFO": client.route,
                "QUERY_STRING": urlsplit(client.path).query,
                "CONTENT_TYPE": client.headers.get("Content-Type", ""),
            }
            output = subprocess.check_output(
                ["git", "http-backend"], input=body, env=self.env | settings
            )
            head, content = output.split(b"\r\n\r\n", 1)
            client.answer(200, content, dict(h.split(": ") for h in head.decode().split("\r\n")))
            return True

        server = Server(self)
        server.guard = backend
        return f"{server.url}/lib"

    def test_refs_resolve_to_commits(self):
        second = self.commit("second")
        for ref, commit in {"v1": self.first, "main": second, self.first: self.first}.items():
            self.use(ref=ref)
            self.hutch("lock")
            self.assertEqual(self.lock()["inputs"][0]["revision"], commit)
        self.use(ref="v2")
        self.refuses("no branch or tag named v2")
        self.git("branch", "v1")
        self.use(ref="v1")
        self.refuses("both a tag and a branch")

    def test_a_path_that_is_no_repository_is_named(self):
        for source in ("absent", "lib/src", "example.org/lib.git"):
            self.use(source)
            self.refuses("there is no repository at")

    def test_a_branch_cannot_pose_as_a_commit(self):
        self.commit("second")
        self.git("update-ref", f"refs/heads/{self.first}", "HEAD")
        self.use(ref=self.first)
        self.hutch("lock")
        self.assertEqual(self.lock()["inputs"][0]["revision"], self.first)

    def test_over_http_with_a_login_the_pin_outlasts_a_moved_ref(self):
        self.git("branch", "release")
        self.use(self.serve(), ref="release", **{"from": "src"})
        self.refuses("credential helpers")
        helper = "!f() { echo username=me; echo password=hunter2; }; f"
        self.run_tool("git", "config", "--global", "credential.helper", helper)
        self.hutch("lock")
        self.assertNotIn("hunter2", (self.folder / "hutch.lock").read_text())

        self.commit("rewritten", "--amend")
        self.git("branch", "-f", "release")
        self.forget_inputs()
        lib = self.root() / "lib1"
        self.assertEqual((lib / "text").read_bytes(), f"{self.unique}\n".encode())
        self.assertEqual(os.readlink(lib / "alias"), "run")
        self.assertEqual((lib / "run").stat().st_mode & 0o777, 0o755)

    def test_a_commit_that_is_gone_is_refused(self):
        self.use(ref="main")
        self.hutch("lock")
        self.git("tag", "-d", "v1")
        self.commit("rewritten", "--amend")
        self.forget_inputs()
        self.refuses(f"main has moved, and the locked commit {self.first} is gone", "build")

    def test_submodules_and_lfs_files_must_be_excluded(self):
        self.commit("version https://git-lfs.example.org/spec/v1\noid sha256:0\nsize 1\n")
        self.git("update-index", "--add", "--cacheinfo", f"160000,{self.first},vendor")
        self.git("commit", "-q", "-m", "a submodule")
        self.use()
        self.refuses("src/text is only a pointer to a file in Git LFS", "build")
        self.use(exclude=["text"])
        self.refuses(f"vendor is a submodule, at commit {self.first}", "build")
        self.use(exclude=["text", "vendor"])
        self.assertEqual(sorted(os.listdir(self.root() / "lib1")), [".gitattributes", "src"])

    def test_a_crafted_name_is_refused(self):
        listing = f"040000 tree {self.git('rev-parse', 'HEAD:src')}\t..\n"
        tree = subprocess.check_output(
            ["git", "mktree"], input=listing, text=True, cwd=self.folder / "lib"
        )
        self.git("tag", "crafted", self.git("commit-tree", "-m", "crafted", tree.strip()))
        self.use(ref="crafted")
        self.refuses("the unusable path ..")
