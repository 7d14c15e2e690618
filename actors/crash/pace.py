"""Keeping triage within its share of the workers, even in the middle of a long reduction."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import anyio

from messages.config import LiveBudget
from supervisor.budget import Share

LEAD_SECONDS = 1.0  # how far it may get ahead before it rests; a shorter stint would mostly wait for a slot
LONGEST_NAP = 1.0  # so that a changed budget is noticed


class Pace:
    def __init__(self, workers: Share, budget: LiveBudget) -> None:
        self.workers = workers
        self.spent = 0.0
        self._budget = budget
        self._began = anyio.current_time()

    @property
    def share(self) -> float:
        """In workers."""
        return self._budget.settings.triage * self.workers.total

    @property
    def lead(self) -> float:
        return self.spent - self.share * (anyio.current_time() - self._began)

    async def catch_up(self) -> None:
        while self.lead > 0:  # noqa: ASYNC110 - it is time that is waited for
            await anyio.sleep(min(self.lead / self.share, LONGEST_NAP) + 0.001 if self.share else LONGEST_NAP)

    @asynccontextmanager
    async def stint(self) -> AsyncIterator["Stint"]:
        async with AsyncExitStack() as slot:
            stint = Stint(self, slot)
            await stint.resume()
            try:
                yield stint
            finally:
                stint.account()


class Stint:
    """One piece of work, which holds a slot except while it rests."""

    def __init__(self, pace: Pace, slot: AsyncExitStack) -> None:
        self.seconds = 0.0
        self._pace = pace
        self._slot = slot
        self._since = 0.0

    async def resume(self) -> None:
        await self._pace.catch_up()
        await self._slot.enter_async_context(self._pace.workers.slot())
        self._since = anyio.current_time()

    def account(self) -> None:
        worked, self._since = anyio.current_time() - self._since, anyio.current_time()
        self.seconds += worked
        self._pace.spent += worked

    async def rest_if_ahead(self) -> None:
        self.account()
        if self._pace.lead > LEAD_SECONDS:
            await self._slot.aclose()
            await self.resume()
