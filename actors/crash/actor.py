"""CrashActor: turns suspects into findings, within its share of the budget, while fuzzing goes on."""

import hashlib
import math
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from actors.crash.bench import Bench
from actors.crash.fingerprint import probable_repeat
from actors.crash.pace import Pace
from actors.crash.queue import Case, Queue
from actors.crash.store import FILE, FOLDER, FindingStore
from messages.config import LiveBudget
from messages.fuzz import (
    MOST_WAITING,
    Count,
    CrashMessage,
    Credit,
    InstalledTargets,
    Record,
    Repeated,
    Suspects,
    Waiting,
)
from messages.fuzz_settings import FuzzJob
from messages.git import CommitFiles, Committed
from messages.records import Sample, Setup, Suspect, Target
from supervisor.actor import Actor
from supervisor.budget import Share
from supervisor.errors import Refusal, RequestFailed
from supervisor.mailbox import Mailbox
from supervisor.stores import explained, write_atomically
from syntax.scripts import RUN_LINE, shell_words, standalone

SAVING_SECONDS = 10.0  # a kill loses the suspects of so long; they are too large to save as each one comes
KEPT_ASIDE = 20  # examples of time-outs, and of suspects that no plain script shows
FINDING_REWARD = 30  # in new corpus entries


@dataclass(frozen=True)
class Peers:
    executor: Mailbox[Any]
    corpus: Mailbox[Any]
    mutator: Mailbox[Any]
    stats: Mailbox[Any]
    git: Mailbox[Any] | None = None


class CrashActor(Actor[CrashMessage]):
    drain_seconds = 0.3

    def __init__(
        self, job: FuzzJob, setup: Setup, python: str, peers: Peers, workers: Share, budget: LiveBudget
    ) -> None:
        self._job = job
        self._workdir = Path(job.workdir)
        self._setup = setup
        self._peers = peers
        self._workers = workers
        self._budget = budget
        self._bench = Bench(peers.executor, python)
        self._inbox: deque[Suspect] = deque(maxlen=MOST_WAITING)  # of a flood, the latest
        self._screening: list[Suspect] = []
        self._queue = Queue()
        self._triaging: dict[anyio.CancelScope, Case] = {}
        self._others: Sequence[Target] = ()
        self._arrived = anyio.Event()
        self._to_commit = anyio.Event()

    async def start(self) -> None:
        self.resources.enter_context(explained(self._workdir / FILE))
        self._store = self.resources.enter_context(closing(FindingStore(self._workdir)))
        self._store.mend_folders()
        self._pace = Pace(self._workers, self._budget, self.mailbox)
        self._saved = self._store.waiting(self._setup.target)
        self._inbox += self._saved
        self.resources.callback(self._save_waiting)
        await self._peers.stats.tell(Count(levels={"findings": len(self._store)}))
        self.tasks.start_soon(self._screen_arrivals)
        self.tasks.start_soon(self._save_now_and_then)
        if self._peers.git:
            self.tasks.start_soon(self._commit_findings, self._peers.git)

    def _waiting(self) -> list[Suspect]:
        """The most deserving come last."""
        cases = [*self._queue.unknown(), *self._triaging.values()]
        return [*self._inbox, *self._screening, *(case.suspect for case in cases)][-MOST_WAITING:]

    def _save_waiting(self) -> None:
        """What this life has no time for is left for the next, or for the next run."""
        if (waiting := self._waiting()) != self._saved:
            self._store.keep_waiting(self._setup.target, waiting)
            self._saved = waiting

    async def _save_now_and_then(self) -> None:
        while True:
            await anyio.sleep(SAVING_SECONDS)
            self._save_waiting()

    async def receive(self, message: CrashMessage) -> object:
        match message:
            case Suspects(suspects, timeouts):
                self._inbox += suspects
                self._arrived.set()
                for source in timeouts:
                    self._set_aside("timeouts", source)
            case Record(sample):
                return await self._learn(sample)
            case Waiting():
                return self._waiting()
        return None

    async def _screen_arrivals(self) -> None:
        """Beside triage, since the parents of a known bug's repeats breed more until they are named."""
        while True:
            while not self._inbox:
                await self._arrived.wait()
                self._arrived = anyio.Event()
            await self._pace.catch_up()
            if not self._others:
                with suppress(RequestFailed):
                    self._others = await self._peers.executor.ask(InstalledTargets())
            self._screening = list(self._inbox)
            self._inbox.clear()
            try:
                ingredients = await self._work("ingredients", [s.program.source for s in self._screening])
            except Exception:
                self._screening = []  # or they would kill the next life's worker too
                raise
            cases, self._screening = list(map(Case, self._screening, ingredients)), []
            await self._sort(cases)

    async def _work(self, function: str, *arguments: object) -> Any:
        async with self._pace.stint() as stint:
            return await self._bench.call(function, *arguments, stint=stint)

    def _resembled(self, case: Case) -> str | None:
        return probable_repeat(case.suspect.symptom, case.ingredients, self._store.fingerprints)

    async def _sort(self, cases: Iterable[Case]) -> None:
        """Queue them, and start as many triages as the share allows."""
        repeats = []
        for case in cases:
            self._queue.add(case._replace(resembles=(finding := self._resembled(case))))
            if finding:
                repeats.append((finding, case.suspect.program.parent))
        while len(self._triaging) < math.ceil(self._pace.share) and (due := self._queue.pop()):
            self._triaging[scope := anyio.CancelScope()] = due
            self.tasks.start_soon(self._triage, due.suspect, scope)
        if repeats:
            self._store.count_hits(finding for finding, _ in repeats)
            await self._peers.corpus.tell(Repeated([parent for _, parent in repeats if parent]))
            await self._peers.stats.tell(Count({"repeats": len(repeats)}))

    async def _triage(self, suspect: Suspect, scope: anyio.CancelScope) -> None:
        outcome = None
        try:
            with scope, suppress(RequestFailed):
                outcome = await self._work("triage", self._setup, suspect, self._others)
        except Exception:
            self._triaging.pop(scope, None)  # it is kept if this life is cancelled, but not if it ends it
            raise
        self._triaging.pop(scope, None)
        if isinstance(outcome, Sample):
            await self._record(outcome)
            await self._peers.stats.tell(Count({"confirmed": 1}))
        elif outcome:
            self.log.debug("suspect_dismissed", reason=outcome, kind=suspect.symptom.kind)
            if outcome == "only in a fork":
                self._set_aside("unconfirmed", suspect.program.source)
            await self._peers.stats.tell(Count({"dismissed": 1}))
        await self._sort(self._queue.take_unknown() if isinstance(outcome, Sample) else [])

    async def _learn(self, sample: Sample) -> str:
        """File a sample from elsewhere, and give up the triages that it has overtaken."""
        finding = await self._record(sample)
        self._queue.count_check(finding)
        cases = self._queue.take_unknown()
        for scope, case in list(self._triaging.items()):
            if not case.resembles and self._resembled(case) == finding:
                scope.cancel()
                cases.append(self._triaging.pop(scope))
        await self._sort(cases)
        return finding

    async def _record(self, sample: Sample) -> str:
        finding, is_new = self._store.add(sample)
        known = self._store.get(finding)
        if is_new:
            self.log.info(
                "finding",
                id=finding,
                kind=known.kind,
                title=known.title,
                reproducer=known.reproducer,
                mark=known.mark,
            )
            self._to_commit.set()
            await self._peers.mutator.tell(Credit([(sample.program.credited, 0.0, FINDING_REWARD)]))
            await self._peers.stats.tell(Count({"new_findings": 1}, {"findings": len(self._store)}))
        else:
            # With its code, since the store keeps no sample that adds nothing, and the match may be wrong.
            kind, detail = sample.symptom
            self.log.info(
                "sample_merged", id=finding, mark=known.mark, kind=kind, detail=detail, code=sample.reproducer
            )
        return finding

    def _set_aside(self, folder_name: str, source: str) -> None:
        folder = self._workdir / folder_name
        folder.mkdir(exist_ok=True)
        if len(list(folder.iterdir())) < KEPT_ASIDE:
            name = hashlib.sha256(source.encode()).hexdigest()[:8] + ".py"
            header = RUN_LINE.format(shell_words(self._setup.environment), name)
            write_atomically(folder / name, header + standalone(source, self._setup.warmup))

    async def _commit_findings(self, git: Mailbox[Any]) -> None:
        """One that fails is tried again with the next finding, or in the next run."""
        while True:
            self._to_commit = anyio.Event()
            for finding in self._store.uncommitted():
                files = {
                    f"{FOLDER}/{finding}/{name}": content
                    for name, content in self._store.files(finding).items()
                }
                message = f"test: add JIT finding {finding}\n\n{self._store.get(finding).title}\n"
                try:
                    answer: object = await git.ask(CommitFiles(self._job.branch, files, message))
                except (RequestFailed, Refusal) as failure:
                    answer = failure
                if isinstance(answer, Committed):
                    self._store.note_committed(finding)
                    self.log.info(
                        "finding_committed", id=finding, branch=self._job.branch, commit=answer.commit
                    )
                else:
                    self.log.error(
                        "finding_not_committed", id=finding, error=str(getattr(answer, "reason", answer))
                    )
            await self._to_commit.wait()

    async def stop(self) -> None:
        await self._bench.close()
