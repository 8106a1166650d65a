"""`base` and `image`: registries, layouts and saved archives, with umoci as the judge of layers."""

import base64
import json
import os
import re
import ssl
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest
from web import Project, Server, link, sha256, status, tar

pytestmark = [
    pytest.mark.needs("umoci", "skopeo", "docker-registry", "openssl", "fsck.erofs"),
    pytest.mark.sanitize,
]

OCI = "application/vnd.oci.image"
LOGIN = base64.b64encode(b"me:hunter2").decode()
# For the user "me" with the password "hunter2".
HTPASSWD = "me:$2b$04$10kRv/DRANRVb5pVM.Q7feUrFZ5ryI340vQ2CWU7/J380TxQhCSL2\n"


def listing(top):
    """What a root and an unpacked image must agree on: names, kinds, content and who may run."""

    def describe(path):
        if path.is_symlink():
            return "link", os.readlink(path)
        if path.is_dir():
            return "folder"
        return path.read_bytes(), bool(path.stat().st_mode & 0o100)

    return {
        os.path.relpath(Path(folder, name), top): describe(Path(folder, name))
        for folder, folders, files in os.walk(top)
        for name in folders + files
    }


class Images(Project):
    def certificate(self):
        self.run_tool(
            *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(),
            *"-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert".split(),
        )
        return self.folder / "cert", self.folder / "key"

    def trust(self, certificate):
        """Adds it to the usual ones, which Debian's mirror may need."""
        usual = Path(self.env.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile)
        self.write("trusted", usual.read_bytes() + certificate.read_bytes())
        self.env["SSL_CERT_FILE"] = str(self.folder / "trusted")

    def log_in(self, host):
        self.write("config.json", json.dumps({"auths": {host: {"auth": LOGIN}}}))


class Layers(Images):
    def setUp(self):
        super().setUp()
        layers = [
            {
                "srv/kept": self.unique,
                "srv/hidden": "gone",
                "srv/hidden-folder/inside": "gone",
                "srv/opaque/old/deep": "gone",
                "srv/file-then-folder": "gone",
                "srv/folder-then-file/inside": "gone",
                "srv/real/lower": "lower",
                "srv/real/hidden-through-link": "gone",
                "srv/alias": link("real"),
                "srv/link-then-folder": link("/srv/real"),
                "srv/way-out": link("../../../../srv/real"),
                "srv/ελληνικά και κενά": "text",
            },
            {
                "srv/.wh.hidden": "",
                "srv/.wh.hidden-folder": "",
                "srv/.wh.never-there": "",
                "srv/opaque/-before": "new",
                "srv/opaque/.wh..wh..opq": "",
                "srv/opaque/after": "new",
                "srv/file-then-folder": None,
                "srv/file-then-folder/inside": "new",
                "srv/folder-then-file": "new",
                "srv/alias/through-link": "new",
                "srv/alias/.wh.hidden-through-link": "",
                "srv/way-out/still-inside": "new",
                "srv/link-then-folder": None,
                "srv/link-then-folder/.wh..wh..opq": "",
                "srv/hard": {"type": tarfile.LNKTYPE, "linkname": "srv/kept"},
            },
            {
                "srv/hidden": "back again",
                "srv/kept": "its hard link keeps the old text",
                "srv/setuid": {"mode": 0o4755},
                "srv/pipe": {"type": tarfile.FIFOTYPE},
            },
        ]
        self.run_tool(*"umoci init --layout layout".split())
        self.run_tool(*"umoci new --image layout:1".split())
        for layer in layers:
            self.write("layer.tar", tar(layer))
            self.run_tool(*"umoci raw add-layer --image layout:1 layer.tar".split())
        self.run_tool(
            *"umoci config --image layout:1 --config.workingdir /srv --config.env A=base".split(),
            *"--config.env B=base --config.entrypoint /usr/bin/jq --config.cmd=-n".split(),
        )
        self.run_tool(*"umoci unpack --rootless --image layout:1 unpacked".split())
        (self.folder / "unpacked/rootfs/srv/pipe").unlink()
        self.expected = listing(self.folder / "unpacked/rootfs/srv")

    def start_registry(self):
        certificate, key = self.certificate()
        self.write("htpasswd", HTPASSWD)
        settings = {
            "version": "0.1",
            "log": {"accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": str(self.folder / "registry")}},
            "auth": {"htpasswd": {"realm": "test", "path": str(self.folder / "htpasswd")}},
            "http": {
                "addr": "127.0.0.1:0",
                "tls": {"certificate": str(certificate), "key": str(key)},
            },
        }
        self.write("registry.yaml", json.dumps(settings))
        command = ["docker-registry", "serve", self.folder / "registry.yaml"]
        process = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.addCleanup(process.kill)
        for line in process.stderr:
            if found := re.search(r"listening on (127.0.0.1:\d+)", line):
                threading.Thread(target=process.stderr.read, daemon=True).start()
                return found[1]
        self.fail("the registry did not start")

    def copy(self, *arguments):
        self.run_tool("skopeo", "--insecure-policy", "copy", *arguments)

    def test_a_base_from_a_registry_is_what_umoci_unpacks(self):
        host = self.start_registry()
        options = ["--dest-tls-verify=false", "--dest-creds", "me:hunter2"]
        self.copy(*options, "oci:layout:1", f"docker://{host}/team/app:1")
        self.spec(base=f"{host}/team/app:1", command=None, env={"B": "spec"})
        self.refuses("SSL_CERT_FILE")
        self.trust(self.folder / "cert")
        self.refuses(f"docker login {host}")
        self.log_in(host)
        self.hutch("lock")
        self.forget_inputs()

        root = self.root()
        self.assertIn("dropped devices and pipes", self.errors)
        self.assertIn("/srv/setuid", self.errors)
        self.assertEqual(listing(root / "srv"), self.expected)
        self.assertEqual((root / "srv/setuid").stat().st_mode & 0o7777, 0o755)
        plan = Path(self.folder, self.run_tool("blob", "t.hutch", "plan")).read_text()
        self.assertEqual(json.loads(plan)["command"], ["/usr/bin/jq", "-n"])
        self.assertEqual(json.loads(plan)["workdir"], "/srv")
        self.assertRegex(plan, r"(?s)A\W+base.*B\W+spec")

    def test_layouts_zstd_and_saved_archives_give_the_same_files(self):
        self.copy("oci:layout:1", "docker-archive:saved.tar:example.org/app:1")
        self.copy("--dest-compress-format=zstd", "docker-archive:saved.tar", "oci:zstd:1")
        sources = ["oci:./layout", "oci:zstd:1", "docker-archive:saved.tar:example.org/app:1"]
        entries = [{"image": s, "from": "/srv", "to": f"/{n}"} for n, s in enumerate(sources)]
        self.spec(files=entries)
        self.hutch("lock")
        zstd = next(pin for pin in self.lock()["inputs"] if pin["source"] == "oci:zstd:1")
        self.assertEqual(self.stored(zstd["files"][1]["sha256"]).read_bytes()[:2], b"\x28\xb5")
        self.forget_inputs()
        root = self.root()
        for entry in entries:
            self.assertEqual(listing(root / entry["to"][1:]), self.expected, entry)

    def test_altered_local_images_are_refused(self):
        self.copy("oci:layout:1", "docker-archive:saved.tar")
        saved = (self.folder / "saved.tar").read_bytes()
        self.write("saved.tar", saved.replace(self.unique.encode(), self.unique[::-1].encode()))
        self.spec(base="docker-archive:saved.tar")
        self.refuses("has the wrong content")

        self.spec(base="oci:layout:2")
        self.refuses("no image tagged 2 for linux/amd64, only: 1")
        self.spec(base="oci:layout")
        self.hutch("lock")
        self.forget_inputs()
        self.write(f"layout/blobs/sha256/{self.lock()['inputs'][0]['files'][1]['sha256']}", "x")
        self.refuses("has the wrong content", "build")


class TokenRegistry(Images):
    """A registry like the large public ones: tokens, an index, and blobs on another host."""

    def setUp(self):
        super().setUp()
        self.registry, self.storage = Server(self), Server(self)
        self.registry.guard = self.guard
        self.log_in(self.registry.host)
        self.publish("amd64", "arm64")
        self.spec(base=f"{self.registry.host}/app:1")

    def guard(self, client):
        given = client.headers.get("Authorization")
        realm = f'Bearer realm="{self.registry.url}/token",service="test"'
        if client.route == "/token":
            is_right = given == f"Basic {LOGIN}" and "scope=repository%3Aapp%3Apull" in client.path
            client.answer(*((200, b'{"token": "granted"}') if is_right else (401,)))
        elif given != "Bearer granted":
            client.answer(401, headers={"WWW-Authenticate": realm})
        elif "/blobs/" in client.route:
            client.answer(307, headers={"Location": f"{self.storage.url}{client.route}?key=signed"})
        else:
            return False
        return True

    def put(self, server, kind, content, **more):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        server.files[f"/v2/app/{kind}/sha256:{sha256(content)}"] = content
        return {"digest": f"sha256:{sha256(content)}", "size": len(content)} | more

    def publish(self, *architectures, entries=None):
        self.manifests = {}
        for architecture in sorted(architectures, reverse=True):
            platform = {"os": "linux", "architecture": architecture}
            layer = tar(entries or {"srv/for": architecture + self.unique}, "gz")
            manifest = {
                "config": self.put(self.storage, "blobs", platform | {"author": self.unique}),
                "layers": [
                    self.put(self.storage, "blobs", layer, mediaType=f"{OCI}.layer.v1.tar+gzip")
                ],
            }
            self.manifests[architecture] = self.put(
                self.registry, "manifests", manifest, platform=platform
            )
        index = {"manifests": list(self.manifests.values())}
        self.registry.files["/v2/app/manifests/1"] = json.dumps(index).encode()

    def test_the_pin_outlasts_a_moved_tag_and_no_login_follows_a_redirect(self):
        self.hutch("lock")
        self.assertEqual(self.lock()["inputs"][0]["revision"], self.manifests["amd64"]["digest"])
        self.publish("amd64", entries={"srv/for": "moved"})
        self.forget_inputs()
        self.assertEqual((self.root() / "srv/for").read_text(), "amd64" + self.unique)
        self.assertTrue(self.storage.requests)
        self.assertEqual(self.storage.headers_sent("Authorization"), [])

    def test_another_host_cannot_ask_for_the_login(self):
        challenge = {"WWW-Authenticate": f'Bearer realm="{self.storage.url}/token"'}
        for path in self.storage.files:
            self.storage.faults[path] = [status(401, challenge)] * 9
        self.refuses("refused access")
        self.assertEqual(self.storage.headers_sent("Authorization"), [])

    def test_a_credential_helper_is_asked(self):
        answer = '{"Username": "me", "Secret": "hunter2"}'
        self.write("docker-credential-test", f"#!/bin/sh\necho '{answer}'\n")
        self.write("config.json", '{"credsStore": "test"}')
        self.refuses("docker-credential-test is not installed")
        (self.folder / "docker-credential-test").chmod(0o755)
        self.env["PATH"] += f":{self.folder}"
        self.hutch("lock")

    def test_wrong_content_and_wrong_platforms_are_refused(self):
        self.storage.files = {path: content[::-1] for path, content in self.storage.files.items()}
        self.refuses("has the wrong content")
        self.assertNotIn("key=signed", self.errors)
        self.registry.files[f"/v2/app/manifests/{self.manifests['amd64']['digest']}"] += b" "
        self.refuses(f"manifests/{self.manifests['amd64']['digest']} has the wrong content")
        self.publish("arm64")
        self.refuses("for linux/amd64, only: linux/arm64")
        self.spec(base=f"{self.registry.host}/app@{self.manifests['arm64']['digest']}")
        self.refuses("it is for linux/arm64")

    def test_a_misstated_size_is_refused(self):
        manifest = {"config": self.put(self.storage, "blobs", self.unique.encode(), size=99)}
        self.registry.files["/v2/app/manifests/1"] = json.dumps(manifest).encode()
        self.refuses("misstates the size of its configuration")

    def test_a_whiteout_cannot_name_its_parent(self):
        self.publish("amd64", entries={"srv/a": self.unique, "srv/.wh...": ""})
        self.refuses("the whiteout /srv/.wh... names no file", "build")

    def test_tls_is_never_left(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.certificate())
        secure = Server(self, context)
        self.trust(self.folder / "cert")
        self.log_in(secure.host)
        self.spec(base=f"{secure.host}/app:1")
        challenge = {"WWW-Authenticate": f'Bearer realm="{self.storage.url}/token"'}
        secure.faults["/v2/app/manifests/1"] = [status(401, challenge)]
        self.refuses("no token service that uses TLS")

        self.spec(files=[{"url": f"{secure.url}/file", "to": "/file"}])
        secure.faults["/file"] = [status(302, {"Location": f"{self.storage.url}/file"})]
        self.refuses("/file: ")
        self.assertEqual(self.storage.requests, [])
