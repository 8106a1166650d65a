"""Rollbacks, stalled servers and abandoned connections, with the relay of each link version."""

import errno
import json
import os
import signal
import subprocess
import threading
import time
import unittest
from pathlib import Path

import island
import pytest
import servers
from runs import Run, enter_island, hutch

pytestmark = [pytest.mark.image("caller"), pytest.mark.timeout(1200)]

ECHO, DEAF, CLINGING, LATE, SLOW = 7, 9, 10, 11, 12
PRELUDE = """
import os, socket, time
address = socket.gethostbyname("web.test")
def connect(port):
    return socket.create_connection((address, port), 60)
def echoed():
    with connect(7) as connection:
        connection.sendall(b"ping")
        return connection.recv(4).decode()
"""
never, may_answer = threading.Event(), threading.Semaphore(0)
received = {CLINGING: [], SLOW: []}


def read_all(connection, pause=0):
    total = 0
    while data := connection.recv(65536):
        total += len(data)
        time.sleep(pause)
    return total


def cling(connection):
    received[CLINGING].append(read_all(connection))
    never.wait()


def answer_late(connection):
    read_all(connection)
    may_answer.acquire()
    connection.sendall(b"late")


def setUpModule():
    script = "cp -rL caller.spec old && cd old && lock-of-format-1 && hutch build -o ../old.hutch"
    subprocess.run(["sh", "-c", script], check=True)
    enter_island()
    servers.serve(ECHO, servers.echo)
    servers.serve(80, servers.web)
    servers.serve(DEAF, lambda _: never.wait())
    servers.serve(CLINGING, cling)
    servers.serve(LATE, answer_late)
    servers.serve(SLOW, lambda connection: received[SLOW].append(read_all(connection, 0.1)))


class EitherRelay:
    def start(self, name):
        self.name = f"{self.image}-{name}"
        guest = Run(self.image, self.name, f"--bind=report={self.name}-out")
        self.addCleanup(guest.kill)
        guest.python(PRELUDE)
        return guest

    def steer(self, verb, *arguments):
        done = hutch(verb, self.name, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()

    def assert_ends_with_its_output(self, guest, code):
        code += "\nopen('/out/report', 'w').close(); os._exit(0)"
        print(json.dumps(code), file=guest.process.stdin)
        self.assertEqual(guest.end(), (0, ""), guest.messages())
        self.assertTrue(Path(f"{self.name}-out/report").exists())

    def test_rollbacks_without_a_pause(self):
        guest = self.start("rolled")
        for _ in range(6):
            self.steer("rollback", self.steer("checkpoint"))
        self.assertEqual(guest.python("time.sleep(1); result = echoed()"), "ping")
        self.assert_ends_with_its_output(guest, "")
        self.assertEqual(guest.records("denied") + guest.records("gate-lost"), [])

    def test_a_server_that_stops_reading_does_not_hold_the_run(self):
        guest = self.start("stalled")
        code = f"""
with connect({DEAF}) as connection:
    connection.settimeout(2)
    try:
        while True: connection.send(bytes(65536))
    except TimeoutError: pass"""
        self.assert_ends_with_its_output(guest, code)
        self.assertEqual([item["rule"] for item in guest.records("failed")], ["undelivered"])

    def test_a_slow_server_gets_the_last_byte(self):
        guest = self.start("slow")
        received[SLOW].clear()
        self.assert_ends_with_its_output(guest, f"connect({SLOW}).sendall(bytes(9_000_000))")
        self.assertEqual(island.wait_until(lambda: received[SLOW]), [9_000_000])

    def test_public_names_have_public_addresses_and_http_is_read(self):
        guest = self.start("named")
        island.unpublished.add("new.wild.test")
        kinds = guest.python(
            """
import ipaddress, urllib.request
found = [socket.gethostbyname(name) for name in ("public.wild.test", "new.wild.test", "web.test")]
result = [ipaddress.ip_address(item).is_global for item in found]"""
        )
        self.assertEqual(kinds, [True, True, False])
        island.unpublished.clear()
        ping = """
try:
    with socket.create_connection((found[1], 7)) as connection:
        connection.sendall(b"ping")
        result = connection.recv(4).decode()
except ConnectionError: pass"""
        self.assertEqual(island.wait_until(lambda: guest.python(ping)), "ping")
        fronted = """
request = urllib.request.Request("http://web.test", headers={"Host": "other.test"})
try: urllib.request.urlopen(request)
except urllib.error.HTTPError as error: result = error.code"""
        self.assertEqual(guest.python(fronted), 403)

    def abandon_connections(self, guest):
        received[CLINGING].clear()
        guest.python(
            f"""
for _ in range(600):
    with connect({CLINGING}) as connection: connection.sendall(b"bye")"""
        )
        self.assertEqual(guest.python("result = echoed()"), "ping")
        island.wait_until(lambda: len(received[CLINGING]) == 600)
        self.assertEqual(set(received[CLINGING]), {3})


class Version1(EitherRelay, unittest.TestCase):
    image = "old"

    def test_abandoned_connections_are_reclaimed(self):
        self.abandon_connections(self.start("abandoning"))


class Version2(EitherRelay, unittest.TestCase):
    image = "caller"

    def test_abandoned_connections_are_reclaimed_and_one_that_is_read_is_not(self):
        guest = self.start("abandoning")
        guest.python(f"waiting = connect({LATE}); waiting.shutdown(socket.SHUT_WR)")
        self.abandon_connections(guest)
        may_answer.release()
        self.assertEqual(guest.python("result = waiting.recv(4).decode()"), "late")
        self.assertEqual(guest.messages().count("hutch: failed"), 0)

    def test_a_port_is_refused_until_its_server_listens(self):
        guest = self.start("early")
        knock = "with socket.socket() as knock: result = knock.connect_ex(('late.test', 13))"
        self.assertEqual([guest.python(knock) for _ in range(3)], [errno.ECONNREFUSED] * 3)
        reached = servers.serve(13, servers.echo)
        self.assertEqual(guest.python(knock), 0)
        self.assertEqual(len(island.wait_until(lambda: reached)), 1)

    def test_a_connection_that_is_slow_to_come_is_made_once(self):
        guest = self.start("patient")
        gate = guest.children()["hutch-gate"]
        os.kill(gate, signal.SIGSTOP)
        guest.python(
            """
patient, hasty = socket.socket(), socket.socket()
for caller in (patient, hasty):
    caller.setblocking(False)
    caller.connect_ex((address, 7))
time.sleep(1.5)  # the kernel repeats each SYN
hasty.close()"""
        )
        os.kill(gate, signal.SIGCONT)
        talk = "patient.settimeout(60); patient.sendall(b'ping'); result = patient.recv(4).decode()"
        self.assertEqual(guest.python(talk), "ping")
        self.assert_ends_with_its_output(guest, "")
        self.assertEqual(guest.records("traffic")[0]["connections"], 2)

    def test_a_half_closed_socket_is_given_up_when_it_closes_and_no_sooner(self):
        guest = self.start("half-closed")
        guest.python(f"half = connect({CLINGING}); half.shutdown(socket.SHUT_WR); time.sleep(2)")
        in_close_wait = "result = [line.split()[3] for line in open('/proc/net/tcp')].count('08')"
        self.assertEqual(guest.python(in_close_wait), 1)
        guest.python("half.close()")
        island.wait_until(lambda: guest.python(in_close_wait) == 0)

    def test_a_rollback_with_no_gate_left_does_not_hold_the_run(self):
        guest = self.start("orphaned")
        checkpoint = self.steer("checkpoint")
        os.kill(guest.children()["hutch-gate"], 9)
        self.steer("rollback", checkpoint)
        self.assert_ends_with_its_output(guest, "")
