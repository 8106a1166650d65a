"""gc touches nothing in use, and runs wait neither for it nor for each other."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = [pytest.mark.image("busybox"), pytest.mark.needs("strace")]

RUN = ["hutch", "run", "--emulate", "a.tar.zst"]
GC = ["hutch", "gc", "--audit", "--unused", "0s"]
PATIENCE = 40


@pytest.fixture
def cache(monkeypatch):
    """An empty cache, and the image as an archive."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    call("hutch", "export", "busybox.hutch", "--as", "archive", "-o", "a.tar.zst")
    return Path("cache/hutch").absolute()


def call(*command, status=0):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == status, done.stderr
    return done


def state(pattern):
    return sorted(Path(os.environ["XDG_STATE_HOME"], "hutch").glob(pattern))


def copies(cache):
    return sorted(path.parent for path in cache.glob("unpacked/[0-9a-f]*/index.json"))


def largest_blob(copy):
    return max(copy.glob("blobs/sha256/*"), key=lambda blob: blob.stat().st_size)


def flip_a_byte(path):
    """Neither its size nor the time of its last write changes."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def the_guest_runs():
    assert call(*RUN, "--", "echo", "hello").stdout == "hello\n"


@contextmanager
def started(*command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def live_run():
    with started(*RUN, "--", "sh", "-c", "echo up; cat") as run:
        assert run.stdout.readline() == "up\n"
        yield
        run.communicate(timeout=PATIENCE)
        assert run.returncode == 0


@contextmanager
def suspended(command, after, *paths):
    """COMMAND stops after its first such system call on one of PATHS, and goes on at the end."""
    trace = Path(f"{command[1]}.trace")
    strace = ["strace", "-D", "-o", trace, f"--inject={after}:signal=STOP:when=1"]
    with started(*strace, *(f"-P{path}" for path in paths), *command) as process:
        deadline = time.monotonic() + PATIENCE
        while not trace.exists() or "stopped by SIGSTOP" not in trace.read_text():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        yield process
        process.send_signal(signal.SIGCONT)
        process.communicate(timeout=PATIENCE)


def test_a_run_that_starts_during_gc_keeps_all_that_it_uses(cache):
    old = cache / "build/packs/old"
    old.parent.mkdir(parents=True)
    old.touch()
    with suspended(GC, "unlinkat", old) as gc, live_run():
        used = [*state("audit/*"), *state("host/*"), *copies(cache)]
        assert len(used) == 3
        # Only its being in use can save what is this old.
        for path in used:
            os.utime(path, (0, 0))
        gc.send_signal(signal.SIGCONT)
        assert gc.wait(PATIENCE) == 0
        assert [path for path in used if not path.exists()] == []
    assert ": ended: " in call("hutch", "audit", "verify").stdout

    call(*GC)
    assert [*state("audit/*"), *state("host/*"), *state("warm/*"), *cache.glob("unpacked/*")] == []


def test_a_locked_log_stays(cache):
    the_guest_runs()
    with state("audit/*")[0].open() as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        call(*GC)
        assert state("audit/*") == [Path(log.name)]


def test_an_archive_that_is_being_read_stays_however_long_that_takes(cache):
    (cache / "unpacked").mkdir(parents=True, exist_ok=True)  # or the first sync would be for this
    with suspended(["hutch", "inspect", "a.tar.zst"], "fsync") as reader:
        (draft,) = cache.glob("unpacked/.hutch-*")
        os.utime(draft, (0, 0))
        call(*GC)
        assert draft.exists()
    assert reader.returncode == 0


def test_each_run_makes_the_copy_of_its_archive_young(cache):
    the_guest_runs()
    os.utime(copies(cache)[0], (0, 0))
    the_guest_runs()
    call("hutch", "gc")
    assert len(copies(cache)) == 1


def test_a_run_goes_past_a_gc_that_is_suspended_as_it_removes_the_copy(cache):
    the_guest_runs()
    (copy,) = copies(cache)
    # It has claimed the copy by the time that it makes room for the rename.
    with suspended(GC, "unlinkat", f"{copy}.work") as gc, live_run():
        gc.send_signal(signal.SIGCONT)
        assert gc.wait(PATIENCE) == 0
        assert len(copies(cache)) == 1


def test_a_run_goes_past_another_that_is_suspended_as_it_unpacks(cache):
    (cache / "unpacked").mkdir(parents=True, exist_ok=True)
    with suspended([*RUN, "--", "true"], "fsync") as first:
        the_guest_runs()
    assert first.returncode == 0


def test_runs_that_start_together_share_one_copy(cache):
    """The image is small and not trusted, so each run ends once it has a copy."""
    shutil.copy(Path(os.environ["REPO"], "tests/samples/archive-1.tar.zst"), "a.tar.zst")
    runs = [subprocess.Popen(RUN, stderr=subprocess.PIPE, text=True) for _ in range(6)]
    for run in runs:
        assert "the image is not trusted" in run.communicate(timeout=PATIENCE)[1]
    assert len(copies(cache)) == 1


@pytest.mark.needs("faketime")
def test_a_rebuild_gives_up_on_a_gc_that_is_suspended(cache):
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "use.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = call("faketime", "-f", "+0 x500", *RUN, "--rebuild", status=125)
    assert "waiting for `hutch gc`" in done.stderr
    assert "has held the cache for 5m" in done.stderr


def test_a_damaged_copy_is_unpacked_again(cache):
    the_guest_runs()
    (copy,) = copies(cache)
    for damage in (flip_a_byte, lambda path: path.unlink()):
        for path in (largest_blob(copy), copy / "index.json"):
            damage(path)
            the_guest_runs()
            assert copies(cache) == [copy]


def test_a_damaged_copy_is_not_replaced_under_a_run(cache):
    with live_run():
        (copy,) = copies(cache)
        identity = copy.stat().st_ino
        flip_a_byte(largest_blob(copy))
        the_guest_runs()
        assert copy.stat().st_ino == identity


def test_a_damaged_archive_is_refused_though_it_once_ran(cache):
    the_guest_runs()
    flip_a_byte(Path("a.tar.zst"))
    call(*RUN, "--result", "result.json", status=125)
    assert json.loads(Path("result.json").read_text())["ending"] == "refused"


def test_a_sound_copy_is_hashed_by_the_launcher_alone_but_for_once_an_hour(cache):
    def is_opened_before_the_launcher():
        call("strace", "-f", "-o", "trace", "-e", "openat,execve", *RUN, "--", "true")
        before, after = Path("trace").read_text().split('/hutch-launch", [', 1)
        assert blob in after
        return blob in before

    the_guest_runs()
    blob = largest_blob(copies(cache)[0]).name
    assert not is_opened_before_the_launcher()
    (stamps,) = cache.glob("unpacked/*.stamps")
    os.utime(stamps, (time.time() - 3601,) * 2, follow_symlinks=False)
    assert is_opened_before_the_launcher()
    assert not is_opened_before_the_launcher()
