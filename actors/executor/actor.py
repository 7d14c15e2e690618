"""ExecutorActor: all that runs untrusted code."""

from actors.executor.project import run_command
from messages.project import RunCommand
from supervisor.actor import Actor
from supervisor.budget import Share


class ExecutorActor(Actor[RunCommand]):
    concurrency = 1024  # the budget is the limit

    def __init__(self, workers: Share) -> None:
        self._workers = workers

    async def receive(self, message: RunCommand) -> object:
        async with self._workers.slot():
            return await run_command(message)
