"""A lock between processes. The kernel frees it when its holder dies."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import filelock

from supervisor.errors import JobFailed

POLL_SECONDS = 0.05


@asynccontextmanager
async def exclusively(path: Path, patience: float) -> AsyncIterator[None]:
    lock, deadline = filelock.FileLock(path), anyio.current_time() + patience
    while True:
        try:
            lock.acquire(blocking=False)
            break
        except filelock.Timeout:
            if anyio.current_time() >= deadline:
                raise JobFailed(f"another run still holds {path} after {patience:g} s") from None
            await anyio.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()
