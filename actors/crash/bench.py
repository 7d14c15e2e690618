"""A triage worker, wired to the executor that runs its experiments."""

from collections.abc import Callable, Sequence
from typing import Any

import anyio

from actors.crash.pace import Stint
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

    async def call(self, function: str, *arguments: object, stint: Stint | None = None) -> Any:
        async def answer(question: tuple[str, Sequence[Any]]) -> object:
            if stint:
                await stint.rest_if_ahead()
            match question:
                case ("clock", _):
                    return stint.seconds if stint else anyio.current_time()
                case ("save", [best]) if self._save:
                    return self._save(best)
            return await self._executor.ask(Experiment(*question))

        return await self._pool.call(function, *arguments, answer=answer)

    async def close(self) -> None:
        await self._pool.close()
