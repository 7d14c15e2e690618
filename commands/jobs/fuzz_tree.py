"""The fuzzer's supervision tree, and the work directory that it holds while it runs."""

import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import anyio

from actors.corpus import actor as corpus
from actors.crash import actor as crash
from actors.executor.actor import ExecutorActor
from actors.executor.targets import parsing_python
from actors.mutator.actor import MutatorActor
from actors.stats.actor import StatsActor
from actors.stats.store import StatsStore
from commands.jobs.workdir import holding
from commands.runtime import Runtime
from messages.fuzz_settings import FuzzJob
from messages.records import Setup
from supervisor.errors import JobFailed
from supervisor.mailbox import Mailbox
from supervisor.tree import Child, actor, supervise

SCRATCH = ".backedge-scratch"  # it is deleted, so no folder of the user's may have this name


@dataclass
class Fuzzer:
    """The addresses of a fuzzing run's actors."""

    job: FuzzJob
    setup: Setup
    stats: Mailbox[Any] = field(default_factory=lambda: Mailbox("stats"))
    git: Mailbox[Any] = field(default_factory=lambda: Mailbox("git"))
    llm: Mailbox[Any] = field(default_factory=lambda: Mailbox("llm"))
    executor: Mailbox[Any] = field(default_factory=lambda: Mailbox("executor"))
    mutator: Mailbox[Any] = field(default_factory=lambda: Mailbox("mutator"))
    crash: Mailbox[Any] = field(default_factory=lambda: Mailbox("crash"))
    corpus: Mailbox[Any] = field(default_factory=lambda: Mailbox("corpus"))


def require_intact(workdir: Path) -> None:
    if not (workdir / SCRATCH).exists():
        raise JobFailed(f"the work directory {workdir} was deleted or moved during the run")


@asynccontextmanager
async def fuzzer(
    job: FuzzJob, setup: Setup, runtime: Runtime, *, fuzzing: bool = True
) -> AsyncIterator[Fuzzer]:
    """Run the actors for as long as the body runs. Without `fuzzing` they only serve what they are sent."""
    workdir, addresses = Path(job.workdir), Fuzzer(job, setup)
    with holding(workdir):
        shutil.rmtree(workdir / SCRATCH, ignore_errors=True)  # a killed run's
        (workdir / SCRATCH).mkdir(exist_ok=True)
        try:
            async with supervise(_children(addresses, runtime, fuzzing=fuzzing)):
                yield addresses
        except Exception:
            require_intact(workdir)  # or whatever noticed first would get the blame
            raise
        finally:
            addresses.git.close()  # these two may have had no actor to close them
            addresses.llm.close()
            shutil.rmtree(workdir / SCRATCH, ignore_errors=True)


def _children(to: Fuzzer, runtime: Runtime, *, fuzzing: bool) -> list[Child]:
    job, setup, workers, budget = to.job, to.setup, runtime.workers, runtime.budget
    workdir, python = Path(job.workdir).absolute(), parsing_python(setup.target)
    helpers = [*_git(to, runtime.config.llm.key_variable), *(_model(to, runtime) if fuzzing else [])]
    seed = job.seed if job.seed >= 0 else secrets.randbits(32)
    with closing(StatsStore(workdir)) as store:
        run = store.begin(setup.target.label, seed)
    # A resumed run must not repeat the programs of the last one, even with the same seed.
    breeding, scheduling = Random(f"{seed} {run} breeding"), Random(f"{seed} {run} scheduling")
    began = anyio.current_time()
    watched = [
        to.corpus,
        to.mutator,
        to.executor,
        to.crash,
        to.stats,
        *(each.mailbox for each in helpers if each.mailbox),
    ]
    for_crash = crash.Peers(to.executor, to.corpus, to.mutator, to.stats, to.git if job.repository else None)
    looping = fuzzing and not job.cluster  # on a cluster, the nodes run the loop
    for_corpus = corpus.Peers(to.mutator, to.executor, to.crash, to.stats)
    return [
        actor(to.stats, lambda: StatsActor(workdir, run, began, watched, workers)),
        *helpers,
        actor(to.executor, lambda: ExecutorActor(workers, python, str(workdir / SCRATCH))),
        actor(to.mutator, lambda: MutatorActor(job, setup.target, python, workers, breeding)),
        actor(to.crash, lambda: crash.CrashActor(job, setup, python, for_crash, workers, budget)),
        actor(
            to.corpus,
            lambda: corpus.CorpusActor(job, setup, for_corpus, workers, budget, scheduling, fuzzing=looping),
        ),
    ]


def _git(to: Fuzzer, key_variable: str) -> list[Child]:
    if not to.job.repository:
        return []
    from actors.git.actor import GitActor
    from actors.git.repository import Repository

    repository = Repository.locate(Path(to.job.repository).expanduser(), hidden=[key_variable])
    return [actor(to.git, lambda: GitActor(repository))]


def _model(to: Fuzzer, runtime: Runtime) -> list[Child]:
    from commands.jobs.fuzz_model import model_children

    return model_children(to, runtime)
