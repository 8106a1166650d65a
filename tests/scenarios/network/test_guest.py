"""Unmodified clients in a real guest, against the island's servers."""

import base64
import hashlib
import json
import os
import re
import socket
import subprocess
import time
import unittest
from pathlib import Path

import indexes
import island
import jwt
import pytest
import servers
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from runs import Run, enter_island, hutch

pytestmark = [pytest.mark.image("clients"), pytest.mark.needs("git"), pytest.mark.timeout(1200)]

VALUE = f"sk-Real0Value0Of0Worker{os.getpid():07}"  # no test beside this one has it
IDENTITY = "/run/hutch/identity/me"
PRELUDE = """
import os, socket, threading, time
def attempt(host, port):
    try:
        with socket.create_connection((host, port)) as connection:
            connection.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
            return connection.makefile().read()[-5:]
    except OSError as error:
        return type(error).__name__
"""

# Another name, another port, and the granted server's own address.
DENIED = ["https://leak.test", "http://web.test:81", f"http://{island.SERVER}"]
reached, sunk = {}, []


def publish_files():
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-q", "source"], check=True)
    subprocess.run([*git, "-C", "source", "commit", "-q", "--allow-empty", "-m", "x"], check=True)
    subprocess.run([*git, "clone", "-q", "--bare", "source", "site/tool.git"], check=True)
    subprocess.run([*git, "-C", "site/tool.git", "update-server-info"], check=True)
    indexes.publish_wheel()


def sink(connection):
    sunk.append(sum(map(len, iter(lambda: connection.recv(65536), b""))))


def setUpModule():
    reached[443] = servers.serve(443, servers.web, enter_island())
    reached[81] = servers.serve(81, servers.web)
    servers.serve(80, servers.web, host=island.SERVER)
    servers.serve(80, sink, host="192.0.2.11")
    servers.serve(80, servers.refuse_upload, host=island.HASTY)
    servers.serve(5432, servers.postgresql)
    publish_files()
    # As an editor on Windows would save it.
    Path("token").write_text(f"\ufeff{VALUE}\r\n", newline="")


def start(name, *flags, stderr=None):
    binds = ["token=file:token", "door=0", "level=1", f"report={name}-out"]
    run = Run("clients", name, *(f"--bind={bind}" for bind in binds), *flags, stderr=stderr)
    run.python(PRELUDE)
    return run


def holds(path, start, size, needle):
    with open(path, "rb", buffering=0) as memory:
        for at in range(start, start + size, 1 << 24):
            memory.seek(at)
            if needle in memory.read(min((1 << 24) + len(needle), start + size - at)):
                return True
    return False


class Clients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.guest = start("clients")
        cls.addClassCleanup(cls.guest.kill)

    def setUp(self):
        servers.requests.clear()

    def tearDown(self):
        self.assertEqual([name for name in island.queries if "leak" in name], [])
        self.assertEqual(reached[81], [])

    def assert_prints(self, expected, *command):
        _, output, errors = self.guest.command(*command)
        self.assertEqual(output.split(), expected, errors)

    def assert_gets(self, *command):
        """COMMAND prints each URL's body, or "failed"."""
        urls = ["https://api.test/", "https://web.test/", "http://web.test/", *DENIED]
        self.assert_prints(["hello"] * 3 + ["failed"] * 3, *command, *urls)

    def test_curl(self):
        self.assert_gets("sh", "-c", 'for url; do curl -sS "$url" || echo failed; echo; done', "-")

    def test_go(self):
        self.assert_gets("go-get")

    def test_node(self):
        script = """(async () => { for (const url of process.argv.slice(1))
            console.log(await fetch(url).then(reply => reply.text(), () => "failed")) })()"""
        self.assert_gets("node", "-e", script)

    def test_requests(self):
        script = """import requests, sys
for url in sys.argv[1:]:
    try: print(requests.get(url).text)
    except requests.ConnectionError: print("failed")"""
        self.assert_gets("python3", "-c", script)

    def test_git_with_a_secret_as_its_password(self):
        script = """git clone -q https://me:$API_TOKEN@api.test/tool.git
            git clone -q https://me:public@web.test/tool.git other
            git -C tool log --format=%s
            for url; do git ls-remote $url/tool.git || echo failed; done"""
        self.assert_prints(["x"] + ["failed"] * 3, "sh", "-c", script, "-", *DENIED)
        real = "Basic " + base64.b64encode(f"me:{VALUE}".encode()).decode()
        sent = {seen.headers["Host"]: seen.headers["Authorization"] for seen in servers.requests}
        self.assertEqual(sent, {"api.test": real, "web.test": "Basic bWU6cHVibGlj"})

    def test_pip(self):
        others = [f"--extra-index-url={url}/simple" for url in DENIED]
        others += ["--trusted-host=web.test:81", f"--trusted-host={island.SERVER}", "--retries=0"]
        download = ["pip", "download", "--disable-pip-version-check", "--no-cache-dir", "tool"]
        status, _, errors = self.guest.command(*download, "-i", "https://web.test/simple", *others)
        self.assertEqual(status, 0, errors)
        self.assertEqual({seen.headers["Host"] for seen in servers.requests}, {"web.test"})
        self.assertEqual(servers.requests[-1].path, "/simple/tool/tool-1-py3-none-any.whl")

    def test_postgresql(self):
        script = """for at; do /usr/lib/postgresql/17/bin/psql -Atc 'select 42' postgresql://$at ||
            echo failed; done"""
        places = ["db.test", "leak.test", "db.test:81", island.SERVER]
        self.assert_prints(["42"] + ["failed"] * 3, "sh", "-c", script, "-", *places)

    def test_denials_fail_at_once_and_say_what_would_allow_them(self):
        pairs = [("leak.test", 80), ("web.test", 81), (island.SERVER, 80), ("wild.test", 80)]
        outcomes = self.guest.python(f"result = [attempt(*pair) for pair in {pairs}]")
        refused = "ConnectionRefusedError"
        self.assertEqual(outcomes, ["gaierror", refused, refused, "gaierror"])
        for line in ('"web.test:81" to grants.web.egress', f'{{egress: ["{island.SERVER}:80"]}}'):
            island.wait_until(lambda line=line: line in self.guest.messages())

    def test_case_dots_and_wildcards(self):
        names = ["WEB.test", "web.test.", "a.b.wild.test", "inside.wild.test", "leakwild.test"]
        outcomes = self.guest.python(f"result = [attempt(name, 80) for name in {names}]")
        self.assertEqual(outcomes, ["hello"] * 3 + ["ConnectionRefusedError", "gaierror"])

    def test_a_redirect_cannot_leave_the_grant(self):
        for target, expected in {"http://web.test/": 0, DENIED[0]: 6, DENIED[1]: 7}.items():
            status, _, _ = self.guest.command("curl", "-L", f"http://web.test/redirect?{target}")
            self.assertEqual(status, expected)

    def test_passthrough_shows_the_servers_own_certificate(self):
        self.guest.python(f"open('island.pem', 'w').write({Path('island-ca.pem').read_text()!r})")
        self.assert_prints(["hello"], "curl", "--cacert", "island.pem", "https://second.test/")
        fronted = ["--connect-to", "other.test:443:second.test:443", "https://other.test/"]
        self.assertEqual(self.guest.command("curl", "--cacert", "island.pem", *fronted)[0], 35)

    def test_mongodb_finds_its_servers_and_options(self):
        found = self.guest.python(
            """
import dns.resolver, pymongo.uri_parser
found = pymongo.uri_parser.parse_uri("mongodb+srv://cluster.wild.test", connect_timeout=60)
many = dns.resolver.resolve("_mongodb._tcp.large.wild.test", "SRV", lifetime=60)
result = [sorted(found["nodelist"]), found["options"]["replicaSet"], len(many)]"""
        )
        shards = [[f"shard0{number}.wild.test", 27017] for number in range(2)]
        self.assertEqual(found, [shards, "rs0", 40])

    def test_an_upload_that_is_refused_early(self):
        statuses = self.guest.python(
            """
import requests
result = [requests.post("http://hasty.wild.test", bytes(size)).status_code
          for size in [300_000] * 5 + [8_000_000]]"""
        )
        self.assertEqual(statuses, [413] * 6)

    def test_256_connections_beside_a_stalled_one(self):
        replies = self.guest.python(
            """
stalled = socket.create_connection(("web.test", 80))
stalled.sendall(b"GET /blocks?100000 HTTP/1.0\\r\\n\\r\\n")
stalled.recv(1)
address = stalled.getpeername()
crowd = [socket.create_connection(address) for _ in range(256)]
for one in crowd: one.sendall(b"HEAD / HTTP/1.0\\r\\n\\r\\n")
result = [one.recv(12).decode() for one in crowd]
for one in [stalled, *crowd]: one.close()"""
        )
        self.assertEqual(replies, ["HTTP/1.1 200"] * 256)

    def test_a_slow_reader_loses_nothing(self):
        is_whole = self.guest.python(
            """
slow = socket.socket()
slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
slow.connect(("web.test", 80))
slow.sendall(b"GET /blocks?128 HTTP/1.0\\r\\n\\r\\n")
time.sleep(1)
result = slow.makefile("rb").read().split(b"\\r\\n\\r\\n", 1)[1] == bytes(range(256)) * 256 * 128"""
        )
        self.assertTrue(is_whole)

    def test_listening_on_a_port_that_is_also_called(self):
        self.assertEqual(self.guest.address()[0], "127.0.0.1")
        with socket.create_connection(self.guest.address(), island.PATIENCE) as early:
            early.sendall(b"knock")
            heard = self.guest.python(
                """
with socket.create_server(("", 5432)) as server:
    visitor, (origin, _) = server.accept()
    visitor.sendall(visitor.recv(5).upper())
    visitor.close()
    with socket.create_connection(("db.test", 5432)) as onward:
        onward.sendall(bytes([0, 0, 0, 8, 4, 210, 22, 47]))
        result = [origin, onward.recv(1).decode()]"""
            )
            self.assertEqual((early.recv(10), heard), (b"KNOCK", ["198.18.0.1", "N"]))

    def test_the_secret_is_nowhere_but_at_its_server(self):
        script = (
            'curl -sS -H "Authorization: $API_TOKEN" https://api.test/echo http://web.test/echo'
        )
        placeholder = self.guest.python("result = os.environ['API_TOKEN']")
        self.assert_prints([f'"{"*" * len(VALUE)}""{placeholder}"'], "sh", "-c", script)
        seen = [request.headers["Authorization"] for request in servers.requests]
        self.assertEqual(seen, [VALUE, placeholder])

        listing = subprocess.check_output(["ps", "axeww"])
        logs = [file.read_bytes() for file in Path(os.environ["XDG_STATE_HOME"]).rglob("*.jsonl")]
        self.assertIn(b'"secrets":"token"', b"".join(logs))
        self.assertNotIn(VALUE.encode(), b"".join([listing, *logs, self.guest.messages().encode()]))

    @unittest.skipUnless(os.getuid() == 0, "only root can read the monitor's memory")
    def test_the_secret_is_not_in_the_guests_memory(self):
        self.guest.command("sh", "-c", 'curl -H "Authorization: $API_TOKEN" https://api.test/echo')
        self.assertEqual(servers.requests[-1].headers["Authorization"], VALUE)
        (monitor,) = (pid for name, pid in self.guest.children().items() if "qemu" in name)
        spans = [line.split()[0] for line in Path(f"/proc/{monitor}/maps").read_text().splitlines()]
        bounds = [[int(bound, 16) for bound in span.split("-")] for span in spans]
        start, end = max(bounds, key=lambda bound: bound[1] - bound[0])
        ram = (f"/proc/{monitor}/mem", start, end - start)
        self.assertTrue(holds(*ram, self.guest.python("result = os.environ['API_TOKEN']").encode()))
        self.assertFalse(holds(*ram, VALUE.encode()))


class Steering(unittest.TestCase):
    def start(self, name):
        guest = start(name)
        self.addCleanup(guest.kill)
        return guest

    def steer(self, *arguments):
        done = hutch(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)

    def start_download(self, guest):
        guest.python(
            """
download, outcome = socket.create_connection(("web.test", 80)), []
download.sendall(b"GET /blocks?1000000 HTTP/1.0\\r\\n\\r\\n")
download.recv(1)
def drain():
    try:
        while download.recv(65536): pass
    except OSError as error:
        outcome.append(type(error).__name__)
reader = threading.Thread(target=drain)
reader.start()"""
        )
        return servers.requests[-1]

    def assert_download_was_reset(self, guest, download):
        self.assertEqual(guest.python("reader.join(); result = outcome"), ["ConnectionResetError"])
        island.wait_until(lambda: download.ended)

    def check_identity(self, guest):
        def token():
            return guest.python(f"result = open('{IDENTITY}').read()")

        keys = jwt.PyJWKSet.from_json(hutch("key", "show", "--jwks").stdout)
        first = token()
        key = keys[jwt.get_unverified_header(first)["kid"]].key

        def check(text, audience="https://api.test", **more):
            return jwt.decode(text, key, ["EdDSA"], audience=audience, **more)

        claims = check(first, leeway=island.PATIENCE)
        self.assertEqual(claims["exp"] - claims["iat"], 4)
        with self.assertRaises(jwt.InvalidAudienceError):
            check(first, "https://other.test", leeway=island.PATIENCE)
        island.wait_until(lambda: time.time() > claims["exp"] + 1)
        self.assertRaises(jwt.ExpiredSignatureError, check, first)
        island.wait_until(lambda: check(token(), leeway=island.PATIENCE)["exp"] > time.time())
        return claims

    def test_rollback_and_resume(self):
        guest = self.start("rolled")
        fetch = ("curl", "-sS", "https://api.test/")
        first = self.check_identity(guest)
        download = self.start_download(guest)
        checkpoint = hutch("checkpoint", "rolled", "--keep").stdout.strip()
        self.steer("rollback", "rolled", checkpoint)
        self.assert_download_was_reset(guest, download)
        self.assertEqual(guest.python("result = attempt('web.test', 80)"), "hello")
        self.steer("revoke", "rolled", "web")
        self.steer("rollback", "rolled", checkpoint)
        self.assertNotEqual(guest.python("result = attempt('web.test', 80)"), "hello")
        self.assertEqual(guest.command(*fetch), [0, "hello", ""])

        # The guest still trusts the gate's CA, and gets an identity of its own.
        binds = ("--bind=token=file:token", "--bind=door=0", "--without=report")
        resumed = Run(checkpoint, "resumed", *binds, verb="resume")
        self.addCleanup(resumed.kill)
        self.assertEqual(resumed.command(*fetch), [0, "hello", ""])
        self.assertNotEqual(self.check_identity(resumed)["run"], first["run"])

    def test_identity_bands_and_revoking(self):
        guest = self.start("steered")
        claims = self.check_identity(guest)
        has_identity = f"result = os.path.exists('{IDENTITY}')"
        reaches_web = "result = attempt('web.test', 80)"

        download = self.start_download(guest)
        self.steer("band", "steered", "quiet")
        self.assert_download_was_reset(guest, download)
        self.assertEqual(guest.python(reaches_web), "gaierror")
        self.assertFalse(guest.python(has_identity))
        with socket.create_connection(guest.address()) as visitor:
            self.assertRaises(ConnectionResetError, visitor.recv, 1)
        self.steer("band", "steered", "all")
        self.assertEqual(guest.python(reaches_web), "hello")
        self.assertTrue(guest.python(has_identity))

        download = self.start_download(guest)
        guest.python("open('/out/report', 'w').close()")
        for grant in ("web", "me", "door", "report"):
            self.steer("revoke", "steered", grant)
        self.assertRaises(ConnectionRefusedError, socket.create_connection, guest.address())
        self.assert_download_was_reset(guest, download)
        self.steer("band", "steered", "all")
        self.assertEqual(guest.python(reaches_web), "gaierror")
        self.assertFalse(guest.python(has_identity))

        for arguments, cause in {
            ("revoke", "steered", "level"): "already holds",
            ("revoke", "steered", "nothing"): "declares no grant",
            ("band", "steered", "bare"): "fixed at the start",
            ("band", "steered", "root"): "declares no band",
        }.items():
            done = hutch(*arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

        self.assertEqual(guest.end(), (0, ""))
        self.assertFalse(Path("steered-out/report").exists())
        self.assertEqual([item["band"] for item in guest.records("band")], ["quiet", "all", "all"])
        self.assertEqual(len(guest.records("revoke")), 4)
        self.assertIn("grant-not-in-force", {item["rule"] for item in guest.records("denied")})
        result = guest.result.read_text()
        self.assertIn(json.dumps(claims["image"]), result)
        self.assertIn(claims["run"], result)
        self.assertNotIn(VALUE, result)
        self.steer("audit", "verify", claims["run"])

    def test_a_dead_gate_is_a_closed_network(self):
        guest = self.start("orphaned")
        download = self.start_download(guest)
        os.kill(guest.children()["hutch-gate"], 9)
        self.assert_download_was_reset(guest, download)
        self.assertEqual(guest.python("result = attempt('web.test', 80)"), "gaierror")
        self.assertEqual(guest.end(), (0, ""))
        self.assertEqual(len(guest.records("gate-lost")), 1)
        self.assertIn("the network is closed", guest.messages())

    def test_a_full_stderr_does_not_stall_the_launcher(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        guest = start("unheard", stderr=writer)
        self.addCleanup(guest.kill)
        with open(f"/proc/self/fd/{writer}", "wb", buffering=0) as filler:
            os.set_blocking(filler.fileno(), False)
            while filler.write(b"."):
                pass
        self.assertEqual(guest.python("result = attempt('leak.test', 80)"), "gaierror")
        os.kill(guest.children()["hutch-gate"], 9)
        island.wait_until(lambda: "hutch-gate" not in guest.children())
        self.assertEqual(guest.end(), (0, ""))
        self.assertEqual(guest.records("denied")[0]["host"], "leak.test")

    def test_last_words_are_delivered(self):
        guest = self.start("hasty")
        code = "socket.create_connection(('192.0.2.11', 80)).sendall(bytes(300_000)); os._exit(0)"
        print(json.dumps(code), file=guest.process.stdin)
        self.assertEqual(guest.end(), (0, ""))
        self.assertEqual(island.wait_until(lambda: sunk), [300_000])
        self.assertEqual(guest.records("traffic")[0]["bytes_sent"], 300_000)

    def test_a_pinned_key_is_told_of_a_command_that_makes_it_work(self):
        certificate = x509.load_pem_x509_certificate(Path("island-server.pem").read_bytes())
        key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        pin = "sha256//" + base64.b64encode(hashlib.sha256(key).digest()).decode()
        fetch = ("curl", "-s", "--insecure", "--pinnedpubkey", pin, "https://web.test/")
        guest = self.start("pinned")
        self.assertEqual(guest.command(*fetch)[0], 90)
        advice = r"run: hutch (trust amend sha256:\w{64} web passthrough)\n"
        self.steer(*island.wait_until(lambda: re.search(advice, guest.messages()))[1].split())
        self.assertEqual(self.start("amended").command(*fetch), [0, "hello", ""])

    def test_the_gate_keeps_nothing_of_the_host(self):
        process = Path(f"/proc/{self.start('confined').children()['hutch-gate']}")
        status = dict(re.findall(r"(\w+):\s*(.*)", (process / "status").read_text()))
        self.assertEqual((status["Seccomp"], status["NoNewPrivs"]), ("2", "1"))
        self.assertEqual((int(status["CapPrm"], 16), status["Threads"]), (0, "1"))
        self.assertNotIn("0", status["Uid"].split())
        mounts = [line.split() for line in (process / "mountinfo").read_text().splitlines()]
        self.assertEqual(
            {(at[4], at[5][:3]) for at in mounts}, {("/", "ro,"), ("/etc/hosts", "ro,")}
        )

    def test_listeners_that_are_bound_wrongly(self):
        others = ["--without=token", "--without=level", "--without=report"]
        for value, cause in {"http": "no address", "70000": "no address", "443": "in use"}.items():
            done = hutch("run", "clients.hutch", "--emulate", f"--bind=door={value}", *others)
            self.assertEqual(done.returncode, 125)
            self.assertIn(cause, done.stderr)

    def test_secrets_that_are_bound_wrongly(self):
        Path("short").write_text("postgres")
        others = ["--without=door", "--without=level", "--without=report"]
        for source, cause in {
            VALUE: "env:NAME",
            f"env:{VALUE}": "not set",
            f"file:{VALUE}": "No such",
            "file:short": "too short to mask",
        }.items():
            done = hutch("run", "clients.hutch", "--emulate", f"--bind=token={source}", *others)
            self.assertEqual(done.returncode, 125)
            self.assertIn(cause, done.stderr)
            self.assertNotIn(VALUE, done.stderr + hutch("audit", "show").stdout)
