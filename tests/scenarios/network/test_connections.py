"""What the gate does with names, addresses, caps and a hostile link, with no guest."""

import concurrent.futures
import contextlib
import os
import random
import socket
import ssl
import struct
import time
from pathlib import Path

import island
import pytest
import rig
import servers
from rig import GateTest, egress, read_all

pytestmark = pytest.mark.quick

ECHO, PROXY = 7, 3128
reached, proxied = {}, []


def proxy(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1)
    proxied.append(head.split()[1].decode())
    host, port = proxied[-1].rsplit(":", 1)
    if int(port) != ECHO:
        connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        return
    with socket.create_connection((island.SERVER, ECHO)) as onward:
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nearly ")
        island.in_background(servers.copy, connection, onward)
        servers.copy(onward, connection)


def setUpModule():
    context = island.enter()
    for port, handle in {ECHO: servers.echo, 80: servers.web, PROXY: proxy}.items():
        reached[port] = servers.serve(port, handle)
    for port in (443, 9443):
        reached[port] = servers.serve(port, servers.web, context)


def echoed(gate, host, data=b"ping"):
    connection = gate.connect(host, ECHO)

    def send():
        with contextlib.suppress(OSError):
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)

    island.in_background(send)
    return read_all(connection)


class Names(GateTest):
    def test_denied_names_reach_no_resolver(self):
        gate = self.gate(egress("a", "web.test:7", "*.wild.test:7"))
        island.queries.clear()
        for name in ("leak.test", "wild.test", "xwild.test", "a.wild.test.evil.test", "a.web.test"):
            self.assertEqual(gate.lookup(name), [])
            self.assert_reset(gate, gate.open(name, ECHO), "host-not-granted")
        self.assert_reset(gate, gate.open("web.test", 80), "port-not-granted")
        self.assert_reset(gate, gate.open(island.SERVER, ECHO), "host-not-granted")
        self.assert_reset(gate, gate.open("web.test\0.wild.test", ECHO), "malformed-name")
        self.assert_reset(gate, gate.open("web.test", 0), "malformed-name")
        self.assertEqual(island.queries, [])
        self.assertEqual(gate.lookup("unused.wild.test"), [ECHO])
        self.assertIn('{egress: ["leak.test:443"]}', gate.notices[0])
        self.assertIn('add "web.test:80" to grants.a.egress', "".join(gate.notices))

    def test_case_and_a_final_dot_change_nothing(self):
        gate = self.gate(egress("a", "web.test:7", "*.wild.test:7"))
        island.queries.clear()
        for name in ("WEB.Test", "web.test.", "a.b.Wild.test."):
            self.assertEqual(echoed(gate, name), b"ping")
        self.assertEqual(set(island.queries), {"web.test", "a.b.wild.test"})

    def test_only_checked_addresses_are_connected_to(self):
        gate = self.gate(egress("a", "*.test:7"))
        self.assert_reset(gate, gate.open("inside.test", ECHO), "private-address")
        self.assertIn(f"hutch trust private {island.CLOSED_ADDRESS}", gate.notices[-1])
        self.assertEqual(echoed(gate, "mixed.test"), b"ping")
        self.assertNotIn(island.CLOSED_ADDRESS, reached[ECHO])

    def test_a_server_on_ipv6(self):
        try:
            servers.serve(ECHO, servers.echo, host="::1")
        except OSError:
            self.skipTest("this kernel has no IPv6")
        closed = self.gate(egress("a", "six.test:7"))
        self.assert_reset(closed, closed.open("six.test", ECHO), "private-address")
        gate = self.gate(egress("a", "six.test:7"), private=["::1"])
        self.assertEqual(echoed(gate, "six.test"), b"ping")

    def test_failures_say_why(self):
        gate = self.gate(egress("a", "*.test:9"))
        self.assert_reset(gate, gate.open("absent.test", 9), "unresolved", "failed")
        self.assert_reset(gate, gate.open("web.test", 9), "unreachable", "failed")
        self.assertIn("Connection refused", gate.notices[-1])

    def test_addresses_the_hosts_file_and_search_domains(self):
        for name, text in {
            "hosts": f"{island.SERVER} listed.test\n",
            "resolv.conf": "nameserver 127.0.0.53\nsearch corp.test\n",
        }.items():
            self.addCleanup(Path(name).write_text, Path(name).read_text())
            Path(name).write_text(text)
        grant = egress("a", "listed.test:7", "localhost:7", "short:7", f"{island.SERVER}:7")
        gate = self.gate(grant, private=[island.OPEN_RANGE, "127.0.0.1"])
        island.queries.clear()
        for name in ("listed.test", "localhost", "short", island.SERVER):
            self.assertEqual(echoed(gate, name), b"ping")
        self.assertEqual(set(island.queries), {"short.corp.test"})

    def test_names_that_get_no_answer_delay_no_other(self):
        gate = self.gate(egress("a", "*.test:7"))
        silent = [gate.open(f"silent.n{number}.test", ECHO) for number in range(20)]
        self.assertEqual(echoed(gate, "web.test"), b"ping")
        self.assertEqual(gate.rules("failed"), [])
        self.assert_reset(gate, silent[0], "unresolved", "failed")

    def test_an_answer_that_needs_tcp(self):
        self.assertEqual(echoed(self.gate(egress("a", "*.test:7")), "long.test"), b"ping")

    def test_nothing_happens_without_its_record(self):
        for event in ("resolve", "connect"):
            gate = self.gate(egress("a", "*.test:7"), refuse=[event])
            before = len(reached[ECHO])
            self.assertEqual(echoed(gate, f"{event}.test"), b"")
            self.assertEqual(len(reached[ECHO]), before)
        self.assertNotIn("resolve.test", island.queries)

    def test_notices_are_few(self):
        gate = self.gate(egress("a", "web.test:7"))
        for number in range(50):
            gate.lookup(f"n{number}.test")
        self.assertEqual((len(gate.notices), len(gate.rules())), (20, 50))


class ServerNames(GateTest):
    def test_with_passthrough_tls_is_untouched(self):
        gate = self.gate(egress("a", "web.test:443", passthrough=True))
        self.assertEqual(gate.get("web.test"), (200, b"hello"))
        issuer = gate.connect("web.test", 443, tls=True).getpeercert()["issuer"]
        self.assertEqual((issuer, gate.files), (((("commonName", "island"),),), {}))

    def test_another_server_name_is_refused_on_any_port(self):
        gate = self.gate(egress("a", "web.test:443", "web.test:9443"))
        for port in (443, 9443):
            with self.assertRaises(ssl.SSLError):
                gate.connect("web.test", port, tls=True, server_name="other.test")
        self.assertEqual(gate.rules(), ["other-server-name"] * 2)

    def test_nothing_may_come_before_the_hello(self):
        gate = self.gate(egress("a", "web.test:443"))
        for start in (b"GET / HTTP/1.0\r\n\r\n", b"\x15\x03\x01\x00\x02\x01\x5a"):
            stream = gate.open("web.test", 443)
            stream.socket.sendall(start)
            self.assert_reset(gate, stream, "malformed-tls")


class Streams(GateTest):
    def test_bytes_pass_unchanged_both_ways(self):
        gate = self.gate(egress("a", "web.test:7"))
        data = b"x" + random.Random(1).randbytes(5_000_000)
        self.assertTrue(echoed(gate, "web.test", data) == data)

    def test_256_at_once_beside_a_stalled_one(self):
        gate = self.gate(egress("a", "web.test:7", "web.test:80"))
        stalled = gate.open("web.test", 80)
        stalled.socket.sendall(b"GET /blocks?100000 HTTP/1.0\r\n\r\n")
        island.wait_until(lambda: stalled.frames.qsize() > 1)
        connections = [gate.connect("web.test", ECHO) for _ in range(256)]
        for number, connection in enumerate(connections):
            connection.sendall(b"%d" % number)
        for number, connection in enumerate(connections):
            self.assertEqual(connection.recv(10), b"%d" % number)
        self.assertLessEqual(sum(map(len, list(stalled.frames.queue))), rig.WINDOW)

    def test_revoking_closes_only_that_grant(self):
        gate = self.gate(egress("a", "web.test:80"), egress("b", "web.test:7"))
        kept, lost = gate.connect("web.test", ECHO), gate.open("web.test", 80)
        lost.socket.sendall(b"GET /blocks?100000 HTTP/1.0\r\n\r\n")
        lost.socket.recv(1)
        download = servers.requests[-1]
        gate.revoke("a")
        self.assertEqual(gate.rules(), ["grant-not-in-force"])
        self.assert_reset(gate, lost, "grant-not-in-force")
        island.wait_until(lambda: download.ended)
        self.assert_reset(gate, gate.open("web.test", 80), "grant-not-in-force")
        kept.sendall(b"still")
        self.assertEqual(kept.recv(10), b"still")

    def test_a_new_link_keeps_the_authority_and_what_is_revoked(self):
        gate = self.gate(egress("a", "web.test:80", requests=["GET /*"]), egress("b", "web.test:7"))
        stream, authority = gate.open("web.test", 80), gate.files.pop("ca.pem")
        gate.revoke("b")
        gate.lookup("web.test")
        gate.link.sendall(struct.pack("<HHI", rig.DATA, stream.number, 100) + b"half a frame")
        gate.attach()
        gate.greet(stale=b"the rest of some older frame")
        self.assertEqual(gate.files["ca.pem"], authority)
        self.assertEqual(gate.get("web.test", port=80), (200, b"hello"))
        self.assert_reset(gate, gate.open("web.test", ECHO), "grant-not-in-force")

    def test_a_guest_that_breaks_the_link_loses_it(self):
        first = (rig.OPEN, 0, b"\xbb\x01web.test")
        almost_a_hello = (rig.DATA, 0, b"\x16")
        for frames in (
            [(99, 0, b"")],
            [(rig.FILE, 0, b"x\0y")],
            [(rig.DATA, 5, b"no such stream")],
            [(rig.OPEN, 1024, b"\7\0web.test")],
            [first, first],
            [first, (rig.ABANDON, 0, b"")],
            [first, (rig.CREDIT, 0, b"\1\0\0\0")],
            [first, (rig.END, 0, b""), almost_a_hello],
            [first, (rig.CLOSE, 0, b""), almost_a_hello],
            [(rig.OPEN, 0, b"\7\0denied.test")] + [(rig.DATA, 0, bytes(65536))] * 5,
        ):
            with self.subTest(frames=[kind for kind, _, _ in frames]):
                gate = self.gate(egress("a", "web.test:443"), status=1)
                for frame in frames:
                    gate.send(*frame)
                self.assertIn("broke", gate.outcomes.get(timeout=island.PATIENCE)["error"])
                self.assertEqual(gate.rules()[-1], "broken-link")


class Caps(GateTest):
    def assert_takes(self, seconds, jobs):
        """A lower bound, which no load on the machine can break."""
        started = time.monotonic()
        with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
            self.assertTrue(all(pool.map(lambda job: job(), jobs)))
        self.assertGreaterEqual(time.monotonic() - started, seconds)

    def test_a_grants_rate_delays_connections(self):
        gate = self.gate(egress("a", "web.test:7", rate_count=2, rate_period_ms=400))
        self.assert_takes(0.8, [lambda: echoed(gate, "web.test")] * 6)
        self.assertIn("grant-rate", gate.rules("delayed"))

    def test_connections_of_a_run(self):
        gate = self.gate(egress("a", "web.test:7"), run={"connections": 2})
        first, _ = gate.open("web.test", ECHO), gate.open("web.test", ECHO)
        self.assert_reset(gate, gate.open("web.test", ECHO), "run-connections")
        first.socket.shutdown(socket.SHUT_WR)
        first.closed.wait(island.PATIENCE)
        self.assertEqual(echoed(gate, "web.test"), b"ping")

    def test_bytes_of_a_run(self):
        gate = self.gate(egress("a", "web.test:7"), run={"bytes": 100_000})
        self.assertLessEqual(len(echoed(gate, "web.test", bytes(1_000_000))), 50_000)
        self.assert_reset(gate, gate.open("web.test", ECHO), "run-bytes")

    def test_connections_to_a_destination_across_runs_and_a_crash(self):
        grant, caps = egress("a", "*.test:7"), {"connections": 2}
        doomed = rig.Gate([grant], destination=caps)
        self.addCleanup(doomed.stop)
        gate = self.gate(grant, destination=caps)
        for holder in (doomed, gate):
            holder.open("busy.test", ECHO)
            holder.lookup("busy.test")
        self.assert_reset(gate, gate.open("busy.test", ECHO), "destination-connections")
        self.assertEqual(echoed(gate, "idle.test"), b"ping")
        os.kill(doomed.pid, 9)
        island.wait_until(lambda: echoed(gate, "busy.test"))

    def test_rate_and_bandwidth_are_shared_across_runs(self):
        for name, caps, count, size in (
            ("rate", {"rate": 8}, 8, 1),
            ("bandwidth", {"bandwidth": 400_000}, 1, 200_000),
        ):
            gates = [self.gate(egress("a", "*.test:7"), destination=caps) for _ in range(2)]
            jobs = [lambda g=g, n=name, s=size: echoed(g, f"{n}.test", bytes(s)) for g in gates]
            self.assert_takes(0.9, jobs * count)

    def test_rate_and_bandwidth_of_a_run(self):
        gate = self.gate(egress("a", "web.test:7"), run={"rate": 8})
        self.assert_takes(0.5, [lambda: echoed(gate, "web.test")] * 12)
        gate = self.gate(egress("a", "web.test:7"), run={"bandwidth": 400_000})
        self.assert_takes(0.45, [lambda: echoed(gate, "web.test", bytes(300_000))])


class Proxy(GateTest):
    URL = f"http://localhost:{PROXY}"

    def test_the_proxy_gets_the_checked_address(self):
        gate = self.gate(egress("a", "*.test:7", "*.test:80"), proxy=self.URL)
        proxied.clear()
        self.assertEqual(echoed(gate, "web.test"), b"early ping")
        self.assert_reset(gate, gate.open("inside.test", ECHO), "private-address")
        self.assertEqual(proxied, [f"{island.SERVER}:7"])
        self.assert_reset(gate, gate.open("web.test", 80), "unreachable", "failed")
        self.assertIn("the proxy answered 403", gate.notices[-1])

    def test_a_proxy_that_resolves_gets_the_name(self):
        grant = egress("a", "far.test:7", f"{island.CLOSED_ADDRESS}:7")
        gate = self.gate(grant, proxy=self.URL, proxy_resolves=True)
        self.assertEqual(echoed(gate, "far.test"), b"early ping")
        self.assertEqual(proxied[-1], "far.test:7")
        self.assertNotIn("far.test", island.queries)
        self.assert_reset(gate, gate.open(island.CLOSED_ADDRESS, ECHO), "private-address")
