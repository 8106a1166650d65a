"""Guests that lean on a ceiling stay under it, as the host's kernel sees them."""

import json
import os
import sys
import time
import unittest
from pathlib import Path

import pytest
from sandbox import MIB, Sandbox, report, wait_until

pytestmark = [pytest.mark.alone, pytest.mark.image("loads")]

WINDOW_SECONDS = 3
GUEST_RAM = (48 + 16) * MIB
MEMORY_CEILING = GUEST_RAM + 128 * MIB  # under emulation; see docs/limits.md


def idle_seconds():
    fields = Path("/proc/stat").read_text().split()
    return (int(fields[4]) + int(fields[5])) / os.sysconf("SC_CLK_TCK")


def rates(*gauges):
    """How fast each gauge rises over one window."""
    began, before = time.monotonic(), [gauge() for gauge in gauges]
    time.sleep(WINDOW_SECONDS)
    after, span = [gauge() for gauge in gauges], time.monotonic() - began
    return [(last - first) / span for first, last in zip(before, after, strict=True)]


class Ceilings(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        (cls.host,) = (
            check
            for check in report("doctor", "--without=mirror")["checks"]
            if check["name"] == "ceilings"
        )

    @classmethod
    def tearDownClass(cls):
        report("ps")  # sweeps up after the launchers that were killed

    def need_cgroups(self):
        if not self.host["fine"]:
            self.skipTest(self.host["finding"])

    def assert_under(self, used, ceiling):
        print(f"{self.id()}: {used / ceiling:.1%} of the ceiling", file=sys.stderr)
        self.assertLess(used, 1.1 * ceiling)

    def assert_reached(self, name, used, ceiling, idle, result):
        self.assert_under(used, ceiling)
        if used < 0.8 * ceiling and idle < 0.2:
            self.skipTest("under its ceiling, but the host was too busy for it to be reached")
        self.assertGreater(used, 0.8 * ceiling)
        self.assertIn(name, result["measured_by_host"]["ceilings_reached"])

    def test_spinning_on_every_vcpu(self):
        self.need_cgroups()
        for cpus in (0.5, 1.25):
            with self.subTest(cpus=cpus), Sandbox("spin", cpus=cpus) as sandbox:
                used, idle = rates(sandbox.wait_for().cpu_seconds, idle_seconds)
                self.assert_reached("cpus", used, cpus, idle, sandbox.stop())

    def test_allocating_without_end(self):
        self.need_cgroups()
        with Sandbox("allocate", cpus=1) as sandbox:
            sandbox.wait_for()
            wait_until(lambda: sandbox.guest_ram() > 0.9 * GUEST_RAM)
            time.sleep(WINDOW_SECONDS)
            self.assert_under(sandbox.figure("status", "VmHWM") * 1024, MEMORY_CEILING)
            measured = sandbox.stop()["measured_by_host"]
        self.assertLessEqual(measured["memory_peak_bytes"], MEMORY_CEILING)
        self.assertIn("memory", measured["ceilings_reached"])

    def test_forking_without_end(self):
        with Sandbox("fork", cpus=1) as sandbox:
            sandbox.wait_for().wait_for(b"full\n")
            self.assert_under(sandbox.figure("status", "VmHWM") * 1024, MEMORY_CEILING)
            self.assertLess(sandbox.figure("status", "Threads"), 80)

    def test_filling_scratch(self):
        with Sandbox("scratch", cpus=1) as sandbox:
            before = sandbox.wait_for().wait_for(b"empty\n").guest_ram()
            sandbox.launcher.stdin.close()
            sandbox.wait_for(b"full\n")
            self.assert_under(sandbox.guest_ram() - before, 16 * MIB)
            self.assertGreater(sandbox.guest_ram() - before, 8 * MIB)

    def hammer(self, block_size, key):
        with Sandbox("volume", block_size, cpus=1, io="2MiB/s") as sandbox:
            sandbox.wait_for()
            time.sleep(1)  # the throttle's first burst
            return *rates(lambda: sandbox.figure("io", key), idle_seconds), sandbox.stop()

    def test_hammering_a_volume_with_bytes(self):
        used, idle, result = self.hammer("64k", "wchar")
        self.assert_reached("io", used, 2 * MIB, idle, result)

    def test_hammering_a_volume_with_operations(self):
        used, idle, result = self.hammer("4k", "wchar")
        self.assert_reached("io", used / 4096, 2 * MIB / 16384, idle, result)

    def test_flooding_stdout(self):
        with Sandbox("flood", cpus=1, output="1MiB") as sandbox:
            result = sandbox.finish()
        self.assert_under(len(sandbox.output), MIB)
        self.assertEqual((result["ending"], result["limit"]), ("limit", "output"))
        self.assertIn("output", result["measured_by_host"]["ceilings_reached"])
        records = map(json.loads, Path(result["audit"]["path"]).read_text().splitlines())
        self.assertIn({"limit": "output"}, [record["details"] for record in records])

    def test_a_quiet_guest_reaches_nothing(self):
        with Sandbox("exit", "0", cpus=1) as sandbox:
            self.assertEqual(sandbox.finish()["measured_by_host"]["ceilings_reached"], [])

    def test_the_kernel_holds_the_monitor_to_its_memory(self):
        self.need_cgroups()
        with Sandbox("idle", cpus=1) as sandbox:
            lines = Path(f"/proc/{sandbox.wait_for().monitor}/cgroup").read_text().splitlines()
        paths = dict(line.split(":", 2)[1:] for line in lines)
        limit = (
            f"memory{paths['memory']}/memory.limit_in_bytes"
            if "memory" in paths
            else f".{paths['']}/memory.max"
        )
        self.assertEqual(Path("/sys/fs/cgroup", limit).read_text(), f"{MEMORY_CEILING}\n")
