"""The recipes that have network grants, and one that has none. The manual runs the agent."""

import contextlib
import http.client
import shutil
import socket
import unittest
import urllib.request
from pathlib import Path

import island
import pytest
from runs import Run, enter_island, hutch

pytestmark = pytest.mark.image("nginx", "redis", "code-runner")


def setUpModule():
    enter_island()


class Recipes(unittest.TestCase):
    def start(self, *arguments):
        run = Run(*arguments)
        self.addCleanup(run.kill)
        return run

    def stop(self, run):
        self.assertEqual(hutch("stop", run.name).returncode, 0)
        self.assertEqual(run.end()[0], 0, run.messages())

    def test_nginx(self):
        run = self.start("nginx", "site", f"--bind=web={island.SERVER}:8000")
        self.assertEqual(run.address(), (island.SERVER, 8000))
        with urllib.request.urlopen(
            f"http://{island.SERVER}:8000/", timeout=island.PATIENCE
        ) as reply:
            self.assertEqual(reply.read(), Path("nginx.spec/site/index.html").read_bytes())
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", 8000))
        self.stop(run)
        self.assertEqual(run.records("accept")[0]["grant"], "web")

    def test_nginx_answers_a_revalidation_with_an_edited_page(self):
        def fetch(image, etag):
            run = self.start(image, image, f"--bind=web={island.SERVER}:8000")
            client = http.client.HTTPConnection(*run.address(), timeout=island.PATIENCE)
            with contextlib.closing(client):
                client.request("GET", "/", headers={"If-None-Match": etag})
                reply = client.getresponse()
                answer = reply.status, reply.read(), reply.headers["ETag"]
            self.stop(run)
            return answer

        page = Path(shutil.copytree("nginx.spec", "edited"), "site/index.html")
        page.write_bytes(page.read_bytes().swapcase())
        hutch("build", "--offline", "edited", "-o", "edited.hutch").check_returncode()
        etag = fetch("nginx", '"none"')[2]
        self.assertEqual(fetch("edited", etag)[:2], (200, page.read_bytes()))

    def test_redis_keeps_its_data(self):
        for expected in (b":1\r\n", b":2\r\n"):
            run = self.start("redis", "redis", "--bind=port=6379", "--bind=data=counts")
            with socket.create_connection(run.address(), island.PATIENCE) as client:

                def count(client=client):
                    client.sendall(b"INCR visits\r\n")
                    reply = client.recv(200)
                    return not reply.startswith(b"-LOADING") and [reply]

                self.assertEqual(island.wait_until(count), [expected])
            self.stop(run)

    def test_no_grant_means_no_relay_and_no_gate(self):
        run = self.start("code-runner", "plain")
        island.wait_until(lambda: any("qemu" in name for name in run.children()))
        self.assertNotIn("hutch-gate", run.children())
        print(
            "import os; print({'init', 'relay'} & {*os.listdir('/.hutch')})", file=run.process.stdin
        )
        self.assertEqual(run.end(), (0, "{'init'}\n"))
