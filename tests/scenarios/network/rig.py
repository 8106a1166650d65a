"""Runs the real hutch-gate with no guest: this plays both its supervisor and its relay."""

import contextlib
import http.client
import itertools
import json
import os
import queue
import resource
import socket
import ssl
import struct
import tempfile
import threading
import unittest
from pathlib import Path

import island

OPEN, DATA, CREDIT, END, CLOSE, LOOKUP, REFUSED, FLUSH, ANSWER, ROUTE, FILE, READY = range(1, 13)
ABANDON, DRAIN, QUERY, RECORDS, PUBLIC_ANSWER, CONNECTED = range(13, 19)
AMEND = "hutch trust amend sha256:" + "5a" * 32
GREETINGS = {1: b"hutch-link-1twelve bytes", 2: b"hutch-link-2twelve bytes" + bytes(4)}
WINDOW, PAYLOAD_MAX = 256 * 1024, 64 * 1024

# What the supervisor does for a gate: namespaces, and its new root as the working folder.
JAIL = "mount -t tmpfs -o nosuid,nodev jail $0 && mkdir $0/etc && cp /etc/hosts $0/etc && cd $0"
JAIL += " && exec hutch-gate"


def egress(name, *destinations, **more):
    grant = {"name": name, "kind": "egress", "destinations": list(destinations), "requests": []}
    return grant | {"rate_count": 0, "rate_period_ms": 0} | more


def secret(name, egress_name, **more):
    return {"name": name, "kind": "secret", "variable": name.upper(), "for": egress_name} | more


def plan_with(grants):
    limits = dict.fromkeys(["millicpus", "memory", "scratch", "time_ms", "output", "io"], 1 << 26)
    plan = {"format": 2, "name": "rig", "architecture": "amd64", "command": ["/none"], "env": []}
    plan |= {"arguments": False, "workdir": "/", "kernel_profile": "standard", "limits": limits}
    return json.dumps(plan | {"kernel_features": [], "grants": grants, "bands": []})


class Stream:
    """A stream of the link, as one end of a socket pair."""

    def __init__(self, gate, number):
        self.gate, self.link, self.number = gate, gate.link, number
        self.socket, self.inner = socket.socketpair()
        self.socket.settimeout(island.PATIENCE)
        self.frames, self.credit = queue.Queue(), WINDOW
        self.connected, self.closed = threading.Event(), threading.Event()

    def start(self):
        island.in_background(self.carry_out)
        island.in_background(self.carry_in)

    def send(self, kind, payload=b""):
        """On its own link, since a later one gives its number to another stream."""
        self.gate.send(kind, self.number, payload, self.link)

    def await_credit(self):
        """Like a relay, this uses its credit to the last byte."""
        island.wait_until(lambda: self.credit or self.closed.is_set())
        return min(self.credit or 1, PAYLOAD_MAX)

    def carry_out(self):
        with contextlib.suppress(OSError):
            while data := self.inner.recv(self.await_credit()):
                if self.closed.is_set():
                    return
                with self.gate.lock:
                    self.credit -= len(data)
                self.send(DATA, data)
            if not self.closed.is_set():
                self.send(END)

    def carry_in(self):
        with contextlib.suppress(OSError):
            while data := self.frames.get():
                self.inner.sendall(data)
                self.send(CREDIT, struct.pack("<I", len(data)))
            self.inner.shutdown(socket.SHUT_WR)

    def hear(self, kind, payload):
        if kind == CREDIT:
            with self.gate.lock:
                self.credit += int.from_bytes(payload, "little")
        else:
            self.frames.put(payload)
        if kind == CLOSE:
            self.closed.set()


class Gate:
    def __init__(self, grants, listener=None, refuse=(), version=2, attach=True, **setup):
        # A supervisor raises this too: a login's 1,024 files are too few for the cap on streams.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.names = [grant["name"] for grant in grants]
        self.events, self.notices, self.files, self.streams = [], [], {}, {}
        self.outcomes, self.answers = queue.Queue(), queue.Queue()
        self.refuse, self.numbers, self.lock = refuse, itertools.count(), threading.Lock()
        self.sending, self.version = threading.Lock(), version
        self.control, control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        document = {"protocol": 2, "plan": plan_with(grants), "active": self.names}
        document |= {"private": [island.OPEN_RANGE], "amend_command": AMEND} | setup
        with control, tempfile.TemporaryFile("w+") as given, open("shares", "a+") as shares:
            json.dump(document, given)
            given.seek(0)
            files = {0: given, 3: control, 4: shares} | ({5: listener} if listener else {})
            self.jailer = self.spawn(files)
        island.in_background(self.serve)
        self.error = self.outcomes.get(timeout=island.PATIENCE).get("error")
        if attach and not self.error:
            self.attach()
            self.greet()

    @staticmethod
    def spawn(files):
        actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), 900 + fd) for fd, file in files.items()]
        actions += [(os.POSIX_SPAWN_DUP2, 900 + fd, fd) for fd in files]
        actions += [(os.POSIX_SPAWN_CLOSE, 900 + fd) for fd in files]
        actions += [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0)]
        command = [
            "unshare",
            "--mount",
            "--pid",
            "--fork",
            *["--map-root-user"] * (os.getuid() != 0),
        ]
        command += ["sh", "-c", JAIL, tempfile.mkdtemp(dir=".")]
        return os.posix_spawnp(command[0], command, os.environ, file_actions=actions)

    @property
    def pid(self):
        return int(Path(f"/proc/{self.jailer}/task/{self.jailer}/children").read_text())

    def serve(self):
        with contextlib.suppress(OSError):
            while packet := self.control.recv(65536):
                message = json.loads(packet)
                if "done" in message or "error" in message:
                    self.outcomes.put(message)
                    continue
                if "event" in message:
                    self.events.append(message)
                self.notices += [message["notice"]] if "notice" in message else []
                is_done = message.get("event") not in self.refuse
                self.control.send(json.dumps({"ok": is_done, "token": "a.b.c"}).encode())
        self.outcomes.put({"error": "gone"})

    def listen(self, link):
        with contextlib.suppress(OSError), link.makefile("rb") as reader:
            while len(head := reader.read(8)) == 8:
                if head == b"hutch-li":
                    greeting = GREETINGS[self.version]
                    is_ours = head + reader.read(len(greeting) - 8) == greeting
                    # In version 1, an OPEN and a CLOSE follow, and a relay returns the CLOSE.
                    response = reader.read(18)[10:] if self.version == 1 else reader.read(12)
                    if is_ours:
                        link.sendall(response)
                    continue
                kind, number, size = struct.unpack("<HHI", head)
                payload = reader.read(size)
                name, _, rest = payload.partition(b"\0")
                if kind == FILE:
                    self.files[name.decode()] = rest.decode("latin-1")
                elif kind in (ANSWER, PUBLIC_ANSWER, RECORDS, READY, FLUSH):
                    self.answers.put((kind, payload))
                elif kind == CONNECTED:
                    self.streams[number].connected.set()
                elif kind in (DATA, CREDIT, END, CLOSE) and number in self.streams:
                    self.streams[number].hear(kind, payload)

    def attach(self):
        self.link, theirs = socket.socketpair()
        self.streams, self.numbers = {}, itertools.count()
        with theirs:
            assert self.instruct("attach", [theirs.fileno()]) == {"done": True}
        return island.in_background(self.listen, self.link)

    def greet(self, stale=b""):
        self.link.sendall(stale + GREETINGS[self.version])
        self.answers.get(timeout=island.PATIENCE)

    def send(self, kind, number=0, payload=b"", link=None):
        with self.sending:
            (link or self.link).sendall(struct.pack("<HHI", kind, number, len(payload)) + payload)

    def instruct(self, name, fds=(), **members):
        socket.send_fds(self.control, [json.dumps({"instruction": name} | members).encode()], fds)
        return self.outcomes.get(timeout=island.PATIENCE)

    def revoke(self, grant):
        self.names.remove(grant)
        assert self.instruct("permit", active=self.names, gone=[grant]) == {"done": True}

    def stop(self):
        """Returns the gate's exit status."""
        with contextlib.suppress(OSError):
            self.instruct("finish", linger=True)
        self.control.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.jailer, 0)[1])

    def lookup(self, name):
        return list(memoryview(self.ask(name)[1].partition(b"\0")[2]).cast("H"))

    def ask(self, name, kind=None):
        """Returns the type and the payload of the answer."""
        head = struct.pack("<H", kind) if kind else b""
        self.send(QUERY if kind else LOOKUP, 0, head + name.encode())
        return self.answers.get(timeout=island.PATIENCE)

    def open(self, host, port, by_hand=False):
        """With BY_HAND the caller sends the stream's frames."""
        stream = Stream(self, next(self.numbers))
        self.streams[stream.number] = stream
        self.send(OPEN, stream.number, struct.pack("<H", port) + host.encode())
        if not by_hand:
            stream.start()
        return stream

    def connect(self, host, port, tls=False, server_name=None, protocols=("h2", "http/1.1")):
        connection = self.open(host, port).socket
        if not tls:
            return connection
        context = ssl.create_default_context(cadata=self.files.get("ca.pem"))
        context.load_verify_locations("island-ca.pem")
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols(protocols)
        return context.wrap_socket(connection, server_hostname=server_name or host)

    def http(self, host, port=443, tls=None):
        client = http.client.HTTPConnection(host, port)
        client.auto_open = False
        client.sock = self.connect(host, port, port == 443 if tls is None else tls)
        return client

    def get(self, host, path="/", port=443, method="GET", **more):
        client = self.http(host, port)
        with contextlib.closing(client):
            client.request(method, path, **more)
            reply = client.getresponse()
            return reply.status, reply.read()

    def rules(self, event="denied"):
        return [item.get("rule") for item in self.events if item["event"] == event]


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


class GateTest(unittest.TestCase):
    def gate(self, *grants, status=0, **more):
        """A gate that must end with STATUS, which a crash or a sanitizer's report would change."""
        gate = Gate(grants, **more)
        self.addCleanup(lambda: self.assertEqual(gate.stop(), status))
        return gate

    def assert_offers_passthrough(self, gate, rule, grant):
        island.wait_until(lambda: any(f"[{rule}]" in notice for notice in gate.notices))
        self.assertIn(f"add `passthrough: true` to grants.{grant} ", gate.notices[-1])
        self.assertTrue(gate.notices[-1].endswith(f"run: {AMEND} {grant} passthrough"))

    def assert_reset(self, gate, stream, rule, event="denied"):
        self.assertTrue(stream.closed.wait(island.PATIENCE))
        self.assertEqual(gate.rules(event)[-1:], [rule])
