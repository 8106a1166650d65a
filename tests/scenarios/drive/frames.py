"""Frames of a call, and a run that is only its socket, with a script in place of a guest."""

import contextlib
import fcntl
import os
import socket
import struct
import threading
from pathlib import Path

EXEC, CREDIT, SIGNAL = 1, 10, 13
STDOUT, FIGURE, NOTE, READING, DONE, CUT = 20, 24, 25, 26, 27, 30
ENTRY, CONTENT = 12, 13
FOLDER, FILE, LINK = 0, 1, 4


def frame(kind, payload=b"", subject=0):
    payload = struct.pack("<I", payload) if isinstance(payload, int) else payload
    return struct.pack("<HHI", kind, subject, len(payload)) + payload


def entry(kind, path, content=b"", size=None):
    head = struct.pack("<QII", len(content) if size is None else size, kind, 0o644)
    return frame(ENTRY, head + path) + (frame(CONTENT, content) if content else b"")


class FakeRun:
    """Live as far as hutch's commands can tell. Each caller gets the pieces of `reply`."""

    def __init__(self):
        self.folder = Path(os.environ["XDG_STATE_HOME"], "hutch/runs/20260101-000000-00000000.box")
        self.folder.mkdir(parents=True)
        self.lock = os.open(self.folder, os.O_RDONLY)
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"/proc/self/fd/{self.lock}/calls-1")
        self.listener.listen()
        self.reply = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            connection = self.listener.accept()[0]
            threading.Thread(target=self.serve, args=[connection], daemon=True).start()

    def serve(self, connection):
        """None stands for hanging up. After its last piece it stays silent."""
        with connection, contextlib.suppress(OSError):
            connection.recv(1 << 18)
            for piece in self.reply:
                if piece is None:
                    return
                connection.sendall(piece)
                with contextlib.suppress(BlockingIOError):
                    connection.recv(1 << 18, socket.MSG_DONTWAIT)
            while connection.recv(1 << 18):
                pass
