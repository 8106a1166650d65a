"""The gate's instructions, and how it treats relays of each version of the link, with no guest."""

import contextlib
import os
import queue
import signal
import socket
import struct
import threading
import time
from pathlib import Path

import island
import pytest
import rig
import servers
from rig import GateTest, egress

ECHO, DEAF, CLINGING, PAUSING, WATCHING, HANDED = PORTS = 7, 9, 10, 11, 12, 13
GRANT = egress("a", *(f"web.test:{port}" for port in PORTS))
never, may_read = threading.Event(), threading.Semaphore(0)
received, endings = queue.Queue(), queue.Queue()


def read_after_a_pause(connection):
    may_read.acquire()
    received.put(len(rig.read_all(connection)))


def watch(connection):
    connection.sendall(b"hello")
    try:
        endings.put(rig.read_all(connection))
    except ConnectionResetError:
        endings.put("reset")


def setUpModule():
    island.enter()
    servers.serve(ECHO, servers.echo)
    servers.serve(DEAF, lambda _: never.wait())
    servers.serve(CLINGING, lambda connection: (connection.sendall(b"hello"), never.wait()))
    servers.serve(PAUSING, read_after_a_pause)
    servers.serve(WATCHING, watch)
    servers.serve(HANDED, lambda connection: received.put(connection.dup()))


def greeted_by_server(gate, port):
    stream = gate.open("web.test", port, by_hand=True)
    assert stream.frames.get(timeout=island.PATIENCE) == b"hello", gate.events[-1]
    return stream


def half_close(gate):
    stream = greeted_by_server(gate, CLINGING)
    gate.send(rig.END, stream.number)
    return stream


def upload(gate, port, size):
    stream = gate.open("web.test", port)
    stream.socket.settimeout(None)

    def send():
        stream.socket.sendall(bytes(size))
        stream.socket.shutdown(socket.SHUT_WR)

    island.in_background(send)
    return stream


@pytest.mark.quick
class OneEvent(GateTest):
    """All that a server does while the gate is suspended brings one event, and a short read."""

    @contextlib.contextmanager
    def suspended(self, gate):
        os.kill(gate.pid, signal.SIGSTOP)
        island.wait_until(lambda: ") T " in Path(f"/proc/{gate.pid}/stat").read_text())
        yield
        os.kill(gate.pid, signal.SIGCONT)

    def connect(self):
        gate = self.gate(GRANT)
        stream = gate.open("web.test", HANDED)
        self.assertTrue(stream.connected.wait(island.PATIENCE))
        return gate, stream.socket, self.enterContext(received.get(timeout=island.PATIENCE))

    def test_an_end_behind_the_bytes_arrives(self):
        gate, program, server = self.connect()
        with self.suspended(gate):
            server.sendall(b"last")
            server.shutdown(socket.SHUT_WR)
        self.assertEqual(rig.read_all(program), b"last")

    def test_bytes_behind_an_urgent_one_arrive(self):
        gate, program, server = self.connect()
        with self.suspended(gate):
            server.send(b"a!", socket.MSG_OOB)
            server.send(b"b")
        self.assertEqual(program.makefile("rb").read(2), b"ab")


@pytest.mark.quick
class Instructions(GateTest):
    def test_nothing_is_done_for_a_guest_before_its_link(self):
        identity = {"name": "me", "kind": "identity", "audience": "https://a.test", "ttl_ms": 9000}
        listen = {"name": "web", "kind": "listen", "port": 80}
        with socket.create_server(("127.0.0.1", 8080)) as listener:
            gate = self.gate(
                identity, listen, listener=listener, listeners={"web": 5}, attach=False
            )
        with socket.create_connection(("127.0.0.1", 8080)):
            for _ in range(2):
                self.assertEqual(gate.instruct("permit", active=gate.names), {"done": True})
            self.assertEqual(gate.events, [])
            gate.attach()
            gate.greet()
            self.assertEqual(gate.files, {"identity/me": "a.b.c"})
            island.wait_until(lambda: gate.rules("accept"))

    def test_a_new_link_ends_the_old_one_and_its_connections(self):
        gate = self.gate(GRANT, attach=False)
        old_reader = gate.attach()
        gate.greet()
        greeted_by_server(gate, WATCHING)
        gate.attach()
        self.assertEqual(endings.get(timeout=island.PATIENCE), "reset")
        island.wait_until(lambda: not old_reader.is_alive())

    def test_finishing_with_and_without_lingering(self):
        for linger, ending in {True: b"last words", False: "reset"}.items():
            gate = self.gate(GRANT)
            gate.send(rig.DATA, greeted_by_server(gate, WATCHING).number, b"last words")
            self.assertEqual(gate.instruct("finish", linger=linger), {"done": True})
            self.assertEqual(endings.get(timeout=island.PATIENCE), ending)
            self.assertEqual(gate.events[-1]["bytes_received"], 5)

    def test_one_that_makes_no_sense_ends_the_gate(self):
        for name, cause in {
            "attach": "can't watch its link",
            "reset": "unknown instruction",
        }.items():
            self.assertIn(cause, self.gate(GRANT, status=1).instruct(name)["error"])


@pytest.mark.quick
class Rollbacks(GateTest):
    def test_a_snapshot_may_hold_a_greeting_and_frames(self):
        for version, greeting in rig.GREETINGS.items():
            gate = self.gate(GRANT, version=version)
            gate.attach()
            stale = greeting.replace(b"twelve bytes", b"an old nonce")
            stale += struct.pack("<HHIH", rig.OPEN, 0, 10, ECHO) + b"web.test"
            gate.greet(stale + struct.pack("<HHI", rig.DATA, 0, 1000) + b"half a frame")
            greeted_by_server(gate, CLINGING)
            self.assertEqual((gate.rules(), gate.rules("connect")), ([], ["web.test:10"]))

    def test_a_late_greeting_resets_the_connections(self):
        for version in rig.GREETINGS:
            gate = self.gate(GRANT, version=version)
            greeted_by_server(gate, WATCHING)
            gate.greet()
            self.assertEqual(endings.get(timeout=island.PATIENCE), "reset")
            greeted_by_server(gate, CLINGING)
            self.assertEqual(gate.rules(), [])


@pytest.mark.quick
class Abandoning(GateTest):
    def test_the_built_in_cap_is_named_and_only_abandoned_streams_give_way(self):
        gate = self.gate(GRANT)
        waiting, *others = [half_close(gate) for _ in range(512)]
        self.assert_reset(gate, gate.open("web.test", ECHO), "built-in-connections")
        self.assertIn("by default", gate.notices[-1])
        for stream in others:
            gate.send(rig.ABANDON, stream.number)
        island.wait_until(lambda: all(stream.closed.is_set() for stream in others))
        greeted_by_server(gate, CLINGING)
        self.assertFalse(waiting.closed.is_set())

    def test_what_was_sent_before_still_arrives(self):
        gate = self.gate(GRANT)
        stream = greeted_by_server(gate, WATCHING)
        for kind, payload in {rig.DATA: b"bye", rig.END: b"", rig.ABANDON: b""}.items():
            gate.send(kind, stream.number, payload)
        self.assertEqual(endings.get(timeout=island.PATIENCE), b"bye")

    def test_in_version_1_the_quietest_ended_stream_gives_way(self):
        gate = self.gate(GRANT, version=1)
        streams = [greeted_by_server(gate, CLINGING), *(half_close(gate) for _ in range(511))]
        greeted_by_server(gate, CLINGING)
        self.assertEqual([stream.number for stream in streams if stream.closed.is_set()], [1])
        self.assertEqual(gate.rules("failed"), ["reclaimed"])

    def test_in_version_1_a_policys_caps_wait_for_quiet(self):
        caps = {"run-connections": "run", "destination-connections": "destination"}
        gates = {
            rule: self.gate(GRANT, version=1, **{scope: {"connections": 1}})
            for rule, scope in caps.items()
        }
        for rule, gate in gates.items():
            half_close(gate)
            self.assert_reset(gate, gate.open("web.test", CLINGING), rule)
        time.sleep(5)
        for gate in gates.values():
            greeted_by_server(gate, CLINGING)


class Stalls(GateTest):
    def test_a_stalled_stream_is_cut_only_when_the_application_has_ended(self):
        gates = {version: self.gate(GRANT, version=version) for version in rig.GREETINGS}
        for gate in gates.values():
            upload(gate, PAUSING, 40_000_000)
        lost = upload(gates[2], DEAF, 40_000_000)
        time.sleep(12)
        may_read.release(len(gates))
        for gate in gates.values():
            self.assertEqual(received.get(timeout=island.PATIENCE), 40_000_000)
            self.assertEqual(gate.rules("failed"), [])
        gates[2].send(rig.DRAIN)
        self.assert_reset(gates[2], lost, "undelivered", "failed")

    @pytest.mark.slow
    def test_in_version_1_no_stream_stalls_for_good(self):
        gate = self.gate(GRANT, version=1)
        stream = upload(gate, DEAF, 40_000_000)
        self.assertFalse(stream.closed.wait(100))
        self.assert_reset(gate, stream, "undelivered", "failed")
