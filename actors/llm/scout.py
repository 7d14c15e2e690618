"""The model in the fuzz loop: ask the corpus for a gap, the model for programs, and offer them on merit.

It runs beside the loop, and no batch waits for it. After a round of calls that adds nothing to the corpus,
for whatever reason, it makes one call at a time and doubles its pause. One admitted program ends that.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import anyio
import structlog

from actors.llm.fuzz_prompt import programs_in, request_for
from actors.llm.ledger import Ledger
from messages.fuzz import Count, FindGap, Offer, Totals
from messages.llm import NoCompletion, Reason, WarmUp
from messages.llm_settings import LLMSettings
from supervisor.actor import STOP_SECONDS
from supervisor.budget import Share
from supervisor.errors import RequestFailed
from supervisor.mailbox import Mailbox

PLATEAU_GROWTH, PLATEAU_SECONDS = 1.02, 2.0  # while the uops grow faster, the fuzzer needs no help
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 600.0
ORIGIN = "model"


@dataclass
class Scout:
    settings: LLMSettings
    version: str
    calls: Share
    ledger: Ledger
    llm: Mailbox[Any]
    corpus: Mailbox[Any]
    stats: Mailbox[Any]

    def __post_init__(self) -> None:
        self._log = structlog.get_logger().bind(actor=ORIGIN)

    async def run(self) -> None:
        await self.llm.tell(WarmUp())
        await self.stats.tell(Count({"model_calls": 0}))
        await self._await_plateau()
        try:
            await self._make_rounds()
        finally:
            with anyio.move_on_after(STOP_SECONDS, shield=True):
                await self._note_spending()  # a call that the run's end cut off has a price too

    async def _note_spending(self) -> None:
        """Only with no call in flight: the ledger holds each one's worst case."""
        await self.stats.tell(Count(levels={"model_tokens": self.ledger.used}))

    async def _make_rounds(self) -> None:
        pause = 0.0
        while True:
            setbacks: list[str | None] = []
            async with anyio.create_task_group() as calls:
                for _ in range(1 if pause else self.calls.total):
                    calls.start_soon(self.attempt, setbacks)
            await self._note_spending()
            pause = min(2 * pause or FIRST_PAUSE, LONGEST_PAUSE) if all(setbacks) else 0.0
            if pause:
                self._log.warning("model_backoff", seconds=pause, reason=setbacks[0])
            await anyio.sleep(pause)

    async def _await_plateau(self) -> None:
        before = 0.0
        while not (uops := (await self.stats.ask(Totals()))["uops"]) or uops > PLATEAU_GROWTH * before:
            before = uops
            await anyio.sleep(PLATEAU_SECONDS)

    async def attempt(self, setbacks: list[str | None]) -> None:
        """One call, from the gap to the corpus."""
        counts: Counter[str] = Counter()
        try:
            setbacks.append(await self._call(counts))
        except RequestFailed as failure:  # a peer is restarting
            setbacks.append(str(failure))
        await self.stats.tell(Count({f"model_{name}": count for name, count in counts.items()}))

    async def _call(self, counts: Counter[str]) -> str | None:
        """Why the call added nothing to the corpus; None if it did."""
        gap = await self.corpus.ask(FindGap())
        reply = await self.llm.ask(request_for(gap, self.version, self.settings))
        if isinstance(reply, NoCompletion):
            if reply.reason is not Reason.BUDGET_SPENT:
                counts.update(calls=1, failures=1)
            return f"{reply.reason}: {reply.detail}"
        programs = {f"program {n}": text for n, text in enumerate(programs_in(reply), 1)}
        counts.update(calls=1, programs=len(programs), tokens=reply.input_tokens + reply.output_tokens)
        if not programs:
            return "the reply holds no program"
        offered = await self.corpus.ask(Offer(programs, ORIGIN, on_merit=True))
        uops = [feature for feature in offered.new_features if feature[0] == "_" and " " not in feature]
        counts.update(admitted=offered.admitted, features=len(offered.new_features), uops=len(uops))
        self._log.info(
            "model_reply",
            asked=list(gap.missed),
            programs=len(programs),
            admitted=offered.admitted,
            new_uops=uops,
            unusable=offered.unusable,
        )
        return None if offered.admitted else "the reply reached nothing new"
