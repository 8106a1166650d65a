"""Errors that tell a refusal, a limit and the program's own failure apart."""

from ._results import EvalResult, ExecResult


class HutchError(Exception):
    """Any of the others, or a failure of hutch's own."""


class RefusedError(HutchError):
    """The host did not start the image or the fork, or did not pass the request on."""


class LimitError(HutchError):
    """The run or the call has reached a limit."""


class CallTimeout(LimitError):
    """The call's own timeout. A command is killed, and code is interrupted."""


class EndedError(HutchError):
    """The run was stopped or has ended, before the call did."""


class RolledBackError(HutchError):
    """The run was rolled back during the call, and goes on."""


class GuestError(HutchError):
    """The guest's reply broke the rules."""


class ProgramError(HutchError):
    """A command's status was not 0, or code raised an exception."""

    def __init__(self, message: str, result: ExecResult | EvalResult) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[type, tuple[str, ExecResult | EvalResult]]:
        """A pool of processes hangs on an error that it can't unpickle."""
        return type(self), (str(self), self.result)


class FileError(ProgramError):
    """The guest could not read or write a file."""

    @property
    def errno(self) -> int:
        return self.result.status
