"""Two hundred runs, twenty at a time, with launchers killed at random, leave nothing behind."""

import unittest

import pytest
from storm import weather

pytestmark = [pytest.mark.slow, pytest.mark.image("loads")]


class Storm(unittest.TestCase):
    def test_nothing_is_left(self):
        weather(self, runs=200, at_once=20)
