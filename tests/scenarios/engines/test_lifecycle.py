"""hutch-oci, driven with the calls that the OCI runtime specification defines."""

import ctypes
import json
import os
import select
import shutil
import socket
import stat
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import pytest

pytestmark = [pytest.mark.image("busybox", "pod"), pytest.mark.needs("unshare")]

ENTRY_POINT = "/needs-the-hutch-oci-runtime"
SETTINGS = Path(os.environ["XDG_CONFIG_HOME"], "hutch/oci.json")
PR_SET_CHILD_SUBREAPER = 36
IN_OPEN = 0x20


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

    def call(self, *words, expect=0, output=subprocess.PIPE, given=None):
        log = self.bundle / "log.json"
        options = ["--root", self.bundle / "state", "--log", log, "--log-format", "json"]
        command = ["hutch-oci", *options, *words]
        done = subprocess.run(command, input=given, stdout=output, stderr=output)
        self.error = json.loads(log.read_text().splitlines()[-1])["msg"] if log.exists() else ""
        self.assertEqual(done.returncode, expect, self.error)
        return done.stdout

    def create(self, script, *options, expect=0, terminal=False, **config):
        arguments = ["sh", "-c", script] if script else []
        process = {"args": [ENTRY_POINT, *arguments], "terminal": terminal}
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
        self.call("kill", "--all", "c", "9")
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

    def test_exec_waits_for_the_executor(self):
        shutil.rmtree(self.image)
        shutil.copytree("pod.hutch", self.image)
        process = self.bundle / "process.json"
        process.write_text(json.dumps({"args": ["busybox", "sh", "-c", "cat; exit 3"]}))
        self.create(None)
        self.call("exec", "--process", process, "c", expect=1)
        self.assertIn("container not running", self.error)
        self.call("start", "c")
        self.assertEqual(self.call("exec", "--process", process, "c", given=b"in", expect=3), b"in")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_an_exec_keeps_its_variables_to_itself_and_ends_with_its_container(self):
        shutil.rmtree(self.image)
        shutil.copytree("pod.hutch", self.image)
        process, pid = self.bundle / "process.json", self.bundle / "exec.pid"
        script = 'echo "$WORD"; exec busybox yes'
        process.write_text(
            json.dumps({"args": ["busybox", "sh", "-c", script], "env": ["WORD=a=b"]})
        )
        self.create(None, linux={"cgroupsPath": f"hutch-test-{os.getpid()}"})
        self.call("start", "c")
        os.environ["XDG_STATE_HOME"] += "/elsewhere"
        reader, writer = os.pipe()
        self.call("exec", "--process", process, "--detach", "--pid-file", pid, "c", output=writer)
        self.assertEqual(os.read(reader, 4), b"a=b\n")
        self.assertNotIn(b"a=b", Path(f"/proc/{pid.read_text()}/cmdline").read_bytes())
        for _ in range(600):
            if not select.select([], [writer], [], 0)[1]:
                break
            time.sleep(0.1)
        self.call("delete", "--force", "c")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(int(pid.read_text()), 0)[1]), -9)

    def cgroups_of(self, pid):
        lines = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().split()]
        paths = {names: path for _, names, path in lines if {"cpu", "memory"} & {*names.split(",")}}
        paths = paths or {"": lines[-1][2]}
        return [Path(f"/sys/fs/cgroup/{names}{path}") for names, path in paths.items()]

    def update(self, expect=0, **resources):
        given = json.dumps(resources).encode()
        self.call("update", "--resources", "-", "c", given=given, expect=expect)
        status = json.loads(subprocess.check_output(["hutch", "ps", "--format", "json"]))
        return [status["runs"][0]["ceilings"][key] for key in ("millicpus", "memory_bytes")]

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_the_engines_cgroup_and_its_limits(self):
        name = f"hutch-test-{os.getpid()}"
        limits = {"cpu": {"quota": 80000}, "memory": {"limit": 256 << 20}}
        self.create("sleep 100", linux={"cgroupsPath": name, "resources": limits})
        launcher = (self.bundle / "pid").read_text()
        cgroups = self.cgroups_of(launcher)
        self.assertEqual({cgroup.name for cgroup in cgroups}, {name})
        self.addCleanup(self.call, "delete", "--force", "d")
        self.call("create", "--bundle", self.bundle, "d", expect=1, output=subprocess.DEVNULL)
        self.assertIn("has processes already", self.error)

        self.call("start", "c")
        self.assertEqual(self.update(cpu={"quota": 50000}), [500, (256 + 128) << 20])
        self.assertEqual(self.update(memory={"limit": 128 << 20}), [500, (128 + 128) << 20])
        self.assertEqual(self.update(**limits), [800, (256 + 128) << 20])
        for more in (
            {"cpu": {"quota": -1}},
            {"cpu": {"quota": 1000}, "memory": {"limit": 300 << 20}},
        ):
            self.assertEqual(self.update(expect=1, **more), [800, (256 + 128) << 20])
            self.assertIn("can't rise", self.error)

        children = Path(f"/proc/{launcher}/task/{launcher}/children")
        for _ in range(600):
            if len(worker_and_monitor := children.read_text().split()) == 2:
                break
            time.sleep(0.1)
        for inner, outer in zip(self.cgroups_of(worker_and_monitor[1]), cgroups, strict=True):
            self.assertTrue(inner.is_relative_to(outer), inner)
        self.call("delete", "--force", "c")
        self.assertEqual([cgroup for cgroup in cgroups if cgroup.exists()], [])

    def refuse_unopened(self, path, kind, reason):
        path.unlink(missing_ok=True)
        os.mknod(path, kind | 0o644, os.stat("/dev/null").st_rdev)
        libc = ctypes.CDLL(None)
        with open(libc.inotify_init(), "rb") as openings:
            self.assertGreater(libc.inotify_add_watch(openings.fileno(), bytes(path), IN_OPEN), 0)
            self.call("create", "--bundle", self.bundle, "c", expect=1, output=subprocess.DEVNULL)
            self.assertEqual(select.select([openings], [], [], 0)[0], [])
        self.assertIn(reason, self.error)
        path.unlink()

    def refuse_everywhere(self, kind, name):
        self.create("true", mounts=[{"destination": "/etc/resolv.conf", "source": "resolver"}])
        self.call("delete", "c")
        self.refuse_unopened(self.bundle / "resolver", kind, "resolv.conf is not a regular file")
        for path in self.image / "stray", *self.image.glob("blobs/*/*"), self.image / "index.json":
            self.refuse_unopened(path, kind, f"{path.name} is {name}")
        self.refuse_unopened(self.bundle / "config.json", kind, "is not a regular file")

    def test_no_pipe_in_a_bundle_is_opened(self):
        self.refuse_everywhere(stat.S_IFIFO, "a pipe")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_no_device_in_a_bundle_is_opened(self):
        self.refuse_everywhere(stat.S_IFCHR, "a device")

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
        self.assertIn("hutch-image is a link", self.error)

    @unittest.skipIf({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()), "has KVM")
    def test_only_the_host_chooses_emulation(self):
        SETTINGS.unlink()
        self.create("echo booted", annotations={"hutch.emulate": "true"})
        self.call("start", "c")
        self.assertEqual(self.exit_status(), 125)
        self.assertIn("--emulate", self.output.read())
