"""Drives a hutch sandbox step by step. The `hutch` command must be installed."""

from ._async import AsyncSandbox
from ._errors import (
    CallTimeout,
    EndedError,
    FileError,
    GuestError,
    HutchError,
    LimitError,
    ProgramError,
    RefusedError,
    RolledBackError,
)
from ._results import EvalResult, ExecResult
from ._sync import Sandbox

__all__ = [
    "AsyncSandbox",
    "CallTimeout",
    "EndedError",
    "EvalResult",
    "ExecResult",
    "FileError",
    "GuestError",
    "HutchError",
    "LimitError",
    "ProgramError",
    "RefusedError",
    "RolledBackError",
    "Sandbox",
]
