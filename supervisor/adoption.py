"""Lets the event loop take over a worker that was started before it ran."""

import os
from typing import IO, Any, cast

import anyio
from anyio.abc import ByteStream, Process

from supervisor.launch import HeadStart
from supervisor.workers import Worker


class _Pipe(ByteStream):
    def __init__(self, file: IO[bytes] | None) -> None:
        assert file
        self._descriptor = file.fileno()
        os.set_blocking(self._descriptor, False)

    async def receive(self, max_bytes: int = 65536) -> bytes:
        await anyio.wait_readable(self._descriptor)
        if chunk := os.read(self._descriptor, max_bytes):
            return chunk
        raise anyio.EndOfStream

    async def send(self, item: bytes) -> None:
        rest = memoryview(item)
        while rest:
            await anyio.wait_writable(self._descriptor)
            rest = rest[os.write(self._descriptor, rest) :]

    async def send_eof(self) -> None:
        """The process's `aclose` closes its pipes."""

    aclose = send_eof


class _Adopted:
    """As much of anyio's `Process` as `Worker` uses."""

    def __init__(self, head_start: HeadStart) -> None:
        self._head_start = head_start
        process = head_start.process
        self.pid, self.stdin, self.stdout = process.pid, _Pipe(process.stdin), _Pipe(process.stdout)

    async def aclose(self) -> None:
        self._head_start.close()


def adopt(head_start: HeadStart) -> Worker:
    """Tell the worker that the host is ready. `Worker.result` then gives what its first call returns."""
    head_start.bell.close()
    return Worker(cast(Process, cast(Any, _Adopted(head_start))))
