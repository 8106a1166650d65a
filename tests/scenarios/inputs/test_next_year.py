"""A real lock on a new machine, after the mirror dropped its kernel and replaced its indexes."""

import itertools
import shutil
import tarfile
import time
from pathlib import Path

import pytest
from harness.registry import Registry
from web import Project, Server

pytestmark = [pytest.mark.image("jq"), pytest.mark.timeout(2400)]


class StoredFiles(dict):
    """A server's files, which are read only when they are asked for."""

    def get(self, route):
        found = super().get(route)
        return found.read_bytes() if isinstance(found, Path) else found


class NextYear(Project):
    def setUp(self):
        super().setUp()
        self.shared = Path(self.env["XDG_CACHE_HOME"], "hutch")
        self.image = Path("jq.hutch").resolve()
        shutil.copytree("jq.spec", self.folder, dirs_exist_ok=True)
        self.digest = self.hutch("verify", self.image).split()[1]
        self.hutch("export", self.image, "--as", "sources", "-o", "sources.tar")

        self.mirror, self.service = Server(self), Server(self)
        self.mirror.files, self.service.files = StoredFiles(), StoredFiles()
        lock = self.lock()
        for name, suite in lock["suites"].items():
            top = "debian-security" if name.endswith("-security") else "debian"
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(suite["date"] + 6 * 3600))
            release, index = (self.stored(suite[kind]["sha256"]) for kind in ("release", "index"))
            files = {f"dists/{name}/InRelease": release}
            files[f"dists/{name}/main/binary-amd64/Packages.xz"] = index
            for path in files:
                self.mirror.files[f"/{top}/{path}"] = b"a later one"
            for package in lock["packages"].values():
                if package["suite"] == name:
                    files[package["path"]] = self.stored(package["sha256"])
                    if not any(word in package["path"] for word in ("/linux/", "/jq/")):
                        self.mirror.files[f"/{top}/{package['path']}"] = files[package["path"]]
            self.service.files |= {f"/archive/{top}/{stamp}/{p}": f for p, f in files.items()}
        self.kernel = next(p for n, p in lock["packages"].items() if n.startswith("linux-source"))

    def move(self, name, has_steps=True):
        """To a machine with an empty store. The steps' results spare it a kernel's compile."""
        cache = self.folder / name
        (cache / "hutch/build").mkdir(parents=True)
        if has_steps:
            (cache / "hutch/build/steps").symlink_to(self.shared / "build/steps")
        self.env |= {
            "XDG_CACHE_HOME": str(cache),
            "HUTCH_MIRROR": f"{self.mirror.url}/debian",
            "HUTCH_SECURITY_MIRROR": f"{self.mirror.url}/debian-security",
        }

    def builds(self, *options):
        self.assertEqual(self.hutch("build", "--locked", *options).strip(), self.digest)

    def through_the_service(self, has_steps):
        def limit(client):
            if next(count) % 3 == 0:
                client.answer(429)
                return True

        count = itertools.count()
        self.service.guard = limit
        self.move("without", has_steps)
        self.refuses("mirrors drop old versions", "build", "--locked")
        self.move("with", has_steps)
        self.env["HUTCH_SNAPSHOT_MIRROR"] = self.service.url
        self.builds()

    def test_through_a_snapshot_service_that_limits_rates(self):
        self.through_the_service(has_steps=True)
        self.service.requests.clear()
        self.hutch("export", "jq.hutch", "--as", "sources", "-o", "again.tar")
        self.run_tool("cmp", "sources.tar", "again.tar")
        self.assertTrue(self.stored(self.kernel["sha256"]).exists())
        self.assertEqual([path for path, _ in self.service.requests if "/pool/" not in path], [])

    @pytest.mark.slow
    def test_the_same_with_the_kernel_compiled_from_there(self):
        self.through_the_service(has_steps=False)
        self.assertTrue(self.stored(self.kernel["sha256"]).exists())

    @pytest.mark.needs("docker-registry")
    def test_from_a_registry_alone(self):
        registry = Registry(type(self), guarded=False)
        reference = f"{registry.host}/team/jq:1"
        self.hutch("push", self.image, reference, "--sources")
        settings = registry.folder / "registry.yml"
        self.run_tool("docker-registry", "garbage-collect", "--delete-untagged", settings)
        self.move("new")
        self.builds("--sources", reference)
        self.assertTrue(self.stored(self.kernel["sha256"]).exists())
        self.assertEqual(self.mirror.requests, [])

        # A push fetches only what the registry lacks, so what left the mirror is no obstacle.
        make = self.lock()["packages"]["make"]
        next(registry.folder.rglob(f"_layers/sha256/{make['sha256']}/link")).unlink()
        self.move("third")
        self.hutch("push", self.image, reference, "--sources")
        self.assertEqual([path for path, _ in self.mirror.requests], [f"/debian/{make['path']}"])

    @pytest.mark.slow
    def test_from_a_bundle_alone(self):
        self.move("new")
        self.builds("--sources", "sources.tar", "--offline")
        with tarfile.open(self.folder / "sources.tar") as bundle:
            count = len(bundle.getnames()) - 1
        self.assertIn(f"had {count} of the {count} files", self.errors)
