"""What the inventory says of a base's packages, and what Trivy and grype find in an image."""

import json
from urllib.parse import unquote

import pytest
from advisories import Grype, Trivy
from web import Project, link, sha256, tar

DPKG = "var/lib/dpkg"
DEBIAN_12 = {
    "usr/lib/os-release": 'PRETTY_NAME="Debian"\nVERSION_ID="12"\nID=debian\n',
    "etc/os-release": link("../usr/lib/os-release"),
    f"{DPKG}/status": (
        "Package: libold1\nStatus: install ok installed\nArchitecture: amd64\n"
        "Source: old (1:2.0-3)\nVersion: 9.0-3+b1\nDescription: a library\n more\n\n"
        "Package: purged\nStatus: deinstall ok config-files\nVersion: 1\n\n"
        "Package: cut\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n"
    ),
    f"{DPKG}/info/libold1:amd64.list": "/.\n/opt\n/opt/libold\n/opt/cut/shared\n",
    f"{DPKG}/info/cut.list": "/.\n/opt\n/opt/cut/own\n",
    f"{DPKG}/status.d/lean": "Package: lean\nArchitecture: all\nVersion: 5-1\n",
    f"{DPKG}/status.d/lean.md5sums": "00  opt/lean\n",
    f"{DPKG}/status.d/bare": "Package: bare\nArchitecture: all\nVersion: 5-1\n",
    f"{DPKG}/status.d/bare.md5sums": "00  opt/cut/bare\n",
} | dict.fromkeys(["opt/libold", "opt/lean", "opt/cut/own", "opt/cut/shared", "opt/cut/bare"], "")
ALPINE = {
    "etc/os-release": "ID=alpine\nVERSION_ID=3.20.3\n",
    "lib/apk/db/installed": (
        "C:Q1x=\nP:libtls3\nV:3.3.1-r0\nA:x86_64\nL:ISC\no:tls\nF:opt\nR:libtls\n\n"
        "P:cut\nV:1-r0\nA:x86_64\nF:opt/cut\nR:own\n\n"
    ),
    "opt/libtls": "",
    "opt/cut/own": "",
}


class Images(Project):
    def use_base(self, files, **fields):
        def blob(kind, content):
            self.write(f"base/blobs/sha256/{sha256(content)}", content)
            media_type = f"application/vnd.oci.image.{kind}"
            return {
                "mediaType": media_type,
                "digest": f"sha256:{sha256(content)}",
                "size": len(content),
            }

        layer = blob("layer.v1.tar", tar(files))
        platform = {"architecture": "amd64", "os": "linux"}
        settings = platform | {"rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}
        manifest = {
            "config": blob("config.v1+json", json.dumps(settings).encode()),
            "layers": [layer],
        }
        entry = blob("manifest.v1+json", json.dumps(manifest | {"schemaVersion": 2}).encode())
        self.write("base/index.json", json.dumps({"schemaVersion": 2, "manifests": [entry]}))
        self.write("base/oci-layout", '{"imageLayoutVersion": "1.0.0"}')
        self.spec(base="oci:base", **fields)

    def document(self, *options):
        text = self.hutch("inspect", "t.hutch", "--format", *options)
        self.write("document.json", text)
        return self.folder / "document.json"

    def base_purls(self, *options):
        components = json.loads(self.document(*options).read_text())["components"]
        kind = {"name": "hutch:kind", "value": "base-package"}
        return sorted(each["purl"] for each in components if kind in each.get("properties", []))


@pytest.mark.sanitize
class Inventory(Images):
    def test_what_is_left_of_a_bases_packages_is_listed_even_without_dpkgs_records(self):
        self.use_base(DEBIAN_12, remove=["/opt/cut", f"/{DPKG}"])
        self.hutch("build")
        expected = [
            "pkg:deb/debian/lean@5-1?arch=all&distro=debian-12",
            "pkg:deb/debian/libold1@9.0-3%2Bb1?arch=amd64&distro=debian-12&upstream=old%401:2.0-3",
        ]
        self.assertEqual(self.base_purls("cyclonedx"), expected)
        self.assertIn("Trivy sees only the packages of debian-12", self.errors)
        self.assertEqual(self.base_purls("sbom", "--distro", "debian-12"), expected)
        self.assertEqual(self.base_purls("sbom", "--distro", "debian-13"), [])
        self.refuses("one with --distro debian-12", "inspect", "t.hutch", "--format", "sbom")

    def test_a_base_of_the_locks_own_release_needs_one_document(self):
        self.use_base(DEBIAN_12 | {"usr/lib/os-release": "ID=debian\nVERSION_ID=13\n"})
        self.hutch("build")
        self.assertEqual(len(self.base_purls("sbom")), 4)
        self.assertEqual((len(self.base_purls("cyclonedx")), self.errors), (4, ""))
        self.refuses("only of debian-13", "inspect", "t.hutch", "--format=sbom", "--distro=alpine")

    def test_no_document_passes_for_whole_when_a_scanner_could_not_see_the_base(self):
        fedora = {"etc/os-release": "ID=fedora\nVERSION_ID=42\n", "var/lib/rpm/rpmdb.sqlite": ""}
        for files, label, cause in [
            (fedora, "fedora-42", "can't list the base's RPM packages"),
            (ALPINE | {"etc/os-release": "ID=alpine\n"}, "alpine", "no os-release names"),
        ]:
            self.use_base(files)
            self.hutch("lock", "--update")
            self.hutch("build")
            self.refuses(cause, "inspect", "t.hutch", "--format=sbom")
            self.refuses(cause, "inspect", "t.hutch", "--format=sbom", f"--distro={label}")
            self.assertEqual(self.base_purls("sbom", "--distro", "debian-13"), [])

    def test_records_that_cannot_be_read_stop_the_build(self):
        for path, text, cause in [
            (f"{DPKG}/status", "Package: a\n", "a has no version"),
            ("lib/apk/db/installed", "P:a\nnonsense\n", '"nonsense" is not a field'),
        ]:
            self.use_base({path: text})
            self.hutch("lock", "--update")
            self.refuses(f"the base's /{path}: {cause}", "build")

    def test_the_serial_number_follows_from_the_content(self):
        numbers = []
        for name in ("t", "other", "t"):
            self.spec(name=name)
            self.hutch("build", "-o", "t.hutch")
            for form in ("cyclonedx", "sbom"):
                numbers.append(json.loads(self.document(form).read_text())["serialNumber"])
        self.assertEqual((len(set(numbers)), numbers[:2]), (4, numbers[4:]))
        self.assertRegex(numbers[0], r"^urn:uuid:\w{8}-\w{4}-8\w{3}-[89ab]\w{3}-\w{12}$")


@pytest.mark.needs("trivy", "grype")
class Scanners(Images):
    def scanners(self, *more):
        """Each source package of the lock, toolchains too, gets an advisory that is not fixed, one
        that the next version fixes, and one that the locked version has fixed."""
        advisories, self.shipped = set(more), set()
        lock = self.lock()
        for name, package in lock["packages"].items():
            source, version = package["source"], package["source_version"]
            fixes = {"OPEN": None, "NEXT": f"{version}+z", "PAST": version}
            advisories |= {(f"{k}-{source}", "debian", "13", source, v) for k, v in fixes.items()}
            if name in lock["sets"]["root"]["needed_by"] or name.startswith("linux-source-"):
                purl = f"pkg:deb/debian/{name}@{package['version']}"
                self.shipped |= {(f"OPEN-{source}", purl), (f"NEXT-{source}", purl)}
        return [kind(self.folder, sorted(advisories, key=str)) for kind in (Trivy, Grype)]

    def finds(self, scanner, expected, *options):
        found = {(name, unquote(purl)) for name, purl in scanner.scan(self.document(*options))}
        self.assertEqual(found, expected, type(scanner).__name__)

    def test_every_shipped_package_is_found_by_its_source_and_no_other(self):
        self.spec(packages=["jq", "zlib1g", "libcap2"])
        self.hutch("build")
        for scanner in self.scanners():
            self.finds(scanner, self.shipped, "cyclonedx")
            self.finds(scanner, self.shipped, "sbom")
        self.assertLess({"OPEN-glibc", "OPEN-linux", "NEXT-zlib"}, set(dict(self.shipped)))

    def test_a_released_image_has_a_truthful_sbom_too(self):
        self.use_base(DEBIAN_12)
        self.run_tool("lock-of-format-1")
        self.hutch("build")
        old = [
            ("NEXT-old", "debian", "12", "old", "1:2.0-4"),
            ("PAST-old", "debian", "12", "old", "1:2.0-3"),
        ]
        for scanner in self.scanners(*old):
            self.finds(scanner, self.shipped, "sbom", "--distro", "debian-13")
            found = {("NEXT-old", "pkg:deb/debian/libold1@9.0-3+b1")}
            self.finds(scanner, found, "sbom", "--distro", "debian-12")
            self.assertIn("OPEN-erofs-utils", dict(scanner.scan(self.document("cyclonedx"))))
            self.assertIn("scanners misread an inventory of format 1", self.errors)

    def test_each_package_is_looked_up_under_its_own_distribution(self):
        self.use_base(ALPINE, remove=["/opt/cut"])
        self.hutch("build")
        alpine = [(f"NEXT-{name}", "alpine", "3.20", name, "9-r0") for name in ("tls", "cut", "jq")]
        found = {("NEXT-tls", "pkg:apk/alpine/libtls3@3.3.1-r0")}
        trivy, grype = self.scanners(*alpine)
        for scanner in (trivy, grype):
            self.finds(scanner, found, "sbom", "--distro", "alpine-3.20.3")
            self.finds(scanner, self.shipped, "sbom", "--distro", "debian-13")
        self.finds(trivy, found, "cyclonedx")
        self.finds(grype, found | self.shipped, "cyclonedx")
