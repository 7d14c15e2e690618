"""CrashActor: turns suspects into findings, within its share of the budget, while fuzzing goes on."""

import hashlib
import math
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from actors.crash.bench import Bench
from actors.crash.fingerprint import probable_repeat
from actors.crash.pace import Pace
from actors.crash.queue import Queue
from actors.crash.store import FILE, FOLDER, FindingStore
from messages.config import LiveBudget
from messages.fuzz import Count, CrashMessage, Credit, InstalledTargets, Record, Repeated, Suspects
from messages.fuzz_settings import FuzzJob
from messages.git import CommitFiles, Committed
from messages.records import Sample, Setup, Suspect, Target
from supervisor.actor import Actor
from supervisor.budget import Share
from supervisor.errors import Refusal, RequestFailed
from supervisor.mailbox import Mailbox
from supervisor.stores import explained, write_atomically
from syntax.scripts import RUN_LINE, shell_words, standalone

INBOX = 200  # of a flood, only the latest suspects are looked at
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
        self._pace = Pace(workers, budget)
        self._bench = Bench(peers.executor, python)
        self._inbox: deque[Suspect] = deque(maxlen=INBOX)
        self._queue = Queue()
        self._others: Sequence[Target] = ()
        self._arrived = anyio.Event()
        self._to_commit = anyio.Event()
        self._interrupted: list[Suspect] = []
        self._triaging = 0

    async def start(self) -> None:
        self.resources.enter_context(explained(self._workdir / FILE))
        self._store = self.resources.enter_context(closing(FindingStore(self._workdir)))
        self._store.mend_folders()
        self._inbox += self._store.waiting(self._setup.target)
        self._arrived.set()
        self.resources.callback(self._keep_waiting)
        await self._peers.stats.tell(Count(levels={"findings": len(self._store)}))
        self.tasks.start_soon(self._dispatch)
        if self._peers.git:
            self.tasks.start_soon(self._commit_findings, self._peers.git)

    def _keep_waiting(self) -> None:
        """What this life had no time for is left for the next, or for the next run."""
        unknown = [suspect for suspect, _ in self._queue.take_unknown()]
        self._store.keep_waiting(self._setup.target, [*self._inbox, *unknown, *self._interrupted][-INBOX:])

    async def receive(self, message: CrashMessage) -> object:
        match message:
            case Suspects(suspects, timeouts):
                self._inbox += suspects
                self._arrived.set()
                for source in timeouts:
                    self._set_aside("timeouts", source)
            case Record(sample):
                return await self._record(sample)
        return None

    async def _dispatch(self) -> None:
        """Start as many triages at once as the share allows."""
        while True:
            await self._arrived.wait()
            self._arrived = anyio.Event()
            if self._inbox and self._pace.share and not self._others:
                with suppress(RequestFailed):
                    self._others = await self._peers.executor.ask(InstalledTargets())
            while self._triaging < math.ceil(self._pace.share):
                await self._screen()
                if not (suspect := self._queue.pop()):
                    break
                self._triaging += 1
                self.tasks.start_soon(self._triage, suspect)

    async def _work(self, suspects: list[Suspect], function: str, *arguments: object) -> Any:
        """The suspects are kept if this is cancelled, but not if they kill the worker."""
        try:
            async with self._pace.stint() as stint:
                result = await self._bench.call(function, *arguments, stint=stint)
        except anyio.get_cancelled_exc_class():
            self._interrupted += suspects
            raise
        self.mailbox.busy_seconds += stint.seconds
        return result

    async def _screen(self) -> None:
        suspects = list(self._inbox)
        self._inbox.clear()
        if suspects:
            sources = [suspect.program.source for suspect in suspects]
            ingredients = await self._work(suspects, "ingredients", sources)
            await self._sort(list(zip(suspects, ingredients, strict=True)))

    async def _sort(self, suspects: list[tuple[Suspect, frozenset[str]]]) -> None:
        repeats = []
        for suspect, ingredients in suspects:
            if finding := probable_repeat(suspect.symptom, ingredients, self._store.fingerprints):
                self._queue.add_repeat(suspect, finding)
                repeats.append((finding, suspect.program.parent))
            else:
                self._queue.add_unknown(suspect, ingredients)
        if repeats:
            self._store.count_hits(finding for finding, _ in repeats)
            await self._peers.corpus.tell(Repeated([parent for _, parent in repeats if parent]))
            await self._peers.stats.tell(Count({"repeats": len(repeats)}))

    async def _triage(self, suspect: Suspect) -> None:
        with suppress(RequestFailed):
            outcome = await self._work([suspect], "triage", self._setup, suspect, self._others)
            if isinstance(outcome, Sample):
                await self._record(outcome)
                await self._sort(self._queue.take_unknown())
            else:
                self.log.debug("suspect_dismissed", reason=outcome, kind=suspect.symptom.kind)
                if outcome == "only in a fork":
                    self._set_aside("unconfirmed", suspect.program.source)
            await self._peers.stats.tell(
                Count({"confirmed" if isinstance(outcome, Sample) else "dismissed": 1})
            )
        self._triaging -= 1
        self._arrived.set()

    async def _record(self, sample: Sample) -> str:
        finding, is_new = self._store.add(sample)
        if is_new:
            known = self._store.get(finding)
            self.log.info(
                "finding", id=finding, kind=known.kind, title=known.title, reproducer=known.reproducer
            )
            self._to_commit.set()
            await self._peers.mutator.tell(Credit([(sample.program.credited, 0.0, FINDING_REWARD)]))
            await self._peers.stats.tell(Count({"new_findings": 1}, {"findings": len(self._store)}))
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
