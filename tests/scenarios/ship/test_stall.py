"""A registry that stops sending. hutch waits 30 seconds, four times."""

import time
import unittest

import pytest
from harness.registry import Registry
from users import IMAGE, Proxy, User

pytestmark = [pytest.mark.image("hello"), pytest.mark.needs("docker-registry"), pytest.mark.slow]


class Stall(unittest.TestCase):
    def test_ends_with_an_error(self):
        registry = Registry(type(self), guarded=False)
        user = User(self, registry, is_builder=True)
        user.push(IMAGE, f"{registry.host}/stalled:1")

        def stall(exchange):
            if exchange.command == "GET" and "/blobs/" in exchange.path:
                time.sleep(200)

        user.hutch("pull", f"{Proxy(self, registry, stall).host}/stalled:1", expect=2)
        self.assertIn("slow", user.errors)
        self.assertEqual(list(user.home.iterdir()), [])
