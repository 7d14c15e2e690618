"""MutatorActor: makes programs, and learns which ways of making them pay."""

from contextlib import closing
from pathlib import Path
from random import Random

import anyio

from actors.mutator.bandit import FILE, Bandit
from actors.mutator.novelty import Sieve
from messages.fuzz import Adapt, Breed, Credit, MutatorMessage
from messages.fuzz_settings import FuzzJob
from messages.records import Program, Recipe, Target
from supervisor.actor import Actor
from supervisor.budget import Share
from supervisor.stores import explained
from supervisor.workers import WorkerPool

LEARNING_SECONDS = 2.0


class MutatorActor(Actor[MutatorMessage]):
    concurrency = 4096  # the budget is the limit

    def __init__(self, job: FuzzJob, target: Target, python: str, workers: Share, random: Random) -> None:
        self._job = job
        self._target = target
        self._workers = workers
        self._random = random
        self._pool = WorkerPool("actors.mutator.worker", python)
        self._sieve = Sieve()
        self._weights: dict[str, float] = {}

    async def start(self) -> None:
        workdir = Path(self._job.workdir)
        self.resources.enter_context(explained(workdir / FILE))
        self._bandit = self.resources.enter_context(closing(Bandit(workdir, self._target.label)))
        self.resources.callback(self._bandit.save)
        self.tasks.start_soon(self._learn)

    async def _learn(self) -> None:
        while self._job.feedback:
            self._weights = self._bandit.weights()
            await anyio.sleep(LEARNING_SECONDS)
            self._bandit.save()

    async def receive(self, message: MutatorMessage) -> object:
        match message:
            case Breed(parents, size):
                arguments = (self._target.release, parents, size, self._job.strategies, self._weights)
                async with self._workers.slot(self.mailbox):
                    programs, idle = await self._pool.call("breed", *arguments, self._random.getrandbits(64))
                self._bandit.count_idle(idle)
                return [self._with_runs(each) for each in programs if self._sieve.is_new(each.source)]
            case Adapt(scripts):
                async with self._workers.slot(self.mailbox):
                    adapted = await self._pool.call("adapt_all", list(scripts.values()))
                return [
                    forms
                    if isinstance(forms, str)
                    else [self._with_runs(Program(form, Recipe("seed"), name=name)) for form in forms]
                    for name, forms in zip(scripts, adapted, strict=True)
                ]
            case Credit(yields):
                self._bandit.credit(yields)
        return None

    def _with_runs(self, program: Program) -> Program:
        """A fixed number of runs holds for programs without a parent too."""
        return program._replace(runs=self._job.runs) if self._job.runs > 1 else program

    async def stop(self) -> None:
        await self._pool.close()
