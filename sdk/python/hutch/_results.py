"""What commands and code give back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExecResult:
    status: int
    """As a shell would give it: 128 plus its number for a signal."""
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        """Its stdout, as UTF-8."""
        return self.stdout.decode(errors="replace")


@dataclass(frozen=True)
class EvalResult:
    status: int
    """0, or 1 after an exception, 130 after an interrupt, and 125 if the interpreter died."""
    stdout: str
    stderr: str
    value: str | None
    """The repr() of a last expression, unless that is None."""
    traceback: str | None
    figures: list[bytes]
    """PNG files."""
    note: str | None
    """Says so if the interpreter has lost its state."""

    @property
    def text(self) -> str:
        """What a notebook would show, but for stderr and figures."""
        parts = [part for part in (self.note, self.stdout, self.value, self.traceback) if part]
        return "".join(part.removesuffix("\n") + "\n" for part in parts[:-1]) + "".join(parts[-1:])
