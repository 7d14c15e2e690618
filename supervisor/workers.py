"""Worker processes, which keep CPU work off the event loop. See `worker_main` for their inside."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from supervisor.errors import WorkerDied
from supervisor.launch import worker_command, worker_environment
from supervisor.worker_main import ASKED, FAILED, LENGTH, REFUSED, frame

PARTING_SECONDS = 0.1

Answerer = Callable[[Any], Awaitable[object]]


async def kill_group(process: Process) -> None:
    """Kill and reap a process that leads its own session, with all that it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with anyio.CancelScope(shield=True):
        await process.aclose()


async def _interrupt(process: Process) -> None:
    """Give a worker a moment to kill what it started outside its own group."""
    with suppress(ProcessLookupError), anyio.move_on_after(PARTING_SECONDS, shield=True):
        process.terminate()
        await process.wait()
    await kill_group(process)


class Worker:
    def __init__(self, process: Process) -> None:
        assert process.stdin
        assert process.stdout
        self.process = process
        self.notes: dict[str, Any] = {}  # what the owner knows about this worker's state
        self._requests = process.stdin
        self._replies = BufferedByteReceiveStream(process.stdout)

    @classmethod
    async def start(cls, module: str, python: str = sys.executable) -> "Worker":
        command, environment = worker_command(module, python), worker_environment()
        return cls(
            await anyio.open_process(
                command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
            )
        )

    async def call(self, function: str, *arguments: object, answer: Answerer | None = None) -> Any:
        """Call a function of the worker's module. `answer` serves its calls to `ask_actor`."""
        return await self.result(function, frame((function, arguments)), answer)

    async def result(self, function: str, outgoing: bytes = b"", answer: Answerer | None = None) -> Any:
        """Wait for a call to end. Without `outgoing`, the call is one that is already under way."""
        while True:
            try:
                if outgoing:
                    await self._requests.send(outgoing)
                (length,) = LENGTH.unpack(await self._replies.receive_exactly(LENGTH.size))
                status, value = pickle.loads(await self._replies.receive_exactly(length))
            except (anyio.IncompleteRead, anyio.BrokenResourceError, ConnectionError):
                raise WorkerDied(f"worker {self.process.pid} ended during {function}") from None
            if status == REFUSED:
                raise value
            if status == FAILED:
                raise WorkerDied(value)
            if status != ASKED:
                return value
            assert answer, f"{function} asked a question that nobody answers"
            outgoing = frame(await answer(value))


class WorkerPool:
    """Starts workers as they are needed, and reuses them. The budget, not the pool, limits how many."""

    def __init__(self, module: str, python: str = sys.executable) -> None:
        self._module = module
        self._python = python
        self._idle: list[Worker] = []

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[Worker]:
        worker = self._idle.pop() if self._idle else await Worker.start(self._module, self._python)
        try:
            yield worker
        except BaseException:
            await _interrupt(worker.process)  # it may be in the middle of a call
            raise
        self._idle.append(worker)

    async def call(self, function: str, *arguments: object, answer: Answerer | None = None) -> Any:
        async with self.worker() as worker:
            return await worker.call(function, *arguments, answer=answer)

    async def close(self) -> None:
        while self._idle:
            await kill_group(self._idle.pop().process)
