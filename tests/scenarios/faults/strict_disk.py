"""The least that a file system may keep in a power cut, worked out from the syncs that it sees.

A file's content is safe once that file is synced, and a name once its folder is. Of the rest, a cut
keeps any part, in any order. Only a rename stays one step. Real file systems keep more, which hides
a missing sync.
"""

import errno
import os
import stat
from dataclasses import dataclass
from pathlib import Path

SECTOR = 512


def copy(source, target, size=None):
    """Keeps the holes."""
    with open(source, "rb") as old, open(target, "wb") as new:
        size, end = os.fstat(old.fileno()).st_size if size is None else size, 0
        try:
            while (start := os.lseek(old.fileno(), end, os.SEEK_DATA)) < size:
                end = min(size, os.lseek(old.fileno(), start, os.SEEK_HOLE))
                os.pwrite(new.fileno(), os.pread(old.fileno(), end - start, start), start)
        except OSError as error:
            if error.errno != errno.ENXIO:  # no more data
                raise
        new.truncate(size)


@dataclass(frozen=True)
class Content:
    copy: Path | None = None
    size: int = 0
    time: int = 0


@dataclass(frozen=True)
class Entry:
    path: str
    mode: int
    holds: Content | str | None  # of a file, a link or a folder


def lay(entries, folder):
    for entry in entries:
        path = folder / entry.path
        if stat.S_ISLNK(entry.mode):
            path.symlink_to(entry.holds)
            continue
        if stat.S_ISDIR(entry.mode):
            path.mkdir()
        else:
            copy(entry.holds.copy or os.devnull, path, entry.holds.size)
            os.utime(path, ns=(entry.holds.time, entry.holds.time))
        path.chmod(stat.S_IMODE(entry.mode))


class StrictDisk:
    """Follows FOLDER, all of which starts out safe. Its file system must not reuse an inode."""

    def __init__(self, folder, store):
        self.folder, self.store, self.top = folder, store, folder.stat().st_ino
        self.modes, self.targets, self.copies = {}, {}, {}
        self.safe_names, self.safe_contents = {}, {}
        self.look()
        self.sync_all()

    def look(self):
        """Notes how things stand. A name is a pair of its folder's inode and its text."""
        self.names, self.files = {}, {}
        folders = [(self.top, self.folder)]
        for parent, folder in folders:
            for entry in os.scandir(folder):
                status = entry.stat(follow_symlinks=False)
                if entry.is_symlink():
                    self.targets[status.st_ino] = os.readlink(entry)
                elif entry.is_dir():
                    folders.append((status.st_ino, entry.path))
                elif entry.is_file():
                    self.files[status.st_ino] = entry.path, status
                else:
                    continue
                self.names[parent, entry.name] = status.st_ino
                self.modes[status.st_ino] = status.st_mode

    def content(self, path, status, anew=False):
        key = status.st_ino, status.st_size, status.st_mtime_ns
        if anew or key not in self.copies:
            target = self.store / os.urandom(8).hex()
            copy(path, target)
            self.copies[key] = Content(target, status.st_size, status.st_mtime_ns)
        return self.copies[key]

    def unsafe_steps(self):
        """Each is a set of names that change together, since one file moves between them."""
        steps = []
        for name in sorted({name for name, _ in self.names.items() ^ self.safe_names.items()}):
            names, inodes = {name}, {self.names.get(name), self.safe_names.get(name)} - {None}
            for step in [step for step in steps if step[1] & inodes]:
                steps.remove(step)
                names, inodes = names | step[0], inodes | step[1]
            steps.append((names, inodes))
        return [names for names, _ in steps]

    def names_after(self, steps):
        names = self.safe_names | {name: self.names.get(name) for step in steps for name in step}
        return {name: inode for name, inode in names.items() if inode}

    def sync_all(self):
        self.safe_names = dict(self.names)
        self.safe_contents |= {inode: self.content(*file) for inode, file in self.files.items()}

    def sync_through(self, descriptor):
        """As syncfs(), which also takes the files that its caller has yet to name."""
        self.sync_all()
        for path in Path(descriptor).parent.iterdir():
            if path.is_file() and path.stat().st_dev == self.folder.stat().st_dev:
                self.sync(path)

    def sync(self, path):
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            self.safe_names = self.names_after(
                step for step in self.unsafe_steps() if status.st_ino in dict(step)
            )
        else:
            self.safe_contents[status.st_ino] = self.content(path, status, anew=True)

    def surviving(self, inode, chance):
        """With CHANCE, some of what was added to the file since its sync, or all that changed."""
        safe = self.safe_contents.get(inode, Content())
        if not chance or inode not in self.files or chance.random() < 0.5:
            return safe
        now = self.content(*self.files[inode])
        if now.size <= safe.size:
            return now
        size = chance.randrange(now.size + SECTOR) // SECTOR * SECTOR
        return Content(now.copy, max(safe.size, min(size, now.size)), now.time)

    def entries(self, steps, chance=None):
        children, entries = {}, []
        for (parent, name), inode in sorted(self.names_after(steps).items()):
            children.setdefault(parent, []).append((name, inode))
        folders = [(self.top, "")]
        for parent, prefix in folders:
            for name, inode in children.get(parent, []):
                mode = self.modes[inode]
                if stat.S_ISDIR(mode):
                    folders.append((inode, f"{prefix}{name}/"))
                is_file = stat.S_ISREG(mode)
                holds = self.surviving(inode, chance) if is_file else self.targets.get(inode)
                entries.append(Entry(prefix + name, mode, holds))
        return tuple(entries)

    def cuts(self, chance):
        """What a cut might leave at this moment, by what it keeps of all that is unsafe."""
        steps = self.unsafe_steps()
        return {
            "nothing": self.entries([]),
            "the names": self.entries(steps),
            "some": self.entries([step for step in steps if chance.random() < 0.5], chance),
        }
