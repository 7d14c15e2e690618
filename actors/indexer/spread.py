"""Spreads one update's files, and then its steps of linking, over worker processes, within the budget.

The writer stores whatever the readers have finished, and reads files itself when it has caught up. Files
go out largest first, in batches that shrink, so that all workers end together.
"""

from typing import Any

import anyio

from supervisor.budget import Share
from supervisor.errors import WorkerDied
from supervisor.workers import Worker, WorkerPool

MAX_BATCH_BYTES = 256 << 10  # about 70 ms of work, after which another job may have the slot
MIN_BATCH_BYTES = 24 << 10
BYTES_PER_READER = 300 << 10  # less than this is read in the time that a worker takes to start
FILE_OVERHEAD = 400  # an empty file costs as much as this many bytes
BACKLOG_PER_READER = 4  # results that wait for the writer: this keeps the host's memory flat


class Spread:
    def __init__(self, writer: Worker, readers: WorkerPool, budget: Share, *, writer_reads: bool) -> None:
        self._writer, self._readers, self._budget, self._writer_reads = writer, readers, budget, writer_reads
        self._results: list[bytes] = []
        self._lost: list[str] = []
        self._progress = anyio.Condition()
        self._busy_readers = self._width = 0
        self._answer: Any = None

    async def read(self) -> bool:
        """Tells if any file had a syntax error."""
        root, unread = await self._writer.call("take_unread")
        work = sorted(((size + FILE_OVERHEAD, module) for size, module in unread), key=lambda each: each[0])
        wanted = min(self._budget.total - 1, sum(size for size, _ in work) // BYTES_PER_READER)
        self._width = wanted if self._writer_reads else max(wanted, 1)
        await self._run("read", root, work)
        return bool(self._answer)

    async def link(self, database: str) -> None:
        while self._width:
            async with self._budget.slot():
                steps = await self._writer.call("take_steps")
            if not steps:
                return
            await self._run("link", database, [(MAX_BATCH_BYTES, step) for step in steps])

    async def _run(self, job: str, place: str, work: list[tuple[int, Any]]) -> None:
        self._job, self._place, self._unread = job, place, work
        self._left, self._busy_readers = sum(size for size, _ in work), self._width
        async with anyio.create_task_group() as tasks:
            for _ in range(self._busy_readers):
                tasks.start_soon(self._read)
            await self._write()

    def _batch(self) -> list[Any]:
        room = max(MIN_BATCH_BYTES, min(MAX_BATCH_BYTES, self._left // (3 * self._width + 3)))
        batch = []
        while self._unread and room > 0:
            size, module = self._unread.pop()
            batch.append(module)
            room, self._left = room - size, self._left - size
        return batch

    async def _write(self) -> None:
        while True:
            async with self._progress:
                results, lost, self._results, self._lost = self._results, self._lost, [], []
                self._progress.notify_all()
                behind = len(results) > BACKLOG_PER_READER * self._width / 2
                batch = self._batch() if self._writer_reads and not behind else []
                if self._busy_readers and not (results or lost or batch):
                    await self._progress.wait()
                    continue
            async with self._budget.slot():
                self._answer = await self._writer.call(f"store_{self._job}", results, batch, lost)
            if not (self._busy_readers or self._results or self._lost or self._unread):
                return

    async def _read(self) -> None:
        while batch := self._batch():
            await self._read_batch(batch)
            async with self._progress:
                self._progress.notify_all()
                while len(self._results) > BACKLOG_PER_READER * self._width:
                    await self._progress.wait()
        async with self._progress:
            self._busy_readers -= 1
            self._progress.notify_all()

    async def _read_batch(self, batch: list[Any]) -> None:
        """If a worker dies, find the file that kills it."""
        try:
            async with self._budget.slot():
                result = await self._readers.call(self._job, self._place, batch)
            self._results.append(result)
        except WorkerDied:
            if len(batch) == 1:
                self._lost.append(batch[0][0])
                return
            for module in batch:
                await self._read_batch([module])
