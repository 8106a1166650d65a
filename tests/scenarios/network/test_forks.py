"""A run and its forks on the network: one budget, and no grant that the parent lacks."""

import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

import island
import jwt
import pytest
import servers
from runs import enter_island, hutch

pytestmark = [pytest.mark.image("forking"), pytest.mark.timeout(900)]

VALUE = "sk-Real0Value0Of0The0Parent"
PRELUDE = """
import http.client, os, socket
def get(host, kind=http.client.HTTPConnection, **headers):
    try:
        connection = kind(host, timeout=60)
        connection.request("GET", "/", headers=headers)
        with connection.getresponse() as reply:
            reply.read()
        connection.close()
        return reply.status
    except (OSError, http.client.HTTPException):
        return 0
def api():
    key = "Bearer " + os.environ["API_TOKEN"]
    return get("api.test", http.client.HTTPSConnection, Authorization=key)
"""
INSISTS = """
import signal, threading
signal.signal(signal.SIGTERM, signal.SIG_IGN)
threading.Thread(target=lambda: [get("web.test") for _ in range(100_000)]).start()
"""


def setUpModule():
    servers.serve(443, servers.web, enter_island())
    servers.serve(80, servers.web)


def must(*arguments):
    done = hutch(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def evaluate(run, code):
    done = subprocess.run(["hutch", "eval", run], input=code, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def ask(code, *runs):
    return [int(evaluate(run, code)) for run in runs]


def denials(run):
    records = map(json.loads, must("audit", "show", run, "--format=json").splitlines())
    return [record["details"].get("rule") for record in records if record["event"] == "denied"]


class Forks(unittest.TestCase):
    def start(self, **caps):
        policy = Path(os.environ["XDG_CONFIG_HOME"], "hutch/policy.json")
        policy.write_text(json.dumps(json.loads(policy.read_text()) | {"caps": {"network": caps}}))
        Path("token").write_text(VALUE)
        flags = ["--emulate", "--detach", "--band=online", "--bind=token=file:token"]
        root = must("run", "forking.hutch", *flags)
        self.addCleanup(hutch, "stop", root, "--grace=0s")
        Path("token").unlink()
        evaluate(root, PRELUDE)
        child = must("fork", root)
        return root, child, must("fork", child)

    def test_grants_and_quotas_are_the_familys(self):
        servers.requests.clear()
        family = root, child, grandchild = self.start()
        self.assertEqual(ask("api()", *family, child, grandchild, root), [200] * 4 + [403] * 2)
        sent = [seen.headers["Authorization"] for seen in servers.requests]
        self.assertEqual(sent, [f"Bearer {VALUE}"] * 4)

        token = evaluate(grandchild, "print(open('/run/hutch/identity/me').read())")
        claims = str(jwt.decode(token, options={"verify_signature": False}))
        self.assertEqual([run in claims for run in family], [False, False, True])
        self.assertIn("stays the parent's", hutch("fork", root, "--bind=token=env:HOME").stderr)

        must("band", root, "bare")
        self.assertEqual(ask("get('web.test')", *family), [0, 0, 0])
        self.assertIn("parent does not have in force", hutch("band", child, "browsing").stderr)
        must("band", root, "browsing")
        self.assertEqual(ask("get('web.test')", *family), [200, 200, 200])

        ended = must("fork", child, "--name=ended")
        kept = must("checkpoint", ended, "--stop")
        must("revoke", root, "web")
        resumed = must("resume", kept, "--emulate", "--detach", "--without=token")
        self.addCleanup(hutch, "stop", resumed, "--grace=0s")
        self.assertEqual(ask("get('web.test')", resumed), [0])
        self.assertEqual(ask("get('web.test')", grandchild, child, must("fork", root)), [0, 0, 0])
        must("band", grandchild, "browsing")
        self.assertEqual(ask("get('web.test')", grandchild), [0])

    def test_the_network_of_an_orphan_closes_before_it_is_stopped(self):
        _, child, grandchild = self.start()
        before = len(servers.requests)
        evaluate(grandchild, INSISTS)
        island.wait_until(lambda: len(servers.requests) > before + 2)
        runs = json.loads(must("ps", "--format=json"))["runs"]
        os.kill(next(run["pid"] for run in runs if run["id"] == child), signal.SIGKILL)
        (log,) = Path(os.environ["XDG_STATE_HOME"], "hutch/audit").glob(f"{grandchild}*")
        island.wait_until(lambda: '"event":"stop"' in log.read_text())
        served = len(servers.requests)
        hutch("wait", grandchild)
        self.assertLessEqual(len(servers.requests), served + 1)

    def test_the_policys_caps_on_a_run_are_the_familys(self):
        root, child, grandchild = self.start(connections=1, bytes="64KiB")
        evaluate(root, "held = socket.create_connection(('web.test', 80)); held.sendall(b'G')")
        self.assertEqual(ask("get('web.test')", grandchild), [0])
        evaluate(root, "held.sendall(b'ET / HTTP/1.0\\r\\n\\r\\n'); held.recv(999); held.close()")
        island.wait_until(lambda: ask("get('web.test')", grandchild) == [200])

        # A request also fails while the last one's connection is still closing.
        spend = "[get('web.test', Padding='x' * 20000) for _ in range(3)]"
        island.wait_until(lambda: evaluate(child, spend) and "run-bytes" in denials(child))
        self.assertEqual(ask("get('web.test')", root, grandchild), [0, 0])
        self.assertIn("run-bytes", denials(root))
