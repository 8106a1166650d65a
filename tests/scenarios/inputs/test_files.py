"""`url` entries: pinned, fetched again by their pins, and laid into a root."""

import io
import os
import tarfile
import zipfile

import pytest
from web import Project, Server, link, status, tar

pytestmark = [pytest.mark.needs("fsck.erofs"), pytest.mark.sanitize]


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
