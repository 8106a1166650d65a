"""What runs take of the host's memory, in MiB. Only root may read a launcher's memory map."""

import re
from collections import Counter
from pathlib import Path

# The kernel's own memory, by the fields of /proc/meminfo. KVM's page tables are the secondary ones.
KERNELS = {
    "slab": "Slab",
    "page tables": "PageTables",
    "KVM's page tables": "SecPageTables",
    "vmalloc, with stacks": "VmallocUsed",
    "per-CPU": "Percpu",
}
ROLES = {"hutch-worker": "worker", "hutch-monitor": "monitor", "qemu-system-x86": "monitor"}


def members(run: str) -> list[int]:
    """The processes of the run with that id: those in its cgroups, and their parent."""
    jailed = [
        int(path.parent.name)
        for path in Path("/proc").glob("[0-9]*/cgroup")
        if f"/hutch-{run}" in read_if_there(path)
    ]
    return [int(field(Path(f"/proc/{jailed[0]}/status").read_text(), "PPid")), *jailed]


def family(supervisor: int) -> list[int]:
    children = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
    return [supervisor, *map(int, children)]


def read_if_there(path: Path) -> str:
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def field(text: str, name: str) -> float:
    return float(sum(map(int, re.findall(rf"^{name}:\s+(\d+)", text, re.M))))


def proportional(pids: list[int]) -> dict[str, float]:
    """The PSS of one run's processes, by role."""
    shares: Counter[str] = Counter(supervisor=0, worker=0, monitor=0)
    for pid in pids:
        role = ROLES.get(Path(f"/proc/{pid}/comm").read_text().strip(), "supervisor")
        shares[role] += int(field(Path(f"/proc/{pid}/smaps_rollup").read_text(), "Pss"))
    return {role: share / 1024 for role, share in shares.items()}


def host() -> dict[str, float]:
    """All that is in use and is no cache, and the kernel's part of that."""
    text = Path("/proc/meminfo").read_text()
    parts = {name: field(text, key) for name, key in KERNELS.items()}
    caches = field(text, "Active\\(file\\)") + field(text, "Inactive\\(file\\)")
    parts["in all"] = field(text, "MemTotal") - field(text, "MemFree") - caches
    return {name: size / 1024 for name, size in parts.items()}
