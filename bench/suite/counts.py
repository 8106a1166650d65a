"""What some work makes the whole host do, counted by the kernel's tracing, which slows it down.

That includes what systemd does for a run. It leaves out this process's own system calls.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .measure import HUTCH, Counts, output

TRACING = Path("/sys/kernel/tracing")
INSTANCE = TRACING / "instances/hutch_bench"
PROBE = "hutch_bench/hashed"
HASHER = "SHA256_Update"

CLONE_THREAD, CLONE_UNTRACED = 0x10000, 0x800000  # the kernel's own threads have the second
# On x86-64: read, write and their kin, sendfile, the sockets' four, splice and copy_file_range.
COPYING_CALLS = [0, 1, 17, 18, 19, 20, 40, 44, 45, 46, 47, 275, 278, 295, 296, 326, 327, 328]


def append(path: Path, line: str) -> None:
    """Not with open(), which would seek."""
    fd = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(fd, line.encode())
    finally:
        os.close(fd)


def hashers() -> set[str]:
    """Where SHA-256 is fed, as FILE:OFFSET: in hutch's programs, or the library that they load."""
    programs = [HUTCH.resolve(), HUTCH.resolve().with_name("hutch-launch")]
    listings = [(program, output(["nm", "--defined-only", program])) for program in programs]
    for library in re.findall(r"=> (\S+/libcrypto\S+)", output(["ldd", *programs])):
        listings.append((Path(library), output(["nm", "--dynamic", library])))
    # GNU ld gives code the address that is its offset in the file.
    return {
        f"{path}:0x{address}"
        for path, listing in listings
        for address in re.findall(rf"^(\w+) [Tt] {HASHER}\b", listing, re.M)
    }


def tally(event: str, field: str) -> dict[int, int]:
    """The sums of FIELD in the event's histogram, by key."""
    lines = (INSTANCE / "events" / event / "hist").read_text()
    return {int(key): int(n) for key, n in re.findall(rf"(\d+) }}.*\b{field}: +(\d+)", lines)}


def totals() -> Counts:
    tasks = tally("task/task_newtask", "hitcount")
    threads = sum(
        count for flags, count in tasks.items() if flags & (CLONE_THREAD | CLONE_UNTRACED)
    )
    moved = tally("raw_syscalls/sys_exit", "ret")
    return {
        "processes": sum(tasks.values()) - threads,
        "threads": threads,
        "system calls": sum(tally("raw_syscalls/sys_enter", "hitcount").values()),
        "VM exits": sum(tally("kvm/kvm_exit", "hitcount").values()),
        "page faults": int(re.findall(r"pgfault (\d+)", Path("/proc/vmstat").read_text())[0]),
        "KiB copied": sum(moved.get(call, 0) for call in COPYING_CALLS) >> 10,
        "KiB hashed": sum(tally(PROBE, "size").values()) >> 10,
    }


def count(action: Callable[[], object]) -> Counts:
    before = totals()
    action()
    return {name: total - before[name] for name, total in totals().items()}


@contextmanager
def counter() -> Iterator[Callable[[Callable[[], object]], Counts]]:
    """Gives a function that does some work and counts. Only root may trace; others get nothing."""
    if not os.access(INSTANCE.parent, os.W_OK):
        yield lambda action: (action(), Counts())[1]
        return
    others = f"common_pid != {os.getpid()}"
    histograms = {
        "task/task_newtask": "keys=clone_flags",
        "raw_syscalls/sys_enter": f"keys=common_type if {others}",
        "raw_syscalls/sys_exit": f"keys=id:vals=ret if ret > 0 && {others}",
        "kvm/kvm_exit": "keys=common_type",
        PROBE: "keys=common_type:vals=size",
    }
    with ExitStack() as stack:
        for place in hashers():
            append(TRACING / "uprobe_events", f"p:{PROBE} {place} size=%dx:u64")
        stack.callback(append, TRACING / "uprobe_events", f"-:{PROBE}")
        INSTANCE.mkdir()
        stack.callback(INSTANCE.rmdir)
        for event, histogram in histograms.items():
            append(INSTANCE / "events" / event / "trigger", f"hist:{histogram}")
        yield count
