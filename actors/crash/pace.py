"""Keeping triage within its share of the workers, even in the middle of a long reduction."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import anyio

from messages.config import LiveBudget
from supervisor.budget import Share
from supervisor.mailbox import Mailbox

LEAD_SECONDS = 1.0  # how far it may get ahead before it rests; a shorter stint would mostly wait for a slot
LONGEST_NAP = 1.0  # so that a changed budget is noticed


class Pace:
    """The time that triage works and waits goes to the `account`, as it passes."""

    def __init__(self, workers: Share, budget: LiveBudget, account: Mailbox[Any]) -> None:
        self.workers = workers
        self.account = account
        self._budget = budget
        self._lead = 0.0
        self._since, self._share_since = anyio.current_time(), self.share

    @property
    def share(self) -> float:
        """In workers."""
        return self._budget.settings.triage * self.workers.total

    def spend(self, seconds: float) -> float:
        """How far triage then is ahead of its share. A changed share does not apply to the past."""
        now = anyio.current_time()
        self._lead += seconds - self._share_since * (now - self._since)
        self._since, self._share_since = now, self.share
        self.account.busy_seconds += seconds
        return self._lead

    async def catch_up(self) -> None:
        while (lead := self.spend(0)) > 0 or not self.share:  # noqa: ASYNC110 - it is time that is waited for
            await anyio.sleep(min(lead / self.share, LONGEST_NAP) + 0.001 if self.share else LONGEST_NAP)

    @asynccontextmanager
    async def stint(self) -> AsyncIterator["Stint"]:
        async with AsyncExitStack() as slot:
            stint = Stint(self, slot)
            await stint.resume()
            yield stint


class Stint:
    """One piece of work, which holds a slot except while it rests."""

    def __init__(self, pace: Pace, slot: AsyncExitStack) -> None:
        self.seconds = 0.0
        self._pace = pace
        self._slot = slot
        self._since = 0.0

    async def resume(self) -> None:
        await self._pace.catch_up()
        asked = anyio.current_time()
        await self._slot.enter_async_context(self._pace.workers.slot(self._pace.account))
        self._since = anyio.current_time()
        self._pace.account.busy_seconds += self._since - asked  # as for a message, it includes the wait
        self._slot.callback(self._spend)

    def _spend(self) -> float:
        worked, self._since = anyio.current_time() - self._since, anyio.current_time()
        self.seconds += worked
        return self._pace.spend(worked)

    async def rest_if_ahead(self) -> None:
        if self._spend() > LEAD_SECONDS:
            await self._slot.aclose()
            await self.resume()
