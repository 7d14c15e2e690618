"""A triage worker, wired to the executor that runs its experiments."""

from collections.abc import Callable, Sequence
from typing import Any

from actors.crash.worker import SAVE
from messages.fuzz import Experiment
from supervisor.mailbox import Mailbox
from supervisor.workers import WorkerPool


class Bench:
    def __init__(
        self, executor: Mailbox[Any], python: str, save: Callable[[str], None] | None = None
    ) -> None:
        self._executor = executor
        self._save = save
        self._pool = WorkerPool("actors.crash.worker", python)

    async def call(self, function: str, *arguments: object) -> Any:
        return await self._pool.call(function, *arguments, answer=self._answer)

    async def _answer(self, question: tuple[str, Sequence[Any]]) -> object:
        name, arguments = question
        if name == SAVE and self._save:
            return self._save(*arguments)
        return await self._executor.ask(Experiment(name, arguments))

    async def close(self) -> None:
        await self._pool.close()
