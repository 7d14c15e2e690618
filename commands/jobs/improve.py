"""The improve job's tree of actors."""

import sys
from pathlib import Path
from typing import Any

from actors.executor import landlock
from actors.executor.actor import ExecutorActor
from actors.git.actor import GitActor
from actors.git.repository import Repository
from actors.indexer.actor import IndexerActor
from actors.llm.actor import LLMActor
from actors.planner.actor import PlannerActor
from actors.planner.cycle import Orders
from actors.planner.project import Team
from actors.planner.store import Places
from commands.jobs.improve_places import make_folders, places_for
from commands.output import printable, say
from commands.runtime import Runtime
from messages.improve import Improve, Improved
from messages.improve_settings import ImproveJob
from messages.llm_settings import LLMSettings
from supervisor.errors import JobFailed, RequestFailed
from supervisor.locks import exclusively
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise

RESUMPTIONS = 2  # after an actor's failure; the state is on disk, so a run picks up where it was


def settle_in(job: ImproveJob, llm: LLMSettings) -> tuple[Repository, Places]:
    if sys.platform != "linux":
        raise JobFailed("improve runs on Linux only, where it can confine a project's commands")
    if llm.configured and not job.allow_unconfined and not landlock.version():
        raise JobFailed(
            "this kernel has no Landlock, so a model's code could read your keys. "
            "Run without a model, or set `allow_unconfined` in [improve]."
        )
    repository = Repository.locate(Path(job.repo).expanduser(), hidden=[llm.key_variable])
    places = places_for(repository, job.workdir)
    make_folders(repository, places)
    return repository, places


async def run(job: ImproveJob, runtime: Runtime) -> Improved:
    llm, ledger = runtime.config.llm, runtime.ledger
    repository, places = settle_in(job, llm)
    in_flight = job.in_flight or runtime.llm_calls.total + 1
    orders = Orders(job, llm, places, in_flight, report=lambda line: say(printable(line)))
    team = Team(Mailbox("git"), Mailbox[Any]("executor"), Mailbox("llm"), Mailbox("indexer"))
    planner = Mailbox[Improve]("planner")
    children = [
        actor(team.git, lambda: GitActor(repository)),
        actor(team.executor, lambda: ExecutorActor(runtime.workers)),
        actor(team.llm, lambda: LLMActor(llm, runtime.llm_calls, ledger)),
        actor(team.indexer, lambda: IndexerActor(str(places.work / "improve-index.db"), runtime.workers)),
        actor(planner, lambda: PlannerActor(orders, team)),
    ]
    async with exclusively(places.state / "improve.lock", job.command_seconds), supervise(children):
        for _ in range(RESUMPTIONS):
            try:
                return await planner.ask(Improve())
            except RequestFailed:
                continue
        return await planner.ask(Improve())
