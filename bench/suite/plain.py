"""The baselines' side: the same QEMU and accelerator, with no verification, jail or record."""

import json
import os
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Any

from .images import Image
from .measure import Bench

# What hutch's kernels are spared, as far as Debian's takes the same words.
QUIET_BOOT = "console=ttyS0 quiet reboot=t panic=-1 noreplace-smp no_timer_check tsc=reliable"

MICROVM = "microvm,acpi=off,pit=on,pic=on,rtc=on"

# From guest/wire.h.
READY, ARGUMENT, START, DATA, EXIT = 1, 2, 5, 6, 14
HEADER = struct.Struct("<HHI")


def qemu(bench: Bench, mebibytes: int, machine: str = MICROVM) -> list[str]:
    accelerator = "kvm -cpu host" if bench.has_kvm else "tcg,tb-size=64 -cpu max,-erms,-fsrm"
    return (
        "qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot "
        f"-machine {machine} -m {mebibytes} -accel {accelerator}"
    ).split()


class Machine:
    """An image of hutch's in a bare QEMU, with as much of the wire as it takes to talk to it."""

    def __init__(self, bench: Bench, image: Image, mebibytes: int, state: Path | None = None):
        self.wire, wire = socket.socketpair()
        self.monitor, monitor = socket.socketpair()
        self.frames, self.answers = self.wire.makefile("rb"), self.monitor.makefile("rb")
        fds = [wire.detach(), monitor.detach(), os.open(state or os.devnull, os.O_RDONLY)]
        devices = (
            "-global virtio-mmio.force-legacy=false -global migration.store-global-state=off "
            "-device virtio-serial-device,max_ports=2 "
            f"-chardev socket,id=wire,fd={fds[0]} -device virtserialport,chardev=wire,nr=1 "
            f"-chardev socket,id=qmp,fd={fds[1]} -qmp chardev:qmp "
            "-device virtio-blk-device,drive=root -serial null"
        ).split()
        root = {"driver": "file", "node-name": "root", "read-only": True}
        root["filename"] = str(image.blob("root"))
        boot = ["-kernel", str(image.blob("kernel")), "-blockdev", json.dumps(root), "-append"]
        boot += [f"{QUIET_BOOT} root=/dev/vda rootfstype=erofs ro init=/.hutch/init"]
        boot += ["-incoming", f"fd:{fds[2]}"] if state else []
        self.process = subprocess.Popen([*qemu(bench, mebibytes), *devices, *boot], pass_fds=fds)
        for fd in fds:
            os.close(fd)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.frames.close()
        self.answers.close()
        self.wire.close()
        self.monitor.close()

    def send(self, kind: int, payload: bytes) -> None:
        self.wire.sendall(HEADER.pack(kind, 0, len(payload)) + payload)

    def expect(self, wanted: int) -> None:
        """Passes over other frames, but not over the last."""
        while True:
            kind, _, length = HEADER.unpack(self.frames.read(HEADER.size))
            payload = self.frames.read(length)
            if kind == wanted:
                return
            if kind == EXIT:
                raise SystemExit(f"the guest ended early: {payload!r}")

    def start(self, command: list[str], scratch: int) -> None:
        for argument in command:
            self.send(ARGUMENT, argument.encode())
        self.send(START, struct.pack("<Q32sQ8x", time.time_ns(), os.urandom(32), scratch) + b"/")

    def ask(self, line: str) -> None:
        self.send(DATA, f"{line}\n".encode())
        self.expect(DATA)

    def call(self, command: str, arguments: dict[str, Any], fd: int | None = None) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments, "id": 0}).encode()
        socket.send_fds(self.monitor, [request], [] if fd is None else [fd])
        return next(answer for answer in map(json.loads, self.answers) if "id" in answer)

    def save(self, state: Path) -> None:
        """QEMU's own migration into a file, unthrottled, and not synced."""
        events = {"capability": "events", "state": True}  # asking all the time would slow it down
        self.call("qmp_capabilities", {})
        self.call("stop", {})
        with state.open("xb") as file:
            self.call("getfd", {"fdname": "state"}, file.fileno())
        self.call("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        self.call("migrate-set-capabilities", {"capabilities": [events]})
        self.call("migrate", {"uri": "fd:state"})
        while (status := self.call("query-migrate", {})["return"]["status"]) != "completed":
            if status == "failed":
                raise SystemExit("QEMU could not save the guest")
            self.answers.readline()
        # It says "completed" a moment before it lets the guest go on.
        while self.call("query-status", {})["return"]["status"] == "finish-migrate":
            time.sleep(0.0005)
        if "error" in (answer := self.call("cont", {})):
            raise SystemExit(f"QEMU does not go on: {answer}")
