"""A team ships an image through a real registry, with TLS and a password."""

import hashlib
import os
import unittest

import pytest
from harness.registry import LOGIN, Registry
from users import CHECKOUT, IMAGE, User

pytestmark = [
    pytest.mark.image("hello"),
    pytest.mark.needs("docker-registry", "openssl", "skopeo"),
    pytest.mark.timeout(2400),
]


class Team(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.registry = Registry(cls, guarded=True)

    def setUp(self):
        self.builder = User(self, self.registry, is_builder=True)
        self.tagged = f"{self.registry.host}/team/{self._testMethodName}:1"
        self.pushed = self.builder.push(IMAGE, self.tagged)

    def test_build_cosign_and_boot(self):
        auditor, host = User(self, self.registry), User(self, self.registry)
        auditor.env["XDG_CACHE_HOME"] = os.environ["AUDITOR_CACHE"]
        auditor.hutch("key", "new")
        for signer in (self.builder, auditor):
            host.hutch("trust", "add", signer.public_key())

        self.assertEqual(host.hutch("pull", self.tagged, "-o", "image"), self.pushed["digest"])
        host.hutch("run", "--emulate", "image", expect=125)

        auditor.hutch("pull", self.tagged, "-o", "image")
        auditor.hutch("verify", "image", "--rebuild", "--spec", CHECKOUT, "--sign")
        cosigned = auditor.push("image", self.pushed["reference"])
        self.assertEqual(cosigned["signatures_added"], 1)
        self.assertLess(cosigned["bytes_uploaded"], 4096)

        host.hutch("pull", self.tagged, "-o", "image")
        self.assertEqual(host.hutch("run", "--emulate", "image"), "Hello, world!")

    def test_a_newcomer_takes_the_kernel_from_the_registry(self):
        newcomer = User(self, self.registry)
        build = ["build", CHECKOUT, "--locked", "-o", "image", "--reuse", self.tagged]
        newcomer.hutch(*build, expect=1)
        newcomer.hutch("trust", "add", self.builder.public_key())
        newcomer.hutch("trust", "require", "1")
        self.assertEqual(newcomer.hutch(*build), self.pushed["digest"])
        self.assertIn(f"kernel of {self.pushed['digest']}", newcomer.hutch("inspect", "image"))

    def test_nothing_is_uploaded_twice(self):
        self.assertEqual((self.pushed["blobs_uploaded"], self.pushed["signatures_added"]), (8, 1))
        again = self.builder.push(IMAGE, self.tagged)
        self.assertEqual((again["blobs_uploaded"], again["signatures_added"]), (0, 0))

    def test_skopeo_keeps_the_digest(self):
        copy = f"{self.registry.host}/elsewhere:1"
        certificates = self.builder.home / "certificates"
        certificates.mkdir()
        (certificates / "ca.crt").write_bytes((self.registry.folder / "ca.crt").read_bytes())
        options = [f"--{side}-creds={LOGIN}" for side in ("src", "dest")]
        options += [f"--{side}-cert-dir={certificates}" for side in ("src", "dest")]
        sides = [f"docker://{self.tagged}", f"docker://{copy}"]
        self.builder.run("skopeo", "--insecure-policy", "copy", *options, *sides)
        self.assertEqual(self.builder.hutch("pull", copy), self.pushed["digest"])

    def test_a_pull_keeps_signatures_that_only_the_folder_has(self):
        reader = User(self, self.registry)
        reader.hutch("pull", self.tagged, "-o", "counted.hutch")
        reader.hutch("sign", "counted.hutch")
        self.assertEqual(reader.signature_count(self.tagged), 2)
        reader.hutch("verify", "counted.hutch")

    def test_refusals(self):
        other = f"{self.tagged.removesuffix(':1')}@sha256:{hashlib.sha256().hexdigest()}"
        self.builder.hutch("push", IMAGE, other, expect=1)
        self.assertIn("but the image is", self.builder.errors)
        self.builder.hutch("pull", other, expect=2)
        self.assertIn("404", self.builder.errors)

        (self.builder.home / "notes").write_text("kept")
        self.builder.hutch("pull", self.tagged, "-o", "notes", expect=2)
        self.assertEqual((self.builder.home / "notes").read_text(), "kept")

        self.builder.env["DOCKER_CONFIG"] = str(self.builder.home)
        self.builder.hutch("pull", self.tagged, expect=2)
        self.assertIn("refused access", self.builder.errors)
        del self.builder.env["SSL_CERT_FILE"]
        self.builder.hutch("pull", self.tagged, expect=2)
        self.assertIn("certificate", self.builder.errors)
