"""CorpusActor: owns the programs and the coverage map, and drives the fuzz loop.

The loop is a cycle of bounded mailboxes, so it runs on credits: one batch in flight for each worker, and
one more so that no worker waits. A batch that is lost to a failure elsewhere returns its credit.
"""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import anyio

from actors.corpus import sessions
from actors.corpus.exchange import adopt
from actors.corpus.gaps import Gaps
from actors.corpus.schedule import Schedule
from actors.corpus.store import FILE, CorpusStore, coverage_levels, is_uop
from messages.cluster import Adopt, Adopted
from messages.config import LiveBudget
from messages.fuzz import (
    Adapt,
    Breed,
    CorpusMessage,
    Count,
    Credit,
    FindGap,
    Offer,
    Offered,
    Repeated,
    RunBatch,
    Suspects,
)
from messages.fuzz_settings import FuzzJob
from messages.records import Batch, BatchResult, Recipe, Setup
from supervisor.actor import Actor
from supervisor.budget import Share
from supervisor.errors import RequestFailed
from supervisor.mailbox import Mailbox
from supervisor.stores import explained

SAVING_SECONDS = 20.0
SEED_SECONDS = 2.0  # the CPU limit of a script from outside
UOP_REWARD = 5  # a new uop is worth this many new entries


@dataclass(frozen=True)
class Peers:
    mutator: Mailbox[Any]
    executor: Mailbox[Any]
    crash: Mailbox[Any]
    stats: Mailbox[Any]


class CorpusActor(Actor[CorpusMessage]):
    concurrency = 64

    def __init__(
        self,
        job: FuzzJob,
        setup: Setup,
        peers: Peers,
        workers: Share,
        budget: LiveBudget,
        random: Random,
        *,
        fuzzing: bool = True,
    ) -> None:
        self._job = job
        self._setup = setup
        self._peers = peers
        self._workers = workers
        self._budget = budget
        self._random = random
        self._fuzzing = fuzzing
        self._in_flight = 0
        self._credit_returned = anyio.Event()

    async def start(self) -> None:
        workdir = Path(self._job.workdir)
        self.resources.enter_context(explained(workdir / FILE))
        self._store = self.resources.enter_context(closing(CorpusStore(workdir, self._setup.target)))
        self._schedule = Schedule(self._store, self._random, self._job.runs)
        self.resources.callback(self._schedule.save)
        self._gaps = Gaps(self._store, self._schedule)
        self._known = tuple(self._store.features)
        self._levels = coverage_levels(self._known)
        await self._peers.stats.tell(Count(levels=self._levels | {"corpus": len(self._schedule.standings)}))
        self.tasks.start_soon(self._save_now_and_then)
        if self._fuzzing:
            self.tasks.start_soon(self._spend_credits)

    async def _save_now_and_then(self) -> None:
        while True:
            await anyio.sleep(SAVING_SECONDS)
            self._schedule.save()

    async def _spend_credits(self) -> None:
        while True:
            while self._in_flight <= self._workers.total:
                self._in_flight += 1
                self.tasks.start_soon(self._fuzz_one_batch)
            await self._credit_returned.wait()
            self._credit_returned = anyio.Event()

    async def _fuzz_one_batch(self) -> None:
        budget = self._budget.settings
        parents = self._schedule.parents(budget.batch_size) if self._job.feedback else []
        with suppress(RequestFailed):
            programs = await self._peers.mutator.ask(Breed(parents, budget.batch_size))
            mode = sessions.choose_mode(self._job.sessions, self._random)
            batch = sessions.plan(programs, parents, self._schedule, budget.programs_per_fork, mode)
            await self._run(sessions.vary(self._setup, self._random), batch)
        self._in_flight -= 1
        self._credit_returned.set()

    async def _run(self, setup: Setup, batch: Batch) -> tuple[BatchResult, dict[int, list[str]]]:
        """The batch's result, and the new features of each program that entered the corpus."""
        result = await self._peers.executor.ask(RunBatch(setup, batch, self._known))
        admitted = {
            index: new
            for index, keeper in result.keepers.items()
            if (new := self._schedule.admit(keeper)) is not None
        }
        self._note_coverage([feature for features in admitted.values() for feature in features])
        rewards = {index: 1 + UOP_REWARD * sum(map(is_uop, features)) for index, features in admitted.items()}
        costs = zip(batch.programs, result.seconds, strict=True)
        await self._peers.mutator.tell(
            Credit([(p.credited, cost, rewards.get(n, 0)) for n, (p, cost) in enumerate(costs)])
        )
        if result.suspects or result.timeouts:
            await self._peers.crash.tell(Suspects(list(result.suspects.values()), result.timeouts))
        added = {**result.counts, "suspects": len(result.suspects)}
        await self._peers.stats.tell(Count(added, self._levels | {"corpus": len(self._schedule.standings)}))
        return result, admitted

    def _note_coverage(self, new: Sequence[str]) -> None:
        if new:
            self._known += tuple(new)
            self._levels = {name: self._levels[name] + count for name, count in coverage_levels(new).items()}

    async def receive(self, message: CorpusMessage) -> object:
        match message:
            case Offer():
                return await self._consider(message)
            case Adopt():
                return await self._adopt(message)
            case FindGap():
                return self._gaps.next()
            case Repeated(parents):
                self._schedule.penalise(parents)
        return None

    async def _adopt(self, request: Adopt) -> Adopted:
        adopted = adopt(self._store, self._schedule, request.parcel, request.names)
        self._note_coverage(adopted.new_features)
        await self._peers.stats.tell(Count(levels=self._levels | {"corpus": len(self._schedule.standings)}))
        return adopted

    async def _consider(self, offer: Offer) -> Offered:
        """Try each script's first form, then the second of those that were of no use."""
        try:
            adapted = dict(
                zip(offer.scripts, await self._peers.mutator.ask(Adapt(offer.scripts)), strict=True)
            )
            unusable = {name: reason for name, reason in adapted.items() if isinstance(reason, str)}
            waiting = {name: list(forms) for name, forms in adapted.items() if not isinstance(forms, str)}
            entered: list[list[str]] = []
            while waiting:
                names = list(waiting)
                forms = [waiting[name].pop(0)._replace(recipe=Recipe(offer.origin)) for name in names]
                forms = [form._replace(name="") for form in forms] if offer.on_merit else forms
                setup = self._setup._replace(seconds=SEED_SECONDS / (8 if offer.on_merit else 1))
                result, admitted = await self._run(setup, Batch(forms, 1))
                entered += admitted.values()
                for index, name in enumerate(names):
                    if index in result.unusable:
                        unusable.setdefault(name, result.unusable[index])
                        if result.seconds[index] >= setup.seconds:  # its other forms only loop longer
                            waiting[name].clear()
                    elif not offer.on_merit or index in admitted:
                        unusable.pop(name, None)
                        waiting[name].clear()
                waiting = {name: forms for name, forms in waiting.items() if forms}
        except RequestFailed as failure:
            return Offered(0, [], dict.fromkeys(offer.scripts, f"its run was lost: {failure}"))
        return Offered(len(entered), [feature for features in entered for feature in features], unusable)
