"""The servers of the island. Each keeps what it has seen, for tests to ask."""

import base64
import contextlib
import gzip
import hashlib
import http.server
import json
import socket
import struct
import threading
import urllib.parse
from pathlib import Path
from types import SimpleNamespace

import island

requests = []  # every HTTP request that arrived
carry_on = threading.Semaphore(0)  # lets /events send its next event
FRAMES = {
    "application/vnd.amazon.eventstream": b"\0\0\0\x10" + bytes(8) + b"crcz",
    "application/connect+proto": b"\0\0\0\0\x07\n\x05hello",
}
BLOCK = bytes(range(256)) * 256


def serve(port, handle, context=None, host=""):
    """Runs HANDLE(socket) in a thread for each connection. Returns the addresses connected to."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=1024)
    reached = []

    def converse(connection):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.enter_context(connection).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if context:
                connection = stack.enter_context(context.wrap_socket(connection, server_side=True))
            handle(connection)

    def accept():
        while True:
            connection, _ = listener.accept()
            reached.append(connection.getsockname()[0])
            island.in_background(converse, connection)

    island.in_background(accept)
    return reached


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def echo(connection):
    copy(connection, connection)


class Web(http.server.BaseHTTPRequestHandler):
    """A path's last segment picks a page_ method; ./site holds files; the rest says hello."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def do_GET(self):
        self.body = self.read_body()
        url = urllib.parse.urlsplit(self.path)
        self.query = urllib.parse.unquote(url.query)
        self.seen = SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=self.body, ended=False
        )
        requests.append(self.seen)
        file = Path("site" + url.path + ("index.html" if url.path.endswith("/") else ""))
        try:
            if page := getattr(self, "page_" + url.path.split("/")[-1], None):
                page()
            elif ".git/" in url.path and "Authorization" not in self.headers:
                self.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="island"'})
            elif file.is_file():
                self.reply(file.read_bytes(), fields={"Content-Type": "text/html"})
            else:
                self.reply(b"hello", 404 if ".git/" in url.path else 200)
        finally:
            self.seen.ended = True

    do_HEAD = do_POST = do_DELETE = do_GET

    def start(self, status, fields):
        self.send_response(status)
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, fields=None):
        self.start(status, {"Content-Length": len(body)} | (fields or {}))
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def reply_in_chunks(self, pieces, fields=None):
        self.start(200, {"Transfer-Encoding": "chunked"} | (fields or {}))
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def credentials(self):
        return self.headers.get("Authorization", "")

    def page_echo(self):
        self.reply(json.dumps(self.credentials()).encode(), fields={"Seen": self.credentials()})

    def page_trickle(self):
        self.reply_in_chunks(bytes([byte]) for byte in self.credentials().encode())

    def page_gzip(self):
        self.reply(gzip.compress(self.credentials().encode()), fields={"Content-Encoding": "gzip"})

    def page_digest(self):
        self.reply(hashlib.sha256(self.body).hexdigest().encode())

    def page_redirect(self):
        self.reply(b"", 302, {"Location": self.query})

    def page_raw(self):
        self.wfile.write(self.query.encode())
        self.close_connection = True

    def page_blocks(self):
        self.start(200, {"Content-Length": int(self.query) * len(BLOCK)})
        for _ in range(int(self.query)):
            self.wfile.write(BLOCK)

    def page_events(self):
        def events():
            for number in range(3):
                yield b"data: %d\n\n" % number
                carry_on.acquire(timeout=island.PATIENCE)

        self.reply_in_chunks(events())

    def page_frames(self):
        """Three messages that each end in a letter, in the framing that the query names."""

        def frames():
            for _ in range(3):
                yield FRAMES[self.query]
                carry_on.acquire()

        self.reply_in_chunks(frames(), {"Content-Type": self.query})

    def page_say(self):
        self.reply(self.query.encode(), fields={"Said": self.query})

    def page_socket(self):
        """A WebSocket that answers each short message with that and the request's credentials."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        fields = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Accept": accept}
        self.start(101, fields)
        self.close_connection = True
        while head := self.rfile.read(6):
            masked = self.rfile.read(head[1] & 0x7F)
            text = bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(masked))
            text += self.credentials().encode()
            self.wfile.write(bytes([0x81, len(text)]) + text)


def web(connection, handler=Web):
    handler(connection, ("", 0), None)


def refuse_upload(connection):
    """Answers as soon as it has the head, and closes with the body unread, which is a reset."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1) or b"\r\n\r\n"
    length = b"" if b"/unframed" in head else b"Content-Length: 9\r\n"
    connection.sendall(b"HTTP/1.1 413 Too Large\r\nConnection: close\r\n%s\r\ntoo large" % length)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def postgresql(connection):
    """Enough of the protocol to let a client in, and to answer any query with 42."""

    def send(kind, body):
        connection.sendall(kind + struct.pack(">I", 4 + len(body)) + body)

    reader = connection.makefile("rb")
    while len(reader.read(int.from_bytes(reader.read(4) or b"\4") - 4)) == 4:
        connection.sendall(b"N")  # no encryption
    send(b"R", bytes(4))
    send(b"S", b"server_version\x0017.0\0")
    send(b"Z", b"I")
    while reader.read(1) == b"Q":
        reader.read(int.from_bytes(reader.read(4)) - 4)
        send(b"T", b"\0\1answer\0" + struct.pack(">IHIhiH", 0, 0, 23, 4, -1, 0))
        send(b"D", struct.pack(">HI", 1, 2) + b"42")
        send(b"C", b"SELECT 1\0")
        send(b"Z", b"I")
