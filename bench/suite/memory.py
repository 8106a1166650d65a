"""What an idle guest costs the host, among a hundred of its kind."""

import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from . import images, plain
from .measure import Bench, Command, Comparison

GUESTS = 100


def family(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family(int(child)))]


def proportional_mebibytes(pid: int) -> float:
    rollups = (Path(f"/proc/{member}/smaps_rollup").read_text() for member in family(pid))
    return sum(int(re.findall(r"^Pss: +(\d+)", text, re.M)[0]) for text in rollups) / 1024


def memory_file_mebibytes(pids: list[int]) -> float:
    """Unmapped pages are in no PSS, so each file counts in full; mapped ones thus count twice."""
    links = (link for pid in pids for link in Path(f"/proc/{pid}/fd").iterdir())
    files = (link.stat() for link in links if str(link.readlink()).startswith("/memfd:"))
    return sum({file.st_ino: file.st_blocks for file in files}.values()) / 2048


def crowd(command: Command, *, is_paused: bool) -> list[float]:
    """Starts the guests one after the other, and weighs each once all have greeted."""
    with ExitStack() as stack:
        pids = []
        for _ in range(GUESTS):
            quiet = subprocess.DEVNULL
            guest = subprocess.Popen(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet)
            stack.enter_context(guest)
            stack.callback(guest.kill if is_paused else guest.terminate)
            if not any(b"Hello, world!" in line for line in guest.stdout or []):
                raise SystemExit(f"{command[0]} ended without a greeting")
            if is_paused:
                guest.send_signal(signal.SIGSTOP)
            pids.append(guest.pid)
        files = memory_file_mebibytes([member for pid in pids for member in family(pid)])
        weights = [proportional_mebibytes(pid) + files / GUESTS for pid in pids]
    return weights


def available_mebibytes() -> float:
    return int(re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[0]) / 1024


def compare(bench: Bench) -> list[Comparison]:
    idle = images.build(bench, "bench/guests/idle")
    cloud = plain.cloud_guest(bench, idle.program("idle"))
    comparison = Comparison(f"an idle hello, of {GUESTS}", plain.CLOUD, "MiB", target=1 / 4)

    needed = GUESTS * 2 * plain.CLOUD_MEBIBYTES
    if available_mebibytes() < needed:
        comparison.skipped = f"the baseline may need {needed} MiB of free memory"
        return [comparison]
    try:
        comparison.ours = crowd(idle.run, is_paused=False)
        # Under emulation the timers of a few dozen of these take all of two cores.
        comparison.theirs = crowd(cloud, is_paused=True)
    except PermissionError:
        comparison.skipped = "only root may read a launcher's memory map"
    return [comparison]
