"""hutch lock against a small signed archive on loopback, whose key stands in for Debian's."""

import lzma
import os
import subprocess
import tempfile
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from web import Project, Server, cut_after, sha256, status

pytestmark = pytest.mark.needs("gpg", "gpgconf", "bwrap")

DAY = 24 * 3600
NOW = time.time()
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
BASICS = "bash coreutils dash diffutils findutils grep gzip libc-bin mawk sed tar".split()
TOOLCHAINS = {
    line
    for path in Path(os.environ["REPO"], "builder/kit/steps").glob("*.packages")
    for line in path.read_text().splitlines()
    if line and not line.startswith("#")
}
INDEX = "main/binary-amd64/Packages.xz"


def gpg(*arguments, content=None):
    command = ["gpg", "--homedir", GPG_HOME.name, "--batch", "--quiet", *arguments]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


def setUpModule():
    global GPG_HOME
    GPG_HOME = tempfile.TemporaryDirectory(dir="/tmp")  # short enough for the agent's socket
    for name in ("archive", "stranger"):
        gpg("--passphrase", "", "--quick-generate-key", f"{name}@example.org", "ed25519", "sign")
    Path("keyring.gpg").write_bytes(gpg("--export", "archive@example.org"))


def tearDownModule():
    subprocess.run(["gpgconf", "--homedir", GPG_HOME.name, "--kill", "gpg-agent"], check=True)
    GPG_HOME.cleanup()


class Archive(Project):
    def setUp(self):
        super().setUp()
        self.prefix = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/"]
        self.prefix += ["--ro-bind", Path("keyring.gpg").resolve(), os.path.realpath(KEYRING)]
        self.server = Server(self)
        self.env |= {
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "HUTCH_MIRROR": f"{self.server.url}/debian",
            "HUTCH_SECURITY_MIRROR": f"{self.server.url}/security/",
            "HUTCH_SNAPSHOT_MIRROR": "",
        }
        self.main = dict.fromkeys([*BASICS, *sorted(TOOLCHAINS), "lib", "extra"], ("1", ""))
        self.main["app"] = ("1", "Depends: lib\n")
        self.index = self.publish("trixie", self.main)
        self.publish("trixie-updates", {})
        self.publish("trixie-security", {})
        self.spec(packages=["app"])

    def publish(self, suite, packages, date=NOW, signer="archive", codename=None, index=None):
        """Returns the path of the index, by its hash."""
        top = "/security" if suite.endswith("-security") else "/debian"
        stanzas = ""
        for name, (version, more) in packages.items():
            path, content = f"pool/{name}_{version}.deb", f"{name} {version}".encode()
            self.server.files[f"{top}/{path}"] = content
            stanzas += f"Package: {name}\nVersion: {version}\nFilename: {path}\n{more}"
            stanzas += f"Size: {len(content)}\nSHA256: {sha256(content)}\n\n"
        index = index or lzma.compress(stanzas.encode())
        release = f"Codename: {codename or suite}\nDate: {formatdate(date, usegmt=True)}\n"
        release += f"Valid-Until: {formatdate(date + 7 * DAY, usegmt=True)}\n"
        release += f"SHA256:\n {sha256(index)} {len(index)} {INDEX}\n"
        self.server.files[f"{top}/dists/{suite}/InRelease"] = gpg(
            "--local-user", f"{signer}@example.org", "--clearsign", content=release.encode()
        )
        path = f"{top}/dists/{suite}/main/binary-amd64/by-hash/SHA256/{sha256(index)}"
        self.server.files[path] = index
        return path

    def version(self, name):
        return self.lock()["packages"][name]["version"]

    def index_is_stored(self):
        return self.stored(self.index.rsplit("/", 1)[1]).exists()


class Pins(Archive):
    def test_pins_stay_until_an_update_which_reports_them(self):
        self.hutch("lock")
        self.assertEqual(self.lock()["sets"]["root"]["needed_by"], {"app": None, "lib": "app"})
        self.assertNotIn("127.0.0.1", (self.folder / "hutch.lock").read_text())

        self.publish("trixie-security", {"lib": ("1+u1", "")}, date=NOW + 60)
        self.server.requests.clear()
        self.assertEqual(self.hutch("lock"), "")
        self.spec(packages=["app", "extra"])
        self.refuses("has extra, which the lock does not pin", "build", "--locked")
        self.assertEqual(self.hutch("lock"), "added   package extra 1\n")
        self.assertEqual((self.version("lib"), self.server.requests), ("1", []))

        update = self.hutch("lock", "--update")
        self.assertEqual(update, "changed package lib 1 -> 1+u1 (security)\n")
        self.spec(packages=["app"])
        self.assertIn('"before": "1", "after": null', self.hutch("lock", "--format", "json"))

    def test_an_update_never_goes_back_in_time(self):
        self.publish("trixie-security", {"lib": ("1+u1", "")})
        self.hutch("lock")
        self.publish("trixie-security", {}, date=NOW - 2 * DAY)
        self.refuses("is older than the lock's", "lock", "--update")
        self.assertEqual(self.version("lib"), "1+u1")

    def test_a_broken_lock_is_replaced_only_by_an_update(self):
        self.write("hutch.lock", '{"format": 1,')
        self.refuses("hutch.lock: ")
        self.assertEqual((self.folder / "hutch.lock").read_text(), '{"format": 1,')
        self.hutch("lock", "--update")
        self.assertEqual(self.version("app"), "1")

    def test_damage_in_the_cache_is_noticed_and_repaired(self):
        self.hutch("lock")
        for table in (self.folder / "cache/hutch/debian").glob("table-*"):
            table.write_bytes(table.read_bytes().replace(b"app\t1", b"app\t7"))
        self.stored(self.index.rsplit("/", 1)[1]).write_bytes(b"rot")
        self.refuses("was damaged, and has been removed", "lock", "--update")
        self.assertEqual(self.hutch("lock", "--update"), "")

    def test_several_at_once_share_a_store(self):
        processes = [self.start("lock") for _ in range(4)]
        for process in processes:
            self.assertEqual((process.communicate()[0], process.returncode), ("", 0))
        self.assertEqual(list((self.folder / "cache/hutch/store/partial").iterdir()), [])
        for path in self.stored("").iterdir():
            self.assertEqual(sha256(path.read_bytes()), path.name)


class Signatures(Archive):
    def test_a_release_must_be_signed_by_the_key_for_this_suite_and_in_date(self):
        for cause, how in {
            "no key in force": {"signer": "stranger"},
            'signed for "trixie-updates"': {"codename": "trixie-updates"},
            "it expired on": {"date": NOW - 8 * DAY},
        }.items():
            self.publish("trixie-security", {}, **how)
            self.refuses(cause)
        self.assertFalse((self.folder / "hutch.lock").exists())

    def test_only_signed_text_counts(self):
        path = "/debian/dists/trixie/InRelease"
        signed = self.server.files[path]
        for cause, content in {
            "changed after it was signed": signed.replace(b"Date:", b"Label: x\nDate:"),
            "not one whole signed message": b"<html>Please log in</html>",
            "one whole signed message": signed + signed,
        }.items():
            self.server.files[path] = content
            self.refuses(cause)
        self.server.files[path] = b"Codename: sid\n\n" + signed
        self.hutch("lock")

    def test_an_altered_index_never_enters_the_store(self):
        whole = self.server.files[self.index]
        for cause, content in {"wrong content": whole[::-1], "larger than": whole * 9}.items():
            self.server.files[self.index] = content
            self.refuses(cause)
            self.assertFalse(self.index_is_stored())

    def test_a_signed_but_broken_index_is_named(self):
        for cause, index in {
            "can't be decompressed": self.server.files[self.index][:-30],
            "lacks its Package or Version": lzma.compress(b"Package: app\n"),
            "malformed name, version, Filename": lzma.compress(b"Package: app\nVersion: 1\n"),
        }.items():
            self.publish("trixie", {}, index=index)
            self.refuses(cause)
            self.assertIn("the index of trixie", self.errors)

    def test_an_altered_package_never_enters_the_store(self):
        self.hutch("lock")
        for path in [path for path in self.server.files if "/pool/" in path]:
            self.server.files[path] = self.server.files[path].upper()
        self.refuses("has the wrong content", "build")
        for package in self.lock()["packages"].values():
            self.assertFalse(self.stored(package["sha256"]).exists())


class Transfers(Archive):
    def test_passing_faults_are_retried(self):
        self.server.faults["/debian/dists/trixie/InRelease"] = [status(503), cut_after(9)]
        self.server.faults[self.index] = [status(429, {"Retry-After": 1}), status(502)]
        started = time.monotonic()
        self.hutch("lock")
        self.assertGreaterEqual(time.monotonic() - started, 1)

    def test_retries_end(self):
        self.server.faults[self.index] = [status(503)] * 99
        self.refuses("answered HTTP 503")
        self.assertEqual(len(self.server.faults[self.index]), 95)

    def test_a_cut_download_goes_on_where_it_was(self):
        self.server.faults[self.index] = [cut_after(100)]
        self.hutch("lock")
        self.assertEqual(self.server.headers_sent("Range"), ["bytes=100-"])

    def test_the_next_run_goes_on_too_and_survives_a_bad_beginning(self):
        self.server.faults[self.index] = [cut_after(100), status(403)]
        self.refuses("refused access")
        partial = self.folder / "cache/hutch/store/partial" / self.index.rsplit("/", 1)[1]
        self.assertEqual(partial.stat().st_size, 100)
        partial.write_bytes(b"x" * 70)
        self.hutch("lock")
        self.assertEqual(self.server.headers_sent("Range")[-1], "bytes=70-")
        self.assertTrue(self.index_is_stored())

    def test_a_server_without_ranges_starts_over(self):
        whole = self.server.files[self.index]
        self.server.faults[self.index] = [cut_after(100), lambda client: client.answer(200, whole)]
        self.hutch("lock")

    def test_downloads_run_side_by_side(self):
        both = threading.Barrier(2, timeout=60)
        other = self.publish("trixie-security", {"lib": ("2", "")})
        for path in (self.index, other):
            self.server.faults[path] = [lambda client: (both.wait(), client.serve())]
        self.hutch("lock")
        self.assertFalse(both.broken)

    def test_a_mirror_without_hashed_names_will_do(self):
        self.server.files[f"/debian/dists/trixie/{INDEX}"] = self.server.files.pop(self.index)
        self.hutch("lock")

    def test_the_proxy_is_used(self):
        proxy = Server(self)
        proxy.files = self.server.files
        self.env |= {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        self.hutch("lock")
        self.assertEqual(self.server.requests, [])
        self.assertEqual(proxy.requests[0][0], f"{self.server.url}/debian/dists/trixie/InRelease")

    def test_a_mirrors_password_is_sent_and_not_shown(self):
        self.env["HUTCH_MIRROR"] = f"http://me:hunter2@{self.server.host}/nowhere"
        self.refuses(f"{self.server.url}/nowhere/dists/trixie/InRelease does not exist")
        self.assertNotIn("hunter2", self.errors)
        self.assertEqual(self.server.headers_sent("Authorization"), ["Basic bWU6aHVudGVyMg=="])

    def test_what_left_the_mirror_comes_from_the_snapshot_archive(self):
        self.hutch("lock")
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(NOW + DAY))
        for path in [path for path in self.server.files if path.startswith("/debian/pool/")]:
            moved = path.replace("/debian/", f"/snapshot/archive/debian/{stamp}/")
            self.server.files[moved] = self.server.files.pop(path)
        self.refuses("hutch is offline", "build", "--offline")
        self.refuses("set HUTCH_SNAPSHOT_MIRROR", "build")
        self.env["HUTCH_SNAPSHOT_MIRROR"] = f"{self.server.url}/snapshot"
        self.hutch("build", expect=2)  # the packages arrive, and turn out not to be real ones
        digests = [package["sha256"] for package in self.lock()["packages"].values()]
        self.assertTrue(any(self.stored(digest).exists() for digest in digests), self.errors)

    def test_a_full_disk_leaves_the_store_whole(self):
        (self.folder / "cache").mkdir()
        self.prefix += ["--size", str(64 * 1024), "--tmpfs", self.folder / "cache"]
        self.publish("trixie", {}, index=os.urandom(256 * 1024))
        self.refuses("No space left on device")
        self.assertFalse((self.folder / "hutch.lock").exists())

    def test_without_a_setting_apts_mirror_and_proxy_are_used(self):
        proxy = Server(self)
        proxy.files = self.server.files
        self.write("mirrors", f"# nearest first\n{self.server.url}/debian\tpriority:1\n")
        self.write(
            "apt.conf",
            f'Dir::Etc "{self.folder}"; Acquire::http::Proxy "{proxy.url}";\n',
        )
        self.env |= {"APT_CONFIG": str(self.folder / "apt.conf"), "no_proxy": "", "NO_PROXY": ""}
        self.env |= {"HUTCH_MIRROR": "", "HUTCH_SECURITY_MIRROR": ""}
        self.refuses("HUTCH_MIRROR is not set")
        if not Path("/usr/bin/apt-get").exists():
            self.skipTest("apt is not installed")
        self.write(
            "sources.list",
            f"deb mirror+file:{self.folder}/mirrors trixie-updates main\n"
            f"deb {self.server.url}/security trixie-security main\n",
        )
        self.hutch("lock")
        self.assertEqual(self.server.requests, [])
