"""hutch lock against a small signed archive on loopback, whose key stands in for Debian's."""

import hashlib
import json
import lzma
import os
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from harness.registry import CERTIFICATE
from harness.tunnel import Tunnel
from web import Project, Server, cut_after, sha256, status, tar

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
SNAPSHOTS = "Acquire::Snapshots"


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
        pool = "pool/updates/main" if top == "/security" else "pool/main"
        stanzas = ""
        for name, (version, more) in packages.items():
            path, content = f"{pool}/{name}_{version}.deb", f"{name} {version}".encode()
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
        if not Path("/usr/bin/apt-get").exists():
            self.skipTest("apt is not installed")
        self.write(
            "sources.list",
            f"deb mirror+file:{self.folder}/mirrors trixie-updates main\n"
            f"deb {self.server.url}/security trixie-security main\n",
        )
        self.hutch("lock")
        self.assertEqual(self.server.requests, [])

    def diagnosis(self):
        run = subprocess.run(
            [*self.prefix, "hutch", "doctor", "--format=json"], env=self.env, capture_output=True
        )
        return next(c for c in json.loads(run.stdout)["checks"] if c["name"] == "mirror")

    def test_doctor_and_lock_agree_on_the_mirror_and_the_keyring(self):
        self.assertTrue(self.diagnosis()["fine"])
        self.publish("trixie-security", {}, signer="stranger")
        self.refuses(self.diagnosis()["finding"])
        self.assertIn("debian-archive-keyring is up to date", self.errors)
        self.env["HUTCH_MIRROR"] += "/nowhere"
        self.refuses(self.diagnosis()["remedy"])
        self.assertIn("`unset HUTCH_MIRROR`", self.errors)

    def test_a_host_whose_apt_has_no_debian_needs_no_setting(self):
        """apt's proxy is this test's server, so nothing goes to the default's real address."""
        script = Path(os.environ["REPO"], "scripts/default-mirror")
        default = subprocess.check_output(script, text=True).strip()
        if not default.startswith("http:") or not Path("/usr/bin/apt-get").exists():
            self.skipTest("apt is not installed, or no debootstrap with a mirror over HTTP")
        for path in list(self.server.files):
            self.server.files[path.replace("/security/", "/debian-security/")] = self.server.files[
                path
            ]
        self.write("sources.list", f"deb {self.server.url}/ubuntu noble-updates main\n")
        self.write(
            "apt.conf", f'Dir::Etc "{self.folder}"; Acquire::http::Proxy "{self.server.url}";\n'
        )
        self.env |= {"APT_CONFIG": str(self.folder / "apt.conf"), "no_proxy": "", "NO_PROXY": ""}
        self.env |= {"HUTCH_MIRROR": "", "HUTCH_SECURITY_MIRROR": ""}
        self.hutch("lock")
        asked = [path for path, _ in self.server.requests]
        self.assertIn(f"{default}/dists/trixie/InRelease", asked)
        self.assertIn(f"{default}-security/dists/trixie-security/InRelease", asked)
        self.assertIn(default, self.diagnosis()["finding"])


class WithApt(Archive):
    """apt reads only this folder. A stand-in hides debuerreotype, which knows the real service."""

    def setUp(self):
        if not Path("/usr/bin/apt-get").exists():
            self.skipTest("apt is not installed")
        super().setUp()
        self.install_debuerreotype("exit 1")
        self.env |= {"APT_CONFIG": str(self.folder / "apt.conf")}
        self.env["PATH"] = f"{self.folder}/bin:{self.env['PATH']}"
        self.configure()

    def install_debuerreotype(self, script):
        for name in ("debuerreotype-init", ".snapshot-url.sh"):
            self.write(f"scripts/{name}", f"#!/bin/sh\n{script}\n")
            (self.folder / "scripts" / name).chmod(0o755)
        if not (self.folder / "bin").exists():
            (self.folder / "bin").mkdir()
            (self.folder / "bin/debuerreotype-init").symlink_to("../scripts/debuerreotype-init")

    def configure(self, *lines):
        """apt 2.7 and later has addresses built in, and none of them may be left."""
        self.write("apt.conf", f'Dir::Etc "{self.folder}";\n')
        self.write("apt.conf.d/own", "\n".join([f"#clear {SNAPSHOTS};", *lines, ""]))
        for address in self.run_tool("apt-config", "dump", "--format=%v%n", SNAPSHOTS).split():
            self.assertNotRegex(address, r"://(?!127\.0\.0\.1:)")


class Reach(WithApt):
    def setUp(self):
        super().setUp()
        self.run_tool(*CERTIFICATE.split())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "ca.crt", self.folder / "tls.key")
        self.mirror = Server(self, context)
        self.mirror.files = self.server.files
        self.tunnel = Tunnel(self, self.mirror.server_address)
        self.trust = f'Acquire::https::CaInfo "{self.folder}/ca.crt";'
        self.env |= dict.fromkeys(["HUTCH_MIRROR", "HUTCH_SECURITY_MIRROR"], "")
        self.env |= dict.fromkeys(["no_proxy", "NO_PROXY", "https_proxy", "HTTPS_PROXY"], "")
        self.write(
            "sources.list",
            f"deb {self.mirror.url}/debian trixie-updates main\n"
            f"deb {self.mirror.url}/security trixie-security main\n",
        )

    def uses_the_proxy(self, *lines):
        self.configure(self.trust, *lines)
        self.tunnel.requests.clear()
        self.hutch("lock", "--update")
        return bool(self.tunnel.requests)

    def test_https_takes_the_proxy_of_http_unless_it_has_its_own(self):
        self.refuses("certificate")
        general = f'Acquire::http::Proxy "{self.tunnel.url}";'
        self.assertTrue(self.uses_the_proxy(general))
        self.assertFalse(self.uses_the_proxy(general, 'Acquire::https::Proxy "DIRECT";'))
        self.assertFalse(self.uses_the_proxy(general, 'Acquire::http::proxy::127.0.0.1 "DIRECT";'))
        self.write("detect", f"#!/bin/sh\necho {self.tunnel.url}\n")
        (self.folder / "detect").chmod(0o755)
        detect = f'Acquire::http::Proxy-Auto-Detect "{self.folder}/detect";'
        self.assertTrue(self.uses_the_proxy(detect))

    def test_logins_for_the_mirror_and_the_proxy_come_from_auth_conf(self):
        def guard(client):
            if client.headers["Authorization"] != "Basic bWU6aHVudGVyMg==":
                client.answer(401)
                return True

        self.mirror.guard = guard
        self.configure(self.trust)
        self.write("auth.conf.d/old.bak", "machine 127.0.0.1 login me password hunter2\n")
        self.write("auth.conf.d/a.conf", "machine 127.0.0.1/other login me password hunter2\n")
        self.refuses("refused access")
        self.write("auth.conf.d/b.conf", f"machine {self.mirror.host} login me password hunter2\n")
        self.write("auth.conf", f"machine {self.tunnel.url} login you password p:%41\n")
        self.assertTrue(self.uses_the_proxy(f'Acquire::http::Proxy "{self.tunnel.url}";'))
        logins = {headers["Proxy-Authorization"] for _, headers in self.tunnel.requests}
        self.assertEqual(logins, {"Basic eW91OnA6JTQx"})

    def test_logins_that_only_root_may_read_are_named(self):
        self.mirror.guard = lambda client: client.answer(401) or True
        self.configure(self.trust)
        self.write("auth.conf", "machine 127.0.0.1 login me password hunter2\n")
        (self.folder / "auth.conf").chmod(0)
        self.prefix += ["--cap-drop", "ALL"]
        self.refuses("auth.conf, which you may not read")


class Outliving(WithApt):
    """The packages are no real ones, so a build fails after it has fetched those of the root."""

    def setUp(self):
        super().setUp()
        self.publish("trixie-security", {"lib": ("1+u1", "")})
        self.hutch("lock")
        self.env |= {"XDG_CACHE_HOME": str(self.folder / "empty"), "HUTCH_SNAPSHOT_MIRROR": ""}
        self.service = Server(self)
        self.stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(NOW + DAY))

    def drop(self, *words):
        """Moves files from the mirror to the service, which copied them only after a day."""
        for path in [path for path in self.server.files if any(word in path for word in words)]:
            top, rest = path[1:].split("/", 1)
            archive = {"debian": "debian", "security": "debian-security"}[top]
            content = self.server.files.pop(path)
            self.service.files[f"/archive/{archive}/{self.stamp}/{rest}"] = content

    def tell_apt(self):
        address = f"{self.service.url}/archive/%s/@SNAPSHOTID@/"
        self.configure(
            f'Acquire::Snapshots::URI::Origin::Debian "{address % "debian"}";',
            "Acquire::Snapshots::URI::Override::Label::Debian-Security "
            f'"{address % "debian-security"}";',
        )

    def build(self):
        """Returns whether the store then has the first packages that a build needs."""
        self.hutch("build", "--locked", expect=2)
        lock = self.lock()
        wanted = lock["sets"]["init"]["needed_by"]
        return all(self.stored(lock["packages"][name]["sha256"]).exists() for name in wanted)

    def has_indexes(self):
        files = [s[kind] for s in self.lock()["suites"].values() for kind in ("release", "index")]
        return all(self.stored(file["sha256"]).exists() for file in files)

    def replace_releases(self):
        for path in [path for path in self.server.files if path.endswith("InRelease")]:
            content = self.server.files[path]
            self.service.files[f"/file/{hashlib.sha1(content).hexdigest()}"] = content
        self.drop("by-hash")
        self.publish("trixie", self.main | {"new": ("1", "")}, date=NOW + 60)
        self.publish("trixie-updates", {"newer": ("1", "")}, date=NOW + 60)
        self.publish("trixie-security", {"lib": ("1+u2", "")}, date=NOW + 60)

    def test_apt_names_the_service(self):
        self.replace_releases()
        self.drop("/pool/")
        self.tell_apt()
        self.refuses("hutch is offline", "build", "--offline")
        self.assertEqual(self.service.requests, [])
        self.assertTrue(self.build(), self.errors)
        self.assertTrue(self.has_indexes(), self.errors)

    def test_debuerreotype_names_it_unless_apt_says_no(self):
        self.drop("/pool/")
        self.assertFalse(self.build())
        self.assertIn("install debuerreotype or set HUTCH_SNAPSHOT_MIRROR", self.errors)
        time_of = '$(date -u --date "$1" +%Y%m%dT%H%M%SZ)'
        self.install_debuerreotype(f'echo "{self.service.url}/archive/$2/{time_of}"')
        self.configure('Acquire::Snapshots::URI::Origin::Debian "no";')
        self.assertFalse(self.build())
        self.assertEqual(self.service.requests, [])
        self.configure()
        self.assertTrue(self.build(), self.errors)

    def test_the_setting_comes_before_apt(self):
        self.drop("/pool/")
        self.tell_apt()
        self.env["HUTCH_SNAPSHOT_MIRROR"] = f"{self.server.url}/none"
        self.assertFalse(self.build())
        self.assertIn(f"the last fallback failed too: {self.server.url}/none/", self.errors)
        self.assertEqual(self.service.requests, [])
        self.env["HUTCH_SNAPSHOT_MIRROR"] = self.service.url
        self.assertTrue(self.build(), self.errors)

    def test_a_security_update_is_found_in_the_main_pool(self):
        self.publish("trixie-security", {name: ("1+u1", "") for name in self.main})
        self.hutch("lock", "--update")
        for path in [path for path in self.server.files if path.startswith("/security/pool/")]:
            moved = path.replace("/security/pool/updates/", "/debian/pool/")
            self.server.files[moved] = self.server.files.pop(path)
        self.assertTrue(self.build(), self.errors)

    def test_the_service_gets_patience_and_one_request_at_a_time(self):
        """Four faults in a row would be the end of a mirror."""

        def limit(client):
            if len(self.service.requests) <= len(refusals):
                client.answer(refusals[len(self.service.requests) - 1])
                return True

        refusals = [429, 503, 503, 504]
        self.drop("/pool/")
        self.tell_apt()
        self.service.guard = limit
        self.assertTrue(self.build(), self.errors)
        self.assertEqual(len({path for path, _ in self.service.requests[:5]}), 1)

    def test_a_service_that_is_out_of_reach_is_given_up(self):
        self.drop("/pool/")
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            self.env["HUTCH_SNAPSHOT_MIRROR"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
            self.assertFalse(self.build())
        first = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(NOW + DAY / 4))
        self.assertRegex(self.errors, f"last fallback failed too: .*/debian/{first}/")

    def test_what_the_service_gives_is_checked(self):
        self.drop("/pool/")
        self.tell_apt()
        self.service.files = {path: text.upper() for path, text in self.service.files.items()}
        self.assertFalse(self.build())
        for package in self.lock()["packages"].values():
            self.assertFalse(self.stored(package["sha256"]).exists())

    def test_a_build_keeps_the_indexes(self):
        self.assertTrue(self.build(), self.errors)
        self.assertTrue(self.has_indexes())

    def test_indexes_that_are_gone_stop_no_build_and_are_not_sought_each_time(self):
        self.replace_releases()
        self.assertTrue(self.build(), self.errors)
        self.assertIn("the signed indexes that the lock pins can't be had", self.errors)
        self.server.requests.clear()
        self.build()
        self.assertEqual(self.server.requests, [])
        for mark in (self.folder / "empty/hutch/debian").glob("unavailable-*"):
            os.utime(mark, (NOW - DAY, NOW - DAY))
        self.tell_apt()
        self.build()
        self.assertTrue(self.has_indexes())

    def test_a_build_from_sources_checks_the_chain_once(self):
        self.write("empty.tar", tar({"sources.json": '{"format": 1, "image": ""}'}))
        self.write("bin/gpgv", f'#!/bin/sh\necho >>{self.folder}/calls\nexec /usr/bin/gpgv "$@"\n')
        (self.folder / "bin/gpgv").chmod(0o755)
        for _ in range(2):
            self.hutch("build", "--locked", "--sources", "empty.tar", expect=2)
            self.assertNotIn("Debian", self.errors)
            self.assertEqual((self.folder / "calls").read_text(), "\n" * 3)

        text, real = (self.folder / "hutch.lock").read_text(), self.lock()["packages"]["app"]
        self.write("hutch.lock", text.replace(real["sha256"], sha256(b"forged")))
        for _ in range(2):
            self.hutch("build", "--locked", "--sources", "empty.tar", expect=1)
            self.assertIn("Debian never signed the package app", self.errors)

    def test_a_chain_that_can_not_be_checked_stops_a_build_from_sources(self):
        self.write("empty.tar", tar({"sources.json": '{"format": 1, "image": ""}'}))
        self.replace_releases()
        self.refuses("can't be checked", "build", "--locked", "--sources", "empty.tar")
        self.assertIn("its current ones do not list lib 1+u1", self.errors)
        self.refuses("can't be checked", "build", "--offline", "--sources", "empty.tar")
        self.refuses("neither a file nor a registry's", "build", "--sources", "out.d/absent.tar")
