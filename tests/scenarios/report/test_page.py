"""The HTML page of `hutch inspect`, used in a real browser."""

import json
import shutil
import subprocess
import unittest
from pathlib import Path

import pytest
from browser import Browser

pytestmark = [pytest.mark.image("inspected"), pytest.mark.needs("chromium", "bwrap")]

MARKUP = "</script><img src=x onerror=window.attacked=1>"
FILE_ROWS = "#files tbody tr"


def hutch(*arguments):
    return subprocess.run(["hutch", *arguments], check=True, stdout=subprocess.PIPE).stdout


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        shutil.copytree("inspected.spec", "spec")
        Path("spec/app/<").mkdir()
        Path("spec/app", MARKUP).write_text("x" * 900_000)
        Path("spec/app/gpj.\u202eexe").touch()
        for number in range(400):
            Path(f"spec/app/part-{number}").write_text("x" * (number + 1))
        with open("spec/hutch.yaml", "a") as spec:
            print("env:", json.dumps({"NOTE": "<!--<script>" + MARKUP}), file=spec)
        hutch("build", "spec", "-o", "a.hutch")
        Path("page.html").write_bytes(hutch("inspect", "a.hutch", "--format", "html"))
        cls.report = json.loads(hutch("inspect", "a.hutch", "--format", "json"))
        cls.browser = Browser(Path("profile").resolve())
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.browser.open(Path("page.html"))

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        self.assertEqual(self.browser.seen("Log.entryAdded"), [])
        self.assertEqual(len(self.browser.seen("Network.requestWillBeSent")), 1)

    def test_it_says_what_the_image_may_reach_and_who_signed(self):
        self.assertEqual(self.browser.each("#digest"), [self.report["digest"]])
        cells = ["level", "env", "is given a value in LOG_LEVEL", "chatty"]
        self.assertEqual(self.browser.each("#reach tbody td"), cells)
        signer = [self.report["signatures"][0]["key_id"], "built", "own"]
        self.assertEqual(self.browser.each("#trust tbody td")[:3], signer)
        self.assertEqual(self.browser.each("#discrepancies", "node.hidden"), [True])

    def test_the_images_text_stays_text(self):
        self.assertIn("NOTE=<!--<script>" + MARKUP, self.browser.each("#reach code"))
        paths = self.browser.each(FILE_ROWS + " td:first-child")
        self.assertIn("/app/" + MARKUP, paths)
        self.assertIn("/app/gpj.\\u{202e}exe", paths)
        self.assertEqual(self.browser.each("img"), [])
        self.assertIsNone(self.browser.value("window.attacked"))

    def test_files_can_be_searched_sorted_and_paged(self):
        self.assertEqual(len(self.browser.each(FILE_ROWS)), 200)
        self.browser.click("#files .controls button")
        self.assertEqual(len(self.browser.each(FILE_ROWS)), 400)

        self.browser.click("#files th.number button")
        largest = max(self.report["files"], key=lambda file: file.get("size", 0))
        self.assertEqual(self.browser.each(FILE_ROWS + " td")[0], largest["path"])

        jq = next(file for file in self.report["files"] if file["path"] == "/usr/bin/jq")
        for words in ("BIN/JQ executable", jq["digest"]):
            self.browser.type("#files input", words)
            self.assertEqual(self.browser.each(FILE_ROWS + " td:first-child"), ["/usr/bin/jq"])
        self.browser.type("#files input", "nothing-is-called-this")
        self.assertRegex(self.browser.each("#files [role=status]")[0], r"^0 of \d+ files$")

    def test_the_map_is_to_scale_and_leads_to_files(self):
        area = "node.getBoundingClientRect().width * node.getBoundingClientRect().height"
        whole = self.browser.each("#map", area)[0]
        self.assertAlmostEqual(sum(self.browser.each("#map button", area)) / whole, 1, delta=0.01)
        total = self.report["blobs"][1]["size"] + sum(part["size"] for part in self.report["parts"])
        libc = next(part for part in self.report["parts"] if part["name"] == "libc6")
        tile = self.browser.each("#map [title^='libc6,']", area)[0]
        self.assertAlmostEqual(tile / whole, libc["size"] / total, delta=0.01)

        self.browser.click("#by-folder")
        self.browser.click("#map [title^='app,']")
        self.assertEqual(len(self.browser.each("#map button")), 60)
        self.browser.click("#map [title*='onerror']")
        self.assertEqual(self.browser.each(FILE_ROWS + " td:first-child"), ["/app/" + MARKUP])
        self.browser.click("#trail button:first-child")
        self.assertEqual(len(self.browser.each("#map [title^='usr,']")), 1)

    def test_it_fits_a_phone(self):
        self.browser.open(Path("page.html"), width=380)
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 380)
