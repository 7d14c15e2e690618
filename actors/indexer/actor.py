"""IndexerActor keeps one index up to date, and answers questions about it."""

import sys
from collections.abc import Callable
from typing import Any

import anyio
import msgspec

from actors.indexer.spread import Spread
from actors.indexer.start import WORKER, begin_arguments
from messages import index
from supervisor import pythons
from supervisor.actor import Actor
from supervisor.adoption import adopt
from supervisor.budget import Share
from supervisor.errors import BadInput, JobFailed, WorkerDied
from supervisor.launch import HeadStart
from supervisor.workers import Worker, WorkerPool, kill_group

NEWEST_SYNTAX = (3, 15)


class IndexerActor(Actor[index.IndexerMessage]):
    """`head_starts` holds at most one worker that has already begun the first update."""

    def __init__(
        self,
        database: str,
        budget: Share,
        announce: Callable[[str], None] | None = None,
        head_starts: list[HeadStart] | None = None,
    ) -> None:
        self._database, self._budget, self._announce = database, budget, announce
        self._head_starts = head_starts or []
        self._python = pythons.newest_at_hand()
        self._pool = WorkerPool(WORKER, self._python)

    async def stop(self) -> None:
        await self._pool.close()

    async def receive(self, message: index.IndexerMessage) -> object:
        match message:
            case index.UpdateIndex(path):
                return await self._update(path)
            case index.FindComplexFunctions(lines, complexity):
                return await self._query(list[index.Function], "complex_functions", lines, complexity)
            case index.FindDuplicates(lines):
                return await self._query(list[list[index.Function]], "duplicate_groups", lines)
            case index.FindUnused():
                return await self._query(list[index.Symbol], "unused")
            case index.FindCallers(name):
                return await self._query(list[index.Symbol], "callers", name)

    async def _query(self, answer: Any, name: str, *arguments: object) -> object:
        async with self._budget.slot():
            return msgspec.convert(await self._pool.call("query", name, self._database, *arguments), answer)

    async def _update(self, path: str) -> index.Indexed:
        began = anyio.current_time()
        outcome, writer_reads = None, True
        while outcome is None:
            try:
                outcome = await self._attempt(path, writer_reads=writer_reads)
            except* WorkerDied as died:
                self.log.warning("index_writer_died", error=str(died.exceptions[0]))
                if not writer_reads:
                    last_line = str(died.exceptions[0]).splitlines()[-1]
                    raise JobFailed(f"the index was left as it was, because: {last_line}") from None
                writer_reads = False  # so that a file which kills its reader can be skipped
            except* (BadInput, JobFailed) as refused:
                raise refused.exceptions[0] from None
        files, read, removed, skipped = outcome
        for file, reason in skipped:
            self.log.warning("file_skipped", path=file, reason=reason)
        seconds = round(anyio.current_time() - began, 3)
        self.log.info("indexed", path=path, files=files, read=read, removed=removed, seconds=seconds)
        return index.Indexed(files, read, removed, seconds, [index.Skipped(*each) for each in skipped])

    async def _attempt(self, path: str, *, writer_reads: bool) -> tuple[Any, ...] | None:
        """None if it has to start again, under a newer Python."""
        arguments = begin_arguments(path, self._database)
        early = self._head_starts.pop() if self._head_starts else None
        writer = adopt(early) if early else await Worker.start(WORKER, self._python)
        try:
            async with self._budget.slot():
                await (writer.result("begin") if early else writer.call("begin", *arguments))
            spread = Spread(writer, self._pool, self._budget, writer_reads=writer_reads)
            if await spread.read() and await self._upgrade_python():
                return None
            await spread.link(arguments[1])
            async with self._budget.slot(), anyio.create_task_group() as tasks:
                tasks.start_soon(self._pool.close)
                outcome: tuple[Any, ...] = await writer.call("finish")
            return outcome
        finally:
            await kill_group(writer.process)

    async def _upgrade_python(self) -> bool:
        """A syntax error may be only newer syntax. Without the network, such files stay skipped."""
        versions = [sys.version_info[:2], *map(pythons.version_key, pythons.installed())]
        if max(versions) >= NEWEST_SYNTAX:
            return False
        wanted = ".".join(map(str, NEWEST_SYNTAX))
        try:
            _, python = await anyio.to_thread.run_sync(
                pythons.ensure, wanted, self._announce, abandon_on_cancel=True
            )
        except (BadInput, OSError) as error:
            self.log.warning("parser_unavailable", version=wanted, error=str(error))
            if self._announce:
                self._announce(f"Could not install CPython {wanted}, so newer syntax counts as an error.")
            return False
        await self._pool.close()
        self._python = str(python)
        self._pool = WorkerPool(WORKER, self._python)
        return True
