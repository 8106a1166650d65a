"""The CI jobs, each with its own key, and a host that is set up as the manual says."""

import json
import os
import shutil
import unittest

import pytest
from harness import REPO
from harness.registry import LOGIN, Registry
from users import CHECKOUT, User

pytestmark = [
    pytest.mark.image("hello"),
    pytest.mark.needs("docker-registry", "openssl"),
    pytest.mark.timeout(2400),
]


class Pipeline(unittest.TestCase):
    def job(self, registry):
        runner = User(self, registry)
        shutil.copytree(CHECKOUT, runner.home / "checkout")
        runner.hutch("key", "new", "-o", "job.key")
        user, password = LOGIN.split(":")
        runner.env |= {
            "DOCKER_CONFIG": str(runner.home),
            "HUTCH_SPEC": "checkout",
            "HUTCH_SOURCES": "true",
            "HUTCH_SIGNING_KEY": (runner.home / "job.key").read_text(),
            "HUTCH_REGISTRY_USER": user,
            "HUTCH_REGISTRY_PASSWORD": password,
        }
        return runner

    def test_lint_build_cosign_boot(self):
        registry = Registry(type(self), guarded=True)
        builder, rebuilder, host = self.job(registry), self.job(registry), User(self, registry)
        rebuilder.env["XDG_CACHE_HOME"] = os.environ["AUDITOR_CACHE"]
        rebuilder.env["HUTCH_MIRROR"] = rebuilder.env["HUTCH_SECURITY_MIRROR"] = (
            "file:///nonexistent"
        )
        script = REPO / "ci/job"

        builder.run(script, "lint")
        digest = builder.run(script, "build")
        builder.env["HUTCH_REFERENCE"] = rebuilder.env["HUTCH_REFERENCE"] = f"{registry.host}/a:1"
        pinned = builder.run(script, "build")
        self.assertEqual(pinned, f"{registry.host}/a@{digest}")

        self.assertEqual(rebuilder.run(script, "cosign"), pinned)
        keys = builder.env["HUTCH_SIGNING_KEY"], rebuilder.env["HUTCH_SIGNING_KEY"]
        rebuilder.env["HUTCH_SIGNING_KEY"] = keys[0]
        rebuilder.run(script, "cosign", expect=2)
        rebuilder.env["HUTCH_SIGNING_KEY"] = keys[1]
        rebuilder.env["HUTCH_REFERENCE"] = ""
        rebuilder.run(script, "cosign", expect=2)
        rebuilder.env["HUTCH_REFERENCE"] = pinned

        for runner in (builder, rebuilder):
            host.hutch("trust", "add", runner.home / "job.pub")
        host.hutch("trust", "require", "2")
        host.hutch("pull", f"{registry.host}/a:1", "-o", "image")
        self.assertEqual(host.hutch("run", "--emulate", "image"), "Hello, world!")

        with open(rebuilder.home / "checkout/hutch.yaml", "a") as spec:
            spec.write("workdir: /tmp\n")
        rebuilder.run(script, "cosign", expect=1)
        with open(builder.home / "checkout/hutch.yaml", "a") as spec:
            spec.write("privileged: true\n")
        builder.run(script, "lint", expect=1)
        self.assertTrue(
            json.loads((builder.home / "hutch.sarif").read_text())["runs"][0]["results"]
        )

    def test_the_report_of_lint_stays_out_of_the_image(self):
        runner = self.job(Registry(type(self), guarded=True))
        with open(runner.home / "checkout/hutch.yaml", "a") as spec:
            spec.write("files: [{from: ., to: /source}]\n")
        runner.env["HUTCH_SARIF"] = "checkout/hutch.sarif"
        digest = runner.run(REPO / "ci/job", "build")
        runner.run(REPO / "ci/job", "lint")
        self.assertEqual(runner.run(REPO / "ci/job", "build"), digest)
        self.assertTrue((runner.home / "checkout/hutch.sarif").exists())
