"""The coordinator's connection to a Dask scheduler. Dask's own config, TLS included, applies as it is."""

import io
import logging
import math
import secrets
import shlex
import sys
import warnings
import zipfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread

from commands.jobs import cluster_relay
from supervisor.errors import BadInput, JobFailed

HOME = Path(__file__).parents[2]
PACKAGES = ("actors", "commands", "messages", "supervisor", "syntax")
PARTING_SECONDS = 1.0


class WorkerLost(Exception):
    """A call did not get through to a worker and back."""


class NodeEnded(WorkerLost):
    """The worker lives, but the node on it does not."""


@cache
def source_archive() -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in (path for package in PACKAGES for path in (HOME / package).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                archive.write(path, path.relative_to(HOME))
    return content.getvalue()


class Connection:
    """Dask runs on asyncio, in a thread of its own, so each call waits for it in another."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._run = secrets.token_hex(8)  # several runs can share a cluster
        self._threads = anyio.CapacityLimiter(math.inf)  # calls to dead workers must not hold up the rest
        self._client: Any = None

    async def _wait_for(self, call: Callable[[], Any]) -> Any:
        return await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._threads)

    async def open(self) -> None:
        try:
            distributed = import_module("distributed")
        except ModuleNotFoundError:
            install = shlex.join([sys.executable, "-m", "pip", "install", "distributed"])
            raise BadInput(f"fuzzing on a cluster needs Dask. Run: {install}") from None
        import_module("cloudpickle").register_pickle_by_value(cluster_relay)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we report what it would, in a line
        warnings.filterwarnings("ignore", category=distributed.versions.VersionMismatchWarning)
        # In two steps, so that one that fails to connect is closed too. Left to itself, it hangs the exit.
        self._client = distributed.Client.__new__(distributed.Client)
        try:
            await self._wait_for(partial(self._client.__init__, self.address, set_as_default=False))
        except Exception as error:  # Dask's have no common base
            cause = f" ({error.__cause__})" if error.__cause__ else ""
            raise BadInput(f"cannot connect to a Dask scheduler at {self.address}: {error}{cause}") from None

    async def workers(self) -> dict[str, int]:
        """Each worker's threads, by its address."""
        try:
            return dict(await self._wait_for(self._client.nthreads))
        except Exception as error:
            raise JobFailed(
                f"lost the Dask scheduler at {self.address}: {error}. All that was merged is kept."
            ) from None

    async def _call(self, worker: str, function: Callable[..., object], *arguments: object) -> Any:
        try:
            call = partial(self._client.run, function, self._run, *arguments, workers=[worker])
            return (await self._wait_for(call))[worker]
        except Exception as error:
            raise WorkerLost(f"{type(error).__name__}: {error}") from None

    async def start_node(self, worker: str) -> None:
        await self._call(worker, cluster_relay.start_node, source_archive())

    async def ask_node(self, worker: str, message: bytes) -> bytes:
        answer: bytes | str = await self._call(worker, cluster_relay.ask_node, message)
        if isinstance(answer, str):
            raise NodeEnded(answer)
        return answer

    async def close(self) -> None:
        """A node that this does not reach ends when its patience does."""
        if self._client:
            dismiss = partial(self._client.run, cluster_relay.stop_node, self._run, on_error="ignore")
            for call in (dismiss, partial(self._client.close, timeout=PARTING_SECONDS)):
                with anyio.move_on_after(PARTING_SECONDS, shield=True), suppress(Exception):
                    await self._wait_for(call)


@asynccontextmanager
async def connected(address: str) -> AsyncIterator[Connection]:
    connection = Connection(address)
    try:
        await connection.open()
        yield connection
    finally:
        await connection.close()
