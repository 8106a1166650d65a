"""The sandbox for asyncio. Cancelling a call ends its command, or interrupts its code."""

import asyncio
import contextlib
import socket
from collections.abc import Mapping, Sequence
from typing import Any

from ._call import EVAL, INTERRUPT, READ, WINDOW, WRITE, Call, Listener, exec_call
from ._errors import CallTimeout, FileError
from ._results import EvalResult, ExecResult
from ._run import Path, Run


async def send(connection: socket.socket, sending: asyncio.Lock, data: bytes) -> None:
    """If the host has closed its end, it has first said why."""
    async with sending:
        with contextlib.suppress(OSError):
            await asyncio.get_running_loop().sock_sendall(connection, data)


class AsyncSandbox(Run):
    """As Sandbox. It starts at `async with`, or at start()."""

    async def start(self) -> "AsyncSandbox":
        starting = asyncio.ensure_future(asyncio.to_thread(self._start))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            # The thread goes on, and nobody else would end the run that it starts.
            await asyncio.gather(starting, return_exceptions=True)
            await asyncio.to_thread(self._end)
            raise
        return self

    async def close(self) -> None:
        await asyncio.to_thread(self._close, False)

    async def __aenter__(self) -> "AsyncSandbox":
        return await self.start()

    async def __aexit__(self, kind: type | None, *_: Any) -> None:
        await asyncio.to_thread(self._close, kind is not None)

    async def exec(
        self,
        args: Sequence[str],
        *,
        stdin: bytes | str | None = None,
        workdir: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        check: bool = True,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> ExecResult:
        call = exec_call(args, stdin, workdir, env)
        return (await self._make(call, timeout, on_stdout, on_stderr)).exec_result(check)

    async def eval(
        self,
        code: str,
        *,
        timeout: float | None = None,
        check: bool = True,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> EvalResult:
        call = Call(EVAL, [f"a{code}"])
        return (await self._make(call, timeout, on_stdout, on_stderr)).eval_result(check)

    async def read(self, path: str) -> bytes:
        return (await self._make(Call(READ, [f"a{path}"]))).exec_result(True, FileError).stdout

    async def write(self, path: str, data: bytes | str) -> None:
        (await self._make(Call(WRITE, [f"a{path}"], data))).exec_result(True, FileError)

    async def checkpoint(self) -> str:
        return (await asyncio.to_thread(self._steer, "checkpoint")).decode().strip()

    async def rollback(self, checkpoint: str) -> None:
        await asyncio.to_thread(self._steer, "rollback", "--", checkpoint)

    async def fork(
        self,
        *,
        bind: Mapping[str, Path] | None = None,
        limits: Mapping[str, str] | None = None,
        name: str | None = None,
        options: Sequence[str] = (),
    ) -> "AsyncSandbox":
        return await self._plan_fork(bind=bind, limits=limits, name=name, options=options).start()

    async def changes(self) -> bytes:
        return await asyncio.to_thread(self._steer, "changes", "--format=patch")

    async def interrupt(self) -> None:
        for connection, sending in self._calls.copy().items():
            await send(connection, sending, INTERRUPT)

    async def _converse(self, call: Call, connection: socket.socket) -> None:
        sending = asyncio.Lock()
        while call.status is None:
            await send(connection, sending, call.outgoing())
            self._calls[connection], data = sending, b""
            with contextlib.suppress(ConnectionError):
                data = await asyncio.get_running_loop().sock_recv(connection, WINDOW)
            call.take(data)
            await asyncio.sleep(0)  # a guest that never pauses must not keep the loop to itself

    async def _make(
        self,
        call: Call,
        timeout: float | None = None,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> Call:
        timeout = self.timeout if timeout is None else timeout
        with self._connect(call, on_stdout, on_stderr) as connection:
            connection.setblocking(False)
            try:
                await asyncio.wait_for(self._converse(call, connection), timeout)
            except asyncio.TimeoutError:
                raise CallTimeout(f"the call did not end in {timeout} s") from None
            finally:
                self._calls.pop(connection, None)
        return call
