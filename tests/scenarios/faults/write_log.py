"""Replays what Linux's dm-log-writes recorded of a disk with ext4, up to any moment."""

import os
import struct
import subprocess
from dataclasses import dataclass

from strict_disk import copy

MAGIC = 0x6A736677736872
HEAD, ENTRY = struct.Struct("<QQQI"), struct.Struct("<QQQQ")
FLUSH, FORCED, DISCARD, MARK = 1, 2, 4, 8


@dataclass
class Record:
    offset: int
    data: bytes
    flags: int
    mark: str


def read(path):
    """A write is listed only once a flush has followed, so a mark has no unsafe one before it."""
    with open(path, "rb") as log:
        magic, _, count, sector_size = HEAD.unpack(log.read(HEAD.size))
        if magic != MAGIC:
            raise ValueError(f"{path} is no log of writes")
        log.seek(sector_size)
        for _ in range(count):
            head = log.read(sector_size)
            sector, sectors, flags, length = ENTRY.unpack_from(head)
            data = b"" if flags & DISCARD else log.read(sectors * sector_size)
            mark = head[ENTRY.size :][:length].decode() if flags & MARK else ""
            yield Record(sector * sector_size, data, flags, mark)


def cuts(records, chance):
    """Yields a position, what is kept of the unflushed writes there, and all writes that are."""
    safe, unsafe = [], []
    for position, record in enumerate(records):
        if record.flags & (FLUSH | FORCED) and len(unsafe) > 1:
            yield position, "some", safe + [write for write in unsafe if chance.random() < 0.5]
        unsafe += [record] if record.data else []
        if record.mark or (unsafe and record.flags & (FLUSH | FORCED)):
            safe, unsafe = safe + unsafe, []
            yield position, "nothing", safe


def lay(base, writes, scratch, folder):
    """Puts in FOLDER what the next mount would find, once it has replayed the journal."""
    copy(base, scratch)
    with open(scratch, "r+b") as image:
        for write in writes:
            os.pwrite(image.fileno(), write.data, write.offset)
    for command in [
        ["e2fsck", "-p", "-E", "journal_only"],
        ["debugfs", "-R", f'rdump / "{folder}"'],
    ]:
        subprocess.run([*command, scratch], check=True, capture_output=True)
    (folder / "lost+found").rmdir()
