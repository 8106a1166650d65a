"""Each proxy here behaves as one of the public registries is reported to."""

import base64
import ctypes
import fcntl
import hashlib
import itertools
import json
import os
import re
import shutil
import socket
import ssl
import struct
import tarfile
import unittest
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from harness.registry import CERTIFICATE, LOGIN, Registry, write_docker_config
from harness.tunnel import Tunnel
from users import CHECKOUT, IMAGE, INDEX, Proxy, User

pytestmark = [pytest.mark.image("hello"), pytest.mark.needs("docker-registry")]

COMMON_TYPES = {
    INDEX,
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.config.v1+json",
    "application/octet-stream",
}
LIST_TAG = re.compile(r"/manifests/sha256-(\w{64})$")
BASIC = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"


def refusal(status, code, message, detail=None, headers=None):
    error = {"code": code, "message": message, "detail": detail}
    return status, headers or {}, json.dumps({"errors": [error]}).encode()


def token(text):
    return 200, {}, json.dumps({"token": text}).encode()


def challenge(exchange, scope, scheme="http"):
    realm = f'realm="{scheme}://{exchange.headers["Host"]}/token",scope="{scope}"'
    headers = {"WWW-Authenticate": f"Bearer {realm}"}
    return refusal(401, "UNAUTHORIZED", "authentication required", headers=headers)


def scopes(exchange):
    return parse_qs(urlsplit(exchange.path).query).get("scope", [])


def puts_manifest(exchange):
    return exchange.command == "PUT" and "/manifests/" in exchange.path


def resolve_the_list_tag(exchange):
    if found := LIST_TAG.search(exchange.path):
        if exchange.command == "PUT":
            return refusal(400, "DIGEST_INVALID", "provided digest did not match")
        exchange.path = LIST_TAG.sub(f"/manifests/sha256:{found[1]}", exchange.path)


def gitlab(exchange):
    if puts_manifest(exchange):
        for name in re.findall(r'"(?:media|artifact)Type": *"(.*?)"', exchange.body.decode()):
            if name not in COMMON_TYPES:
                detail = f"unknown media type: {name}"
                return refusal(400, "MANIFEST_INVALID", "manifest invalid", detail)
    return resolve_the_list_tag(exchange)


class Behind(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.registry = Registry(cls, guarded=False)

    def setUp(self):
        self.user = User(self, self.registry, is_builder=True)
        self.direct = f"{self.registry.host}/app:1"
        self.digest = self.user.hutch("verify", IMAGE).split()[1]

    def through(self, meddle, name="app"):
        self.proxy = Proxy(self, self.registry, meddle)
        return f"{self.proxy.host}/{name}:1"

    def fetch(self, path):
        types = ", ".join(COMMON_TYPES)
        address = f"http://{self.registry.host}/v2/app/{path}"
        return json.loads(self.user.run("curl", "-sSf", "-H", f"Accept: {types}", address))

    def cosign(self, reference):
        signer = User(self, self.registry)
        self.assertEqual(signer.hutch("pull", reference, "-o", "image"), self.digest)
        signer.hutch("sign", "image")
        self.assertEqual(signer.push("image", reference)["signatures_added"], 1)

    def ships(self, reference):
        """Two keys sign, and the image comes back whole by its tag and by its digest."""
        pushed = self.user.push(IMAGE, reference)
        self.said = self.user.errors
        self.assertEqual(pushed["reference"], f"{reference.removesuffix(':1')}@{self.digest}")
        self.cosign(pushed["reference"])
        self.assertEqual(self.user.signature_count(reference), 2)
        self.assertEqual(self.user.hutch("verify", "counted.hutch").split()[1], self.digest)
        again = self.user.push(IMAGE, reference)
        self.assertEqual((again["blobs_uploaded"], again["signatures_added"]), (0, 0))


@pytest.mark.sanitize
class Registries(Behind):
    def test_ecr_public_refuses_every_head_for_a_blob_and_lets_tokens_expire(self):
        numbers, uses = itertools.count(), {}

        def ecr(exchange):
            given = exchange.headers["Authorization"]
            if exchange.path.startswith("/token"):
                return token(str(next(numbers))) if "aws" in scopes(exchange) else (400, {}, b"")
            if not given or (exchange.command == "HEAD" and "/blobs/" in exchange.path):
                return challenge(exchange, "aws")
            if "/manifests/" in exchange.path and next(uses.setdefault(given, itertools.count())):
                return refusal(400, "DENIED", "the token has expired")

        self.ships(self.through(ecr))

    def test_quay_makes_a_repository_only_for_a_first_token_that_may_push(self):
        made = []

        def quay(exchange):
            if exchange.path.startswith("/token"):
                if scopes(exchange) == ["repository:app:pull,push"]:
                    made.append(True)
                return token("good" if made else "empty")
            if exchange.headers["Authorization"] != "Bearer good":
                actions = "pull" if exchange.command in ("GET", "HEAD") else "pull,push"
                return challenge(exchange, f"repository:app:{actions}")

        reference = self.through(quay)
        self.ships(reference)
        self.proxy.seen.clear()
        self.user.hutch("pull", reference)
        self.assertEqual([line for line in self.proxy.seen if "push" in line], [])

    def test_gitlab_takes_only_common_media_types(self):
        reference = self.through(gitlab)
        self.ships(reference)
        self.assertIn("unknown media type: application/vnd.hutch.image.v1", self.said)

        # When the registry comes to accept them, later signatures must be found with the first.
        self.cosign(f"{self.registry.host}/app@{self.digest}")
        self.assertEqual(self.user.signature_count(reference), 3)

    def test_a_wrapper_can_not_pass_for_another_image(self):
        reference = self.through(gitlab)
        self.user.push(IMAGE, reference)
        other = hashlib.sha256().hexdigest()

        def swap(exchange):
            exchange.path = exchange.path.replace(f"-{other}.", f"-{self.digest[-64:]}.")

        self.user.hutch("pull", f"{self.through(swap)}@sha256:{other}", expect=2)
        self.assertIn("a wrapper of another digest", self.user.errors)

        def alter(exchange):
            if exchange.path.endswith(f"/blobs/{self.digest}"):
                return 200, {}, exchange.forward()[2] + b" "

        self.user.hutch("pull", self.through(alter), expect=2)
        self.assertIn("the wrapped manifest should be", self.user.errors)

    def test_only_signatures_are_refused(self):
        def picky(exchange):
            return gitlab(exchange) if b"hutch.signature" in exchange.body[:999] else None

        self.ships(self.through(picky))

        def with_api(exchange):
            if "/referrers/" in exchange.path:
                return 200, {"Content-Type": INDEX}, b'{"manifests": []}'
            return picky(exchange)

        self.user.hutch("push", IMAGE, self.through(with_api, "other"), expect=2)
        self.assertIn("takes hutch's images and not their signatures", self.user.errors)

    def test_the_tag_of_the_list_leads_to_the_image_itself(self):
        self.ships(self.through(resolve_the_list_tag))

    def test_each_way_of_lacking_the_referrers_api(self):
        self.user.push(IMAGE, self.direct)
        page = Proxy(self, self.registry, lambda exchange: (429, {"Retry-After": 3600}, b""))
        for answer in (
            *((status, {}, b"") for status in (400, 404, 405, 406, 501)),
            (200, {"Content-Type": "text/html"}, b"<html>"),
            (200, {"Content-Type": "application/json"}, b"{}"),
            (303, {"Location": f"http://{page.host}/packages/app%2Freferrers%2Fsha256"}, b""),
        ):
            with self.subTest(str(answer[:2])):
                reference = self.through(lambda e, a=answer: a if "/referrers/" in e.path else None)
                self.assertEqual(self.user.signature_count(reference), 1)
                shutil.rmtree(self.user.home / "counted.hutch")
        self.assertEqual(page.seen, [])

    def test_an_api_that_has_moved_is_followed_and_its_fault_is_not_taken_for_its_lack(self):
        self.user.push(IMAGE, self.direct)
        fault = refusal(429, "TOOMANYREQUESTS", "come back later", headers={"Retry-After": 3600})
        backend = Proxy(self, self.registry, lambda exchange: fault)

        def forward(exchange):
            if "/referrers/" in exchange.path:
                return 307, {"Location": f"http://{backend.host}{exchange.path}"}, b""

        self.user.hutch("pull", self.through(forward), expect=2)
        self.assertIn("come back later", self.user.errors)

    def test_the_list_repeats_each_signatures_annotations(self):
        self.ships(self.direct)
        entries = self.fetch(f"manifests/sha256-{self.digest[-64:]}")["manifests"]
        self.assertEqual(len(entries), 2)
        for entry in entries:
            manifest = self.fetch(f"manifests/{entry['digest']}")
            self.assertEqual(entry["annotations"], manifest["annotations"])
            self.assertEqual(entry["artifactType"], manifest["artifactType"])

    def test_a_limit_on_rates_with_no_retry_after(self):
        """Four refusals are all that another fault gets."""
        self.user.push(IMAGE, self.direct)
        count = itertools.count()

        def limit(exchange):
            if exchange.path.endswith("/manifests/1") and next(count) < 4:
                return 429, {}, b""

        self.assertEqual(self.user.signature_count(self.through(limit)), 1)

    def test_errors_show_the_registrys_own_reason(self):
        self.user.push(IMAGE, self.direct)
        root = self.user.run("blob", IMAGE, "root")[-64:]
        denied = refusal(403, "DENIED", "no access", "the quota\x1b[2J is used up")
        invalid = refusal(400, "MANIFEST_INVALID", "invalid", "the quota is used up")
        page = b"the quota is used up\n" * 9999

        def no_token(exchange):
            if exchange.path.startswith("/token"):
                return 401, {}, b'{"details": "the quota is used up"}'
            return challenge(exchange, "repository:app:pull")

        for name, command, meddle in (
            ("token", "pull", no_token),
            ("manifest", "pull", lambda e: denied if "/manifests/" in e.path else None),
            ("blob", "pull", lambda e: denied if root in e.path else None),
            ("page", "pull", lambda e: (403, {}, page) if root in e.path else None),
            ("head", "push", lambda e: denied if e.path != "/v2/" else None),
            ("upload", "push", lambda e: denied if e.command == "POST" else None),
            ("wrapper", "push", lambda e: invalid if puts_manifest(e) else None),
        ):
            with self.subTest(name):
                operands = [IMAGE, self.through(meddle, name)]
                operands = operands if command == "push" else [self.through(meddle)]
                self.user.hutch(command, *operands, expect=2)
                self.assertRegex(self.user.errors, "the quota.* is used up")
                self.assertNotIn("\x1b", self.user.errors)

    def test_podmans_file_of_logins_comes_before_dockers_and_does_not_hide_it(self):
        def guard(exchange):
            if exchange.headers["Authorization"] != BASIC:
                return 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""

        reference, home = self.through(guard), self.user.home
        write_docker_config(home, self.proxy.host)
        self.user.env |= {"DOCKER_CONFIG": str(home), "REGISTRY_AUTH_FILE": str(home / "auth.json")}
        (home / "auth.json").write_text('{"auths": {"example.org": {"auth": "YTpi"}}}')
        self.user.push(IMAGE, reference)
        (home / "config.json").rename(home / "auth.json")
        (home / "config.json").write_text(
            json.dumps({"auths": {self.proxy.host: {"auth": "YTpi"}}})
        )
        self.user.push(IMAGE, reference)


@pytest.mark.sanitize
@pytest.mark.needs("openssl", "umoci", "skopeo")
class DockerHub(Behind):
    """It is named as the real one is, so all of this runs in a network of its own."""

    @classmethod
    def setUpClass(cls):
        new_user, new_network, set_flags, up = 0x10000000, 0x40000000, 0x8914, 1
        uid, gid = os.getuid(), os.getgid()
        if ctypes.CDLL(None).unshare(new_network | (new_user if uid else 0)) < 0:
            raise unittest.SkipTest("can't make a network namespace")
        if uid:
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
            Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
        with socket.socket() as handle:
            fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
        super().setUpClass()

    def test_its_three_names_and_its_library(self):
        def hub(exchange):
            given = exchange.headers["Authorization"]
            if exchange.path.startswith("/token"):
                is_right = given == BASIC and scopes(exchange)[0].startswith("repository:library/")
                return token("good") if is_right else (401, {}, b"")
            if given != "Bearer good":
                return challenge(exchange, "repository:library/app:pull", "https")
            exchange.headers["X-Forwarded-Proto"] = "https"

        home = self.user.home
        self.user.run(*CERTIFICATE.replace("IP:127.0.0.1", "DNS:registry-1.docker.io").split())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(home / "ca.crt", home / "tls.key")
        proxy = Proxy(self, self.registry, hub, context)
        tunnel = Tunnel(self, proxy.server_address)
        self.user.env |= {"https_proxy": tunnel.url, "SSL_CERT_FILE": str(home / "ca.crt")}
        self.user.env |= {"DOCKER_CONFIG": str(home), "PATH": f"{home}:{os.environ['PATH']}"}

        write_docker_config(home, "https://index.docker.io/v1/")
        pushed = self.user.push(IMAGE, "docker.io/app:1")
        self.assertEqual(pushed["reference"], f"docker.io/app@{self.digest}")

        login = json.dumps(dict(zip(("Username", "Secret"), LOGIN.split(":"), strict=True)))
        helper = home / "docker-credential-test"
        helper.write_text(f"#!/bin/sh\ngrep -qx https://index.docker.io/v1/ && echo '{login}'\n")
        helper.chmod(0o755)
        (home / "config.json").write_text('{"credsStore": "test"}')
        self.assertEqual(self.user.signature_count("index.docker.io/library/app:1"), 1)
        self.assertEqual(self.user.signature_count("registry.hub.docker.com/app:1"), 1)
        self.lock_a_short_name()
        self.assertEqual({host for host, _ in tunnel.requests}, {"registry-1.docker.io:443"})

    def lock_a_short_name(self):
        project = shutil.copytree(CHECKOUT, self.user.home / "project")
        self.user.run(*"umoci init --layout project/app".split())
        self.user.run(*"umoci new --image project/app:base".split())
        copy = "skopeo --insecure-policy copy --dest-tls-verify=false oci:project/app:base"
        self.user.run(*copy.split(), f"docker://{self.registry.host}/library/app:base")
        with open(project / "hutch.yaml", "a") as spec:
            spec.write("base: app:base\n")

        self.user.hutch("lock", "project", expect=2)
        self.assertIn("app is a local image", self.user.errors)
        shutil.rmtree(project / "app")
        self.user.hutch("lock", "project")
        (pin,) = json.loads((project / "hutch.lock").read_text())["inputs"]
        self.assertEqual(pin["source"], "app:base")


class Sources(Behind):
    @pytest.mark.slow
    def test_each_is_named_by_a_manifest_and_sent_once(self):
        reference = self.through(gitlab)
        count = self.user.push(IMAGE, reference, "--sources")["source_files"]

        self.user.hutch("export", IMAGE, "--as", "sources", "-o", "sources.tar")
        with tarfile.open(self.user.home / "sources.tar") as bundle:
            pinned = {name.replace("/", ":") for name in bundle.getnames()[1:]}
        tags = [tag for tag in self.fetch("tags/list")["tags"] if ".sources-" in tag]
        parts = [self.fetch(f"manifests/{tag}")["layers"] for tag in tags]
        self.assertLessEqual(pinned, {layer["digest"] for part in parts for layer in part})
        self.assertEqual((count, max(map(len, parts))), (len(pinned), 64 + 2))

        self.proxy.seen.clear()
        self.user.push(IMAGE, reference, "--sources")
        self.assertEqual([line for line in self.proxy.seen if re.match("PUT.*sources", line)], [])

        shutil.copytree(CHECKOUT, self.user.home / "next")
        with open(self.user.home / "next/hutch.yaml", "a") as spec:
            spec.write("env: {RELEASE: next}\n")
        self.user.hutch("build", "next", "--locked", "-o", "next.hutch")
        self.proxy.seen.clear()
        self.user.push("next.hutch", reference, "--sources")
        uploads = [line.rpartition("=")[2] for line in self.proxy.seen if line.startswith("PUT")]
        self.assertIn(f"sha256:{self.user.run('blob', 'next.hutch', 'plan')[-64:]}", uploads)
        self.assertEqual(pinned.intersection(uploads), set())

    def on_a_new_machine(self, *arguments, expect):
        mirrors = dict.fromkeys(["HUTCH_MIRROR", "HUTCH_SECURITY_MIRROR"], "file:///nonexistent")
        self.user.env |= mirrors | {"XDG_CACHE_HOME": str(self.user.home / "cache")}
        self.user.hutch(*arguments, expect=expect)

    def test_a_registry_that_lacks_them_or_alters_them(self):
        self.user.push(IMAGE, self.direct)
        rebuild = ("verify", IMAGE, "--rebuild", "--sources")
        build = ("build", CHECKOUT, "--locked", "-o", "built.hutch", "--sources")
        self.on_a_new_machine(*rebuild, self.direct, expect=2)
        self.assertIn("`hutch push --sources`", self.user.errors)
        self.on_a_new_machine(*build, self.direct, expect=2)
        self.assertIn("had 0 of the", self.user.errors)

        altering = self.through(lambda e: (200, {}, b"x") if "/blobs/" in e.path else None)
        for command in (rebuild, build):
            self.on_a_new_machine(*command, altering, expect=2)
            self.assertRegex(self.user.errors, "error: the sources in .* has the wrong content")

    def test_a_build_goes_on_without_a_registry_that_refuses_unless_it_is_offline(self):
        refusing = self.through(lambda e: refusal(401, "UNAUTHORIZED", "no such repository"))
        build = ("build", CHECKOUT, "--locked", "-o", "built.hutch", "--sources", refusing)
        self.on_a_new_machine(*build, expect=2)
        self.assertRegex(self.user.errors, "(?s)warning: the sources in .*file:///nonexistent")
        self.on_a_new_machine(*build, "--offline", expect=2)
        self.assertRegex(self.user.errors, "error: the sources in .* no such repository")
