"""ExecutorActor: all that runs untrusted code."""

import sys
import tempfile
from collections.abc import Sequence

import anyio.to_thread

from actors.executor.project import run_command
from actors.executor.targets import installed_targets
from messages.fuzz import Experiment, InstalledTargets, RunBatch
from messages.project import RunCommand
from messages.records import Target
from supervisor.actor import Actor
from supervisor.budget import Share
from supervisor.workers import WorkerPool

ExecutorMessage = RunCommand | RunBatch | Experiment | InstalledTargets


class ExecutorActor(Actor[ExecutorMessage]):
    concurrency = 4096  # the budget is the limit

    def __init__(self, workers: Share, python: str = sys.executable, scratch_in: str | None = None) -> None:
        self._workers = workers
        self._scratch_in = scratch_in
        self._runners = WorkerPool("actors.executor.worker", python)
        self._labs = WorkerPool("actors.executor.worker", python)  # apart, since they keep other servers warm
        self._installed: Sequence[Target] | None = None

    async def start(self) -> None:
        scratch = tempfile.TemporaryDirectory(
            prefix="backedge-", dir=self._scratch_in, ignore_cleanup_errors=True
        )
        self._scratch = self.resources.enter_context(scratch)

    async def receive(self, message: ExecutorMessage) -> object:
        match message:
            case RunCommand():
                async with self._workers.slot():
                    return await run_command(message)
            case RunBatch(setup, batch, known):
                async with self._workers.slot(self.mailbox), self._runners.worker() as worker:
                    news = known[worker.notes.get("known", 0) :]
                    worker.notes["known"] = worker.notes.get("known", 0) + len(news)
                    return await worker.call("run_batch", self._scratch, setup, batch, news)
            case Experiment(name, arguments):
                return await self._labs.call("experiment", self._scratch, name, arguments)
            case InstalledTargets():
                if self._installed is None:
                    self._installed = await anyio.to_thread.run_sync(
                        installed_targets, abandon_on_cancel=True
                    )
                return self._installed

    async def stop(self) -> None:
        await self._runners.close()
        await self._labs.close()
