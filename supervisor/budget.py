"""The concurrency budget: slots that jobs share by weight, and that can be resized while they run."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import anyio

from supervisor.mailbox import Mailbox


class Slots:
    """A free slot goes to the waiting job that has had the least slot time for its weight."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._in_use = 0
        self._waiting: list[tuple[str, anyio.Event]] = []
        self._served: dict[str, float] = {}
        self._present: Counter[str] = Counter()

    def resize(self, total: int) -> None:
        self.total = total
        self._grant()

    def _grant(self) -> None:
        while self._waiting and self._in_use < self.total:
            waiter = min(self._waiting, key=lambda each: self._served[each[0]])
            self._waiting.remove(waiter)
            self._in_use += 1
            waiter[1].set()

    @asynccontextmanager
    async def hold(self, job: str, weight: float) -> AsyncIterator[None]:
        if not self._present[job]:  # time spent idle earns no credit
            floor = min((self._served[other] for other in +self._present), default=0.0)
            self._served[job] = max(self._served.get(job, 0.0), floor)
        self._present[job] += 1
        waiter = (job, anyio.Event())
        self._waiting.append(waiter)
        self._grant()
        began = None
        try:
            await waiter[1].wait()
            began = anyio.current_time()
            yield
        finally:
            self._present[job] -= 1
            if began is not None:
                self._served[job] += (anyio.current_time() - began) / weight
            if waiter[1].is_set():
                self._in_use -= 1
            else:
                self._waiting.remove(waiter)
            self._grant()


@dataclass(frozen=True)
class Share:
    """One job's access to some slots."""

    slots: Slots
    job: str = ""
    weight: float = 1.0

    @property
    def total(self) -> int:
        return self.slots.total

    @asynccontextmanager
    async def slot(self, account: Mailbox[Any] | None = None) -> AsyncIterator[None]:
        """Hold one slot. The wait for it is added to the `account` of the actor that waits."""
        began = anyio.current_time()
        async with self.slots.hold(self.job, self.weight):
            if account:
                account.waiting_seconds += anyio.current_time() - began
            yield
