"""Java, npm and gRPC in a real guest, on a grant that has nothing but its host."""

import re
import unittest

import indexes
import island
import pytest
import servers
from runs import Run, enter_island

pytestmark = [pytest.mark.image("toolchains"), pytest.mark.slow, pytest.mark.timeout(1200)]

VENDORS_STORE = "/opt/jdk/lib/security/cacerts"


def setUpModule():
    servers.serve(443, servers.web, enter_island())
    indexes.publish_tarball()


class Toolchains(unittest.TestCase):
    def setUp(self):
        self.guest = Run("toolchains", self.id().split("_")[-1])
        self.addCleanup(self.guest.kill)

    def test_java(self):
        fetch = ("-cp", "/app", "Get", "https://web.test/")
        self.assertEqual(self.guest.command("java", *fetch), [0, "hello\nhello\n", ""])

        # keytool checks the checksum. Each store keeps what it had.
        listing = ("keytool", "-list", "-storepass", "changeit")
        counts = []
        for store in (["-cacerts"], ["-keystore", VENDORS_STORE]):
            status, output, errors = self.guest.command(*listing, *store)
            self.assertEqual(status, 0, output + errors)
            counts.append(output.count("trustedCertEntry"))
        bundle = self.guest.python("result = open('/run/hutch/ca-bundle.pem').read()")
        self.assertEqual(counts, [bundle.count("BEGIN CERTIFICATE"), 2])

    def test_npm(self):
        quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--cache=/tmp/cache")
        done = self.guest.command("npm", "install", "tool", "--registry=https://web.test", *quiet)
        self.assertEqual(done[0], 0, done)
        installed = "result = open('node_modules/tool/package.json').read()"
        self.assertIn("1.0.0", self.guest.python(installed))

    def test_grpc(self):
        outcome = self.guest.python(
            """
import grpc
with grpc.secure_channel("web.test:443", grpc.ssl_channel_credentials()) as channel:
    try: channel.unary_unary("/a.B/c")(b"", timeout=100)
    except grpc.RpcError as error: result = error.code().name"""
        )
        self.assertEqual(outcome, "UNAVAILABLE")
        advice = (
            r"(?s)hutch: denied web.test:443 .*\[other-protocol\].* sha256:\w{64} web passthrough"
        )
        island.wait_until(lambda: re.search(advice, self.guest.messages()))
