"""One call, with no input or output of its own. Every reply is taken to be hostile."""

import struct
from collections.abc import Callable, Mapping, Sequence

from . import _errors
from ._results import EvalResult, ExecResult

EXEC, EVAL, READ, WRITE = 1, 2, 3, 4
CREDIT, INPUT, INPUT_END, SIGNAL = 10, 11, 12, 13
STDOUT, STDERR, VALUE, TRACEBACK, FIGURE, NOTE, READING, DONE = range(20, 28)
CUT = 30
CUTS = {1: _errors.RefusedError, 2: _errors.LimitError, 3: _errors.RolledBackError}

HEADER, NUMBER = struct.Struct("<HHI"), struct.Struct("<I")
PAYLOAD_MAX = 128 << 10
WINDOW = 256 << 10
QUOTED_MAX = 2000

Listener = Callable[[bytes], object]


def frame(kind: int, payload: bytes | memoryview = b"") -> bytes:
    return HEADER.pack(kind, 0, len(payload)) + payload


INTERRUPT = frame(SIGNAL, NUMBER.pack(2))


def printable(text: str) -> str:
    """The end of a guest's text, for a message that may reach a terminal."""
    return "".join(
        c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text[-QUOTED_MAX:]
    )


class Call:
    """Send what outgoing() gives and take() what comes, until there is a status."""

    def __init__(self, verb: int, parts: list[str], stdin: bytes | str | None = None) -> None:
        if any("\0" in part for part in parts):
            raise ValueError("an argument, a path or code can't hold a NUL character")
        text = "".join(f"{part}\0" for part in parts) + ("" if stdin is None else "i\0")
        request = text.encode(errors="surrogateescape")
        if len(request) > PAYLOAD_MAX:
            raise _errors.LimitError("a request may have 128 KiB: put the text in a file")
        self.status: int | None = None
        self.room = 0
        self.listeners: dict[int, Listener | None] = {}
        self._queue = [frame(verb, request)]
        self._input = stdin.encode() if isinstance(stdin, str) else stdin
        self._sent = self._unacknowledged = self._consumed = 0
        self._rest = b""
        self._streams: dict[int, bytearray] = {}
        self._figures: list[bytes] = []

    def outgoing(self) -> bytes:
        if self._consumed >= WINDOW // 4:
            self._queue.append(frame(CREDIT, NUMBER.pack(self._consumed)))
            self._consumed = 0
        while self._input is not None and self._unacknowledged < WINDOW:
            end = self._sent + min(WINDOW - self._unacknowledged, PAYLOAD_MAX)
            piece = memoryview(self._input).cast("B")[self._sent : end]
            self._queue.append(frame(INPUT if piece else INPUT_END, piece))
            self._sent += len(piece)
            self._unacknowledged += len(piece)
            self._input = self._input if piece else None
        data, self._queue = b"".join(self._queue), []
        return data

    def take(self, data: bytes) -> None:
        if not data:
            raise _errors.EndedError("the run ended before the call did")
        data, start = self._rest + data, 0
        while self.status is None and len(data) - start >= HEADER.size:
            kind, _, size = HEADER.unpack_from(data, start)
            if size > PAYLOAD_MAX:
                raise _errors.GuestError("the guest sent a frame that is too long")
            end = start + HEADER.size + size
            if end > len(data):
                break
            self._take_frame(kind, data[end - size : end])
            start = end
        self._rest = data[start:]

    def _take_frame(self, kind: int, payload: bytes) -> None:
        number = int.from_bytes(payload[:4], "little")
        if STDOUT <= kind <= NOTE:
            self._consumed += HEADER.size + len(payload)
            self._take_output(kind, payload)
        elif kind == CREDIT and len(payload) == 4 and number <= self._unacknowledged:
            self._unacknowledged -= number
        elif kind == DONE and len(payload) == 4 and number < 256:
            self.status = number
        elif kind == CUT:
            raise CUTS.get(number, _errors.EndedError)(printable(payload[4:].decode("latin-1")))
        elif kind != READING:
            raise _errors.GuestError(f"the guest sent a malformed frame of type {kind}")

    def _take_output(self, kind: int, payload: bytes) -> None:
        if listener := self.listeners.get(kind):
            listener(payload)
            return
        self.room -= len(payload) or HEADER.size
        if self.room < 0:
            raise _errors.LimitError("the reply is larger than the sandbox's max_reply")
        self._streams.setdefault(kind, bytearray()).extend(payload)
        if kind == FIGURE and not payload:
            self._figures.append(bytes(self._streams.pop(kind)))

    def _bytes(self, kind: int) -> bytes:
        return bytes(self._streams.pop(kind, b""))

    def _text(self, kind: int) -> str:
        return self._bytes(kind).decode(errors="replace")

    def exec_result(self, check: bool, error: type = _errors.ProgramError) -> ExecResult:
        errors = self._bytes(STDERR) + self._bytes(NOTE)
        result = ExecResult(self.status or 0, self._bytes(STDOUT), errors)
        if check and result.status:
            said = printable(errors.decode(errors="replace")).strip()
            raise error(f"status {result.status}" + (f": {said}" if said else ""), result)
        return result

    def eval_result(self, check: bool) -> EvalResult:
        stdout, stderr, value, traceback, note = map(
            self._text, (STDOUT, STDERR, VALUE, TRACEBACK, NOTE)
        )
        status = self.status or 0
        result = EvalResult(
            status, stdout, stderr, value or None, traceback or None, self._figures, note or None
        )
        if check and status:
            said = printable(f"{note}\n{traceback}").strip()
            raise _errors.ProgramError(said or f"status {status}", result)
        return result


def exec_call(
    args: Sequence[str],
    stdin: bytes | str | None,
    workdir: str | None,
    env: Mapping[str, str] | None,
) -> Call:
    if isinstance(args, str) or not args:
        raise TypeError('a command is a list of its words, such as ["sh", "-c", line]')
    parts = [f"a{word}" for word in args] + [f"e{key}={text}" for key, text in (env or {}).items()]
    return Call(EXEC, parts + ([f"d{workdir}"] if workdir else []), stdin)
