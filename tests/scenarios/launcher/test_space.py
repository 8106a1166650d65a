"""What a guest deletes is freed on the host, and inputs arrive whole without their holes filled."""

import os
from pathlib import Path

import pytest
from live import STATE, hutch, need, shell

pytestmark = pytest.mark.image("roomy")

MIB = 2**20
VOLUME = STATE / "volumes/disk.v1.disk"


def used(path):
    return os.stat(path).st_blocks * 512


def test_what_is_deleted_on_a_volume_is_freed_at_a_checkpoint_and_at_the_end():
    fill = "dd if=/dev/zero of=/disk/big bs=1M count=150 conv=fsync 2>/dev/null; echo written"
    with shell("job", "--band=keep", "--bind=disk=disk", image="roomy.hutch") as run:
        run.ask("echo kept >/disk/note; sync; echo written")
        for end in lambda: need("checkpoint", "job"), run.end:
            run.ask(fill)
            assert used(VOLUME) > 150 * MIB
            run.ask("rm /disk/big; echo removed")
            end()
            assert used(VOLUME) < 10 * MIB
    read = ["--band=keep", "--bind=disk=disk", "--", "cat", "/disk/note"]
    assert need("run", "--emulate", "roomy.hutch", *read) == "kept"


def test_a_sparse_input_takes_no_room_and_arrives_whole():
    Path("in").mkdir()
    with open("in/sparse", "wb") as file:
        for offset in 8192, 2**30 + 1:
            file.seek(offset)
            file.write(b"data")
        file.truncate(2**31)
    with shell("job", "--band=read", "--bind=in=in", image="roomy.hutch") as run:
        held = Path(f"/proc/{run.pid}/fd").iterdir()
        (disk,) = (fd for fd in held if "/hutch/inputs/" in os.readlink(fd))
        assert used(disk) < MIB
        assert run.ask("stat -c %s /in/sparse") == str(2**31)
        for offset, content in (8191, ".data."), (2**30, ".data."), (2**31 - 6, "......"):
            read = f"dd if=/in/sparse bs=1 skip={offset} count=6 2>/dev/null"
            assert run.ask(f"{read} | tr '\\0' .; echo") == content


@pytest.mark.parametrize("path", ["/proc/version", "/sys/devices/system/cpu/possible"])
def test_an_input_that_reports_a_wrong_size_arrives_whole(path):
    read = ["--band=read", f"--bind=in={path}", "--", "cat", "/in"]
    assert need("run", "--emulate", "roomy.hutch", *read) == Path(path).read_text().strip()


def test_an_input_with_no_size_and_no_end_is_refused():
    done = hutch("run", "--emulate", "roomy.hutch", "--bind=in=/proc/self/pagemap", "--", "true")
    assert done.returncode == 125
    assert "does not tell its size, and has more than 64MiB" in done.stderr
