"""A node: the whole fuzzer on one Dask worker, in a work directory of its own that nobody needs afterwards.

It answers each frame on stdin with one on stdout: a `Greeting`, and then `Turn`s, each with a `Report`.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import TypeVar

import anyio
import anyio.to_thread
import msgspec

from actors.corpus.exchange import LineageOutbox, adopt
from actors.corpus.schedule import Schedule
from actors.corpus.store import CorpusStore, build_of
from actors.crash.fingerprint import fingerprint_of
from commands.jobs.cluster_inbox import Inbox, insist
from commands.jobs.cluster_relay import HEADER
from commands.jobs.fuzz import prepare
from commands.jobs.fuzz_tree import Fuzzer, fuzzer
from commands.jobs.workdir import open_corpus, open_findings
from commands.runtime import Runtime, run_job
from commands.settings import with_flags
from messages.cluster import Greeting, Parcel, Report, Turn
from messages.config import Budget, Config
from messages.fuzz import MeasureLoads, Totals, Waiting
from messages.records import Target
from supervisor.capacity import usable_workers
from supervisor.errors import BadInput, Refusal

T = TypeVar("T")

NO_LIMIT = -1  # to SQLite
LOG = "log.jsonl"


class Line:
    """The pipes to the relay. `EOFError` means that the worker or the coordinator is gone."""

    def __init__(self) -> None:
        self._incoming, self._outgoing = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not corrupt the frames

    def _chunks(self, size: int) -> Iterator[bytes]:
        while size:
            if not (chunk := os.read(self._incoming, min(size, 1 << 20))):
                raise EOFError
            size -= len(chunk)
            yield chunk

    def read(self, kind: type[T]) -> T:
        size = int.from_bytes(b"".join(self._chunks(HEADER)))
        return msgspec.msgpack.decode(b"".join(self._chunks(size)), type=kind)

    async def next_turn(self, patience: float) -> Turn:
        with anyio.move_on_after(patience):
            await anyio.wait_readable(self._incoming)
            return await anyio.to_thread.run_sync(self.read, Turn, abandon_on_cancel=True)
        raise EOFError

    def write(self, report: Report) -> None:
        message = msgspec.msgpack.encode(report)
        self._outgoing.write(len(message).to_bytes(HEADER) + message)
        self._outgoing.flush()


def _within_means(budget: Budget) -> Budget:
    return with_flags(budget, workers=min(budget.workers, usable_workers()))


async def _fuzz(line: Line, greeting: Greeting, workdir: Path, runtime: Runtime) -> None:
    job = with_flags(greeting.job, workdir=workdir)
    setup = await prepare(job, runtime)
    if (build := build_of(setup.target)) != greeting.build:
        raise BadInput(
            f"its {job.target} is another build, whose coverage cannot be mixed with ours. "
            f"It has `{build}`, and we have `{greeting.build}`"
        )
    if greeting.confined and not (setup.confined or job.allow_unconfined):
        raise BadInput(
            "its kernel cannot confine the corpus's programs. To trust them, pass --allow-unconfined"
        )
    line.write(Report())
    first = await line.next_turn(greeting.patience)
    _stock(workdir, setup.target, first.parcel)
    async with fuzzer(job, setup, runtime) as tree:
        await _take_turns(line, first, tree, runtime)


def _stock(workdir: Path, target: Target, parcel: Parcel) -> None:
    """Or the first batches would be bred from nothing, and spent on minimising what is known."""
    with closing(CorpusStore(workdir, target)) as store:
        schedule = Schedule(store, Random(), 1)
        adopt(store, schedule, parcel, parcel.names)
        schedule.save()


async def _take_turns(line: Line, turn: Turn, tree: Fuzzer, runtime: Runtime) -> None:
    workdir, inbox = Path(tree.job.workdir), Inbox(tree)
    # What the coordinator is known to have, and need not be sent.
    covered, held, known_bugs = set[str](), set[bytes](), set[object]()
    last_sample = 0
    with open_corpus(workdir) as corpus, open_findings(workdir) as findings, (workdir / LOG).open() as log:
        outbox = LineageOutbox(corpus, covered, held.__contains__)
        while True:
            runtime.apply(_within_means(turn.budget))
            covered.update(turn.parcel.names)
            held.update(entry.digest for entry in turn.parcel.entries)
            known_bugs.update(fingerprint_of(each.sample) for each in turn.parcel.found)
            await inbox.receive(turn.parcel)
            # Before the samples, so that a triage that ends meanwhile is in one or the other.
            waiting = (await insist(tree.crash, Waiting()))[-turn.room :] if turn.room else ()
            samples = findings.samples(after=last_sample)
            last_sample = max(samples, default=last_sample)
            own = [sample for sample in samples.values() if fingerprint_of(sample) not in known_bugs]
            totals, loads = await insist(tree.stats, Totals()), await insist(tree.stats, MeasureLoads())
            line.write(Report(outbox.news(NO_LIMIT, own), totals, log.readlines(), loads, waiting))
            if turn.last:
                return
            turn = await line.next_turn(turn.patience)


def main(folder: str) -> None:
    line, workdir = Line(), Path(folder)
    try:
        with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
            greeting = line.read(Greeting)
            config = Config(log_level="warning", budget=_within_means(greeting.budget))
            run_job(partial(_fuzz, line, greeting, workdir), config, log=workdir / LOG)
    except (Refusal, OSError) as refusal:
        sys.exit(" ".join(str(refusal).split()))  # the relay passes on the last line
    finally:
        shutil.rmtree(workdir.parent, ignore_errors=True)
