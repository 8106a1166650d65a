"""push and pull against a real registry, behind a proxy that misbehaves or adds what it lacks."""

import functools
import hashlib
import json
import re
import shutil
import subprocess
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.registry import Registry, write_docker_config
from users import IMAGE, INDEX, Proxy, User

pytestmark = [
    pytest.mark.image("hello"),
    pytest.mark.needs("docker-registry"),
    pytest.mark.sanitize,
]

OWN_TAGS = r"sha256-\w+(\.\w{32})?$"


@functools.cache
def root():
    return subprocess.check_output(["blob", IMAGE, "root"], text=True).strip()[-64:]


def asks_for_root(exchange):
    return exchange.command == "GET" and exchange.path.endswith(f"/blobs/sha256:{root()}")


class Faults(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.registry = Registry(cls, guarded=False)

    def setUp(self):
        self.user = User(self, self.registry, is_builder=True)
        self.direct = f"{self.registry.host}/{self._testMethodName}:1"

    def through(self, meddle):
        self.proxy = Proxy(self, self.registry, meddle)
        return f"{self.proxy.host}/{self._testMethodName}:1"

    def pull_fails(self, meddle, cause):
        self.user.push(IMAGE, self.direct)
        self.user.hutch("pull", self.through(meddle), "-o", "image", expect=2)
        self.assertIn(cause, self.user.errors)
        self.assertEqual(list(self.user.home.iterdir()), [])

    def test_a_wrong_blob(self):
        def flip(exchange):
            if asks_for_root(exchange):
                status, headers, body = exchange.forward()
                return status, headers, body[:-1] + bytes([body[-1] ^ 1])

        self.pull_fails(flip, "the root")

    def test_a_connection_that_always_drops(self):
        def cut(exchange):
            if asks_for_root(exchange):
                status, headers, body = exchange.forward()
                return status, headers, body[:100]

        self.pull_fails(cut, "the root")

    def test_a_wrong_manifest(self):
        reference = self.user.push(IMAGE, self.direct)["reference"]

        def pad(exchange):
            if "/manifests/" in exchange.path:
                return 200, {}, exchange.forward()[2] + b" "

        proxied = self.through(pad).removesuffix(":1") + "@" + reference.partition("@")[2]
        self.user.hutch("pull", proxied, expect=2)
        self.assertIn("has the wrong content", self.user.errors)

    def test_retry_after_and_a_broken_upload(self):
        times = []

        def stumble(exchange):
            if exchange.command == "POST":
                times.append(time.monotonic())
                return (429, {"Retry-After": "1"}, b"") if len(times) == 1 else None
            if exchange.command == "PUT" and root() in exchange.path and "spoiled" not in faults:
                faults.append("spoiled")
                return 400, {}, b""

        faults = []
        self.user.push(IMAGE, self.through(stumble))
        self.assertGreaterEqual(times[1] - times[0], 1)
        self.assertEqual(faults, ["spoiled"])
        self.assertEqual(self.user.signature_count(self.direct), 1)

    def test_tokens_and_redirects(self):
        leaked = []
        storage = Proxy(self, self.registry, lambda e: leaked.append(e.headers["Authorization"]))

        def guard(exchange):
            given = exchange.headers.get("Authorization", "")
            needed = "pull" if exchange.command in ("GET", "HEAD") else "push"
            if exchange.path.startswith("/token?") and given.startswith("Basic "):
                token = "pull-push" if "push" in exchange.path else "pull"
                return 200, {}, json.dumps({"token": token}).encode()
            if not given.startswith("Bearer ") or needed not in given:
                realm = f'realm="http://{self.proxy.host}/token",scope="repository:r:{needed}"'
                return 401, {"WWW-Authenticate": f"Bearer {realm}"}, b""
            if exchange.command == "GET" and "/blobs/" in exchange.path:
                return 307, {"Location": f"http://{storage.host}{exchange.path}"}, b""

        reference = self.through(guard)
        write_docker_config(self.user.home, self.proxy.host)
        self.user.env["DOCKER_CONFIG"] = str(self.user.home)
        self.user.push(IMAGE, reference)
        self.assertEqual(self.user.signature_count(reference), 1)
        self.assertEqual(set(leaked), {None})

    def test_a_registry_with_the_referrers_api(self):
        entries = []

        def refer(exchange):
            if "/referrers/" in exchange.path:
                first = "?" not in exchange.path
                page = json.dumps({"manifests": [] if first else entries}).encode()
                more = {"Link": '<?page=2>; rel="next"'} if first else {}
                return 200, {"Content-Type": INDEX} | more, page
            if exchange.command == "PUT" and b'"subject"' in exchange.body[:4096]:
                manifest = json.loads(exchange.body) if "/manifests/" in exchange.path else None
                if manifest:
                    digest = "sha256:" + hashlib.sha256(exchange.body).hexdigest()
                    entries.append({"digest": digest, "artifactType": manifest["artifactType"]})
                    status, headers, body = exchange.forward()
                    return status, headers | {"OCI-Subject": manifest["subject"]["digest"]}, body

        reference = self.through(refer)
        self.user.push(IMAGE, reference)
        self.assertEqual(self.user.signature_count(reference), 1)
        self.assertEqual([line for line in self.proxy.seen if re.search(OWN_TAGS, line)], [])

    def cosign_at_once(self, meddle):
        self.user.push(IMAGE, self.direct)
        reference = self.through(meddle)
        signers = [User(self, self.registry) for _ in range(2)]
        for signer in signers:
            shutil.copytree(IMAGE, signer.home / "image")
            signer.hutch("sign", "image")
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda signer: signer.push("image", reference), signers))

    def test_two_cosigners_lose_neither(self):
        """Both write a list made before they could see each other: the worst order."""
        both, writes, lists = threading.Barrier(2), [], []

        def collide(exchange):
            is_list = len(exchange.path.partition("/manifests/sha256-")[2]) == 64
            if exchange.command == "PUT" and is_list:
                index = json.loads(exchange.body)
                writes.append(exchange.path)
                if len(writes) <= 2:
                    index["manifests"] = index["manifests"][:2]
                    exchange.body = json.dumps(index).encode()
                    exchange.headers.replace_header("Content-Length", str(len(exchange.body)))
                    both.wait(60)
                lists.append(len(index["manifests"]))

        self.cosign_at_once(collide)
        self.assertEqual(lists[-1], 3)
        self.assertEqual(self.user.signature_count(self.direct), 3)

    def test_a_signature_that_the_list_lost_is_still_pulled(self):
        def swallow(exchange):
            is_list = len(exchange.path.partition("/manifests/sha256-")[2]) == 64
            return (404, {}, b"") if is_list else None

        self.user.push(IMAGE, self.direct)
        self.assertEqual(self.user.signature_count(self.through(swallow)), 1)
