"""Live runs: their jail, ps and stop, admission, and what is left when a launcher is killed."""

import json
import os
import socket
import unittest
from pathlib import Path

import pytest
from sandbox import POLICY, STATE, Sandbox, cgroups_of, has_ended, hutch, report, wait_until
from storm import weather

pytestmark = pytest.mark.image("loads")


class Runs(unittest.TestCase):
    def tearDown(self):
        POLICY.unlink(missing_ok=True)
        hutch("ps")

    def test_qemu_is_jailed_and_the_launcher_filtered(self):
        with Sandbox("idle", cpus=1) as sandbox:
            monitor = Path(f"/proc/{sandbox.wait_for().monitor}")
            self.assertNotEqual(sandbox.figure("status", "Uid"), 0)
            self.assertIn("CapEff:\t0000000000000000", (monitor / "status").read_text())
            self.assertEqual((monitor / "environ").read_bytes(), b"")
            mounted = {line.split()[1] for line in (monitor / "mounts").read_text().splitlines()}
            launcher = Path(f"/proc/{sandbox.launcher.pid}/status").read_text()
            self.assertIn("NoNewPrivs:\t1\nSeccomp:\t2", launcher)

            # It has the launcher's filter, and then the jail's and QEMU's own.
            self.assertEqual(
                sandbox.figure("status", "Seccomp_filters"),
                int(launcher.split("Seccomp_filters:")[1].split()[0]) + 2,
            )
            log = Path(sandbox.stop()["audit"]["path"]).read_text().splitlines()
        files = json.loads(log[1])["details"]["host"]["files"]
        self.assertEqual(
            mounted, {"/", "/proc"} | {file["path"] for file in files if file["jailed"]}
        )

    def test_ps_and_stop(self):
        with Sandbox("idle", flags=["--name", "web"], cpus=0.75) as sandbox:
            sandbox.wait_for()
            (run,) = report("ps")["runs"]
            self.assertEqual((run["name"], run["image"]), ("web", "loads"))
            self.assertEqual(
                (run["pid"], run["ceilings"]["millicpus"]), (sandbox.launcher.pid, 750)
            )
            self.assertRegex(hutch("ps").stdout, rf"\nweb +loads +{run['digest'][7:19]} +emulation")
            self.assertEqual(report("audit", "verify", "web")["logs"][0]["state"], "running")
            self.assertEqual((STATE / "runs").stat().st_mode & 0o777, 0o700)

            twin = hutch("run", "loads.hutch", "--emulate", "--name", "web")
            self.assertEqual(twin.returncode, 125)
            self.assertIn('a run called "web" is running already', twin.stderr)

            self.assertEqual(hutch("stop", run["id"]).returncode, 0)
            self.assertTrue(has_ended(sandbox.monitor))
            self.assertEqual((report("ps")["runs"], cgroups_of([run["id"]])), ([], []))
            result = sandbox.finish()
        self.assertEqual(result["status"], 128 + 15)
        verified = hutch("audit", "verify", "web", "--head", result["audit"]["head"])
        self.assertEqual(verified.returncode, 0, verified.stdout)

    def test_stop_ends_a_guest_that_ignores_it(self):
        with Sandbox("deaf", flags=["--name", "deaf"], cpus=1) as sandbox:
            sandbox.wait_for().wait_for(b"deaf\n")
            self.assertEqual(hutch("stop", "deaf", "--grace", "100ms").returncode, 0)
            self.assertEqual(sandbox.finish()["ending"], "stopped")

    def test_the_control_socket_takes_the_sample_and_survives_nonsense(self):
        sample = Path(os.environ["REPO"], "tests/samples/control-1.json").read_bytes()
        with Sandbox("idle", cpus=1) as sandbox:
            sandbox.wait_for()
            folder = os.open(next((STATE / "runs").iterdir()), os.O_PATH)
            self.addCleanup(os.close, folder)
            for request, expected in [
                (b"{", "error"),
                (b"\xff" * 100000, "error"),
                (sample.replace(b"1", b"2"), "error"),
                (sample.replace(b"status", b"exec"), "error"),
                (sample, "digest"),
            ]:
                with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
                    connection.connect(f"/proc/self/fd/{folder}/control")
                    connection.send(request)
                    self.assertIn(expected, json.loads(connection.recv(65536)))

    def test_a_full_node_refuses_until_a_launcher_dies(self):
        POLICY.write_text(json.dumps({"caps": {"node": {"cpus": 1.5}}}))
        with Sandbox("idle", flags=["--name", "first"], cpus=1) as first:
            first.wait_for()
            with Sandbox("exit", "0", cpus=1) as second:
                refusal = second.finish()
        self.assertEqual((refusal["ending"], refusal["status"]), ("refused", 125))
        self.assertIn("caps cpus at 1.5, other runs hold 1 and", refusal["error"])
        self.assertIn("this host is full", hutch("audit", "show", refusal["run"]).stdout)

        wait_until(lambda: has_ended(first.monitor))
        with Sandbox("exit", "7", cpus=1) as third:
            self.assertEqual(third.finish()["status"], 7)
        verified = hutch("audit", "verify", "first")
        self.assertEqual(verified.returncode, 1)
        self.assertIn("first: crashed", verified.stdout)

    def test_a_storm_of_kills_leaves_nothing(self):
        weather(self, runs=24, at_once=4)
