"""hutch-oci, driven with the calls that the OCI runtime specification defines."""

import ctypes
import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

import pytest

pytestmark = [pytest.mark.image("busybox"), pytest.mark.needs("unshare")]

ENTRY_POINT = "/needs-the-hutch-oci-runtime"
SETTINGS = Path(os.environ["XDG_CONFIG_HOME"], "hutch/oci.json")
PR_SET_CHILD_SUBREAPER = 36


def setUpModule():
    # As an engine's shim does, to learn the exit status of a process that it did not start itself.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


class Lifecycle(unittest.TestCase):
    def setUp(self):
        self.bundle = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.image = self.bundle / "rootfs/hutch-image"
        shutil.copytree("busybox.hutch", self.image)
        shutil.copy(Path(os.environ["REPO"], "tests/samples/oci-settings-1.json"), SETTINGS)
        self.addCleanup(self.call, "delete", "--force", "c")

    def call(self, *words, expect=0, output=subprocess.PIPE):
        log = self.bundle / "log.json"
        options = ["--root", self.bundle / "state", "--log", log, "--log-format", "json"]
        done = subprocess.run(["hutch-oci", *options, *words], stdout=output, stderr=output)
        self.error = json.loads(log.read_text().splitlines()[-1])["msg"] if log.exists() else ""
        self.assertEqual(done.returncode, expect, self.error)
        return done.stdout

    def create(self, script, *options, expect=0, terminal=False, **config):
        process = {"args": [ENTRY_POINT, "sh", "-c", script], "terminal": terminal}
        config |= {"root": {"path": "rootfs"}, "process": process}
        (self.bundle / "config.json").write_text(json.dumps(config))
        reader, writer = os.pipe()
        self.output = self.enterContext(open(reader))
        options += ("--bundle", self.bundle, "--pid-file", self.bundle / "pid")
        self.call("create", *options, "c", expect=expect, output=writer)
        os.close(writer)

    def status(self):
        return json.loads(self.call("state", "c"))["status"]

    def exit_status(self):
        return os.waitstatus_to_exitcode(os.waitpid(int((self.bundle / "pid").read_text()), 0)[1])

    def test_states_signals_and_exit_status(self):
        self.create("trap 'exit 9' USR1; echo ready; while :; do sleep 0.1; done")
        self.assertEqual(self.status(), "created")
        self.assertEqual(select.select([self.output], [], [], 0.2)[0], [])
        self.call("start", "c")
        self.assertIn("ready\n", iter(self.output.readline, ""))
        self.assertEqual(self.status(), "running")
        self.call("start", "c", expect=1)
        self.call("delete", "c", expect=1)
        self.call("exec", "--process", "process.json", "c", expect=1)
        self.assertIn("exec is refused", self.error)

        self.call("kill", "c", "SIGUSR1")
        self.assertEqual(self.exit_status(), 9)
        self.assertEqual(self.status(), "stopped")
        self.call("kill", "c", "9", expect=1)
        self.call("delete", "c")
        self.call("state", "c", expect=1)
        self.assertIn("does not exist", self.error)

    def test_a_terminal(self):
        with socket.socket(socket.AF_UNIX) as console:
            console.bind("console")
            console.listen()
            self.create(
                "test -t 0 && echo is-a-terminal", "--console-socket=console", terminal=True
            )
            with console.accept()[0] as connection:
                terminal = socket.recv_fds(connection, 64, 1)[1][0]
        self.call("start", "c")
        self.assertEqual(self.exit_status(), 0)
        self.assertIn(b"is-a-terminal", os.read(terminal, 4096))

    def test_a_pause_container_runs_nothing(self):
        shutil.rmtree(self.image)
        self.create("unused", annotations={"io.kubernetes.cri.container-type": "sandbox"})
        self.call("start", "c")
        self.assertEqual(self.status(), "running")
        self.call("kill", "c")
        self.assertEqual(self.exit_status(), 0)

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_the_containers_network_is_joined(self):
        pod = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=-1, stdout=-1
        )
        self.enterContext(pod).stdout.readline()
        path = f"/proc/{pod.pid}/ns/net"
        self.create("true", linux={"namespaces": [{"type": "network", "path": path}]})
        ours = f"/proc/{(self.bundle / 'pid').read_text()}/ns/net"
        self.assertEqual(os.readlink(ours), os.readlink(path))

    def test_hooks_are_not_run(self):
        hook = {"path": "/usr/bin/touch", "args": ["touch", str(self.bundle / "ran")]}
        self.create("true", hooks={"prestart": [hook], "poststart": [hook]})
        self.call("start", "c")
        self.assertEqual(self.exit_status(), 0)
        self.assertFalse((self.bundle / "ran").exists())

    def test_an_ordinary_container_or_a_link_is_refused(self):
        shutil.rmtree(self.image)
        self.create("true", expect=1)
        self.assertIn("wraps no hutch image", self.error)
        self.image.symlink_to(Path("busybox.hutch").resolve())
        self.create("true", expect=1)
        self.assertIn("wraps no hutch image", self.error)

    @unittest.skipIf({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()), "has KVM")
    def test_only_the_host_chooses_emulation(self):
        SETTINGS.unlink()
        self.create("echo booted", annotations={"hutch.emulate": "true"})
        self.call("start", "c")
        self.assertEqual(self.exit_status(), 125)
        self.assertIn("--emulate", self.output.read())
