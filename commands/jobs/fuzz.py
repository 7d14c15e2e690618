"""The fuzz job: find the target, prove that fuzzing works on it, then run the tree until it must stop."""

import math
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread
import structlog

from actors.executor import confinement
from actors.executor.targets import fuzzing_setup, resolve
from actors.stats.store import StatsStore
from commands.jobs.doctor import examine
from commands.jobs.fuzz_display import Display
from commands.jobs.fuzz_tree import Fuzzer, fuzzer, require_intact
from commands.jobs.lab import require_confinement
from commands.jobs.seeds import Seeds, inherited_programs, offer, read_seeds
from commands.jobs.workdir import open_corpus, open_findings
from commands.output import say
from commands.runtime import Runtime
from messages.fuzz import Totals
from messages.fuzz_settings import FuzzJob
from messages.records import Setup
from supervisor.errors import BadInput, JobFailed, RequestFailed

if TYPE_CHECKING:
    from commands.jobs.cluster import Cluster

UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
REFRESH_SECONDS = 0.5


def seconds_in(duration: str) -> float:
    parts = re.findall(r"([\d.]+)\s*([smhd]?)", duration.lower())
    return sum(float(number) * UNITS[unit] for number, unit in parts) if parts else math.inf


async def prepare(job: FuzzJob, runtime: Runtime) -> Setup:
    target = await anyio.to_thread.run_sync(resolve, job.target, say, abandon_on_cancel=True)
    setup = fuzzing_setup(target, confined=confinement.available(), timing=job.timing)
    if failed := [check for check in await examine(setup, runtime, thorough=False) if not check.passed]:
        raise JobFailed(
            f"{target.python} cannot be fuzzed. Not so: {failed[0].claim} ({failed[0].detail}). Run `doctor`."
        )
    return setup


async def run(job: FuzzJob, runtime: Runtime, *, live: bool = False) -> Mapping[str, float]:
    if not job.cluster:
        return await _run(job, runtime, None, live=live)
    from commands.jobs.cluster import cluster_for

    async with cluster_for(job, runtime) as cluster:
        return await _run(job, runtime, cluster, live=live)


async def _run(
    job: FuzzJob, runtime: Runtime, cluster: "Cluster | None", *, live: bool
) -> Mapping[str, float]:
    seeds = read_seeds(Path(job.seeds)) if job.seeds else Seeds({}, {})
    if job.seeds:
        require_confinement(job.allow_unconfined, "seed scripts")
    if not confinement.available() and _has_foreign_programs(Path(job.workdir)):
        require_confinement(job.allow_unconfined, "the seeds and model-written programs in this corpus")
    setup = await prepare(job, runtime)
    if cluster:
        await cluster.prepare(setup)
    log = structlog.get_logger()
    async with fuzzer(job, setup, runtime) as tree, anyio.create_task_group() as chores:
        log.info(
            "fuzz_started",
            target=setup.target.label,
            workdir=job.workdir,
            workers=runtime.workers.total,
            confined=setup.confined,
        )
        with Display(job, setup.target, live=live) as display:
            if cluster:
                cluster.attach(tree)
            chores.start_soon(offer, tree, seeds)
            chores.start_soon(inherited_programs, tree)
            chores.start_soon(_watch, tree, display)
            with anyio.move_on_after(seconds_in(job.duration)):
                await runtime.stopping.wait()
            chores.cancel_scope.cancel()
            if cluster:
                with anyio.CancelScope(shield=True):
                    await cluster.finish()
    with closing(StatsStore(Path(job.workdir))) as store:
        totals = store.runs()[-1].totals
    with open_findings(Path(job.workdir)) as findings:
        totals["waiting"] = len(findings.waiting(setup.target))
    log.info("fuzz_finished", **totals)
    return totals


def _has_foreign_programs(workdir: Path) -> bool:
    with suppress(BadInput), open_corpus(workdir) as store:
        return store.has_foreign_programs()
    return False


async def _watch(tree: Fuzzer, display: Display) -> None:
    while True:
        with suppress(RequestFailed):
            display.update(await tree.stats.ask(Totals()))
        await anyio.sleep(REFRESH_SECONDS)
        require_intact(Path(tree.job.workdir))
