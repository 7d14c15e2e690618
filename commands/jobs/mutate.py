"""What `mutate` lists and makes."""

import sys
from collections.abc import Sequence
from pathlib import Path

from actors.executor import confinement
from actors.executor.targets import fuzzing_setup, parsing_python, resolve
from actors.mutator.grammar import grammar_for
from actors.mutator.strategies import MUTATIONS, STRATEGIES
from commands.jobs.lab import executor_for, load_script, require_confinement
from commands.jobs.workdir import configured_job
from commands.output import say
from commands.runtime import Runtime, run_job
from commands.settings import load_config
from messages.fuzz import RunBatch
from messages.records import Batch, Parent, Program, Recipe, Setup
from supervisor.errors import BadInput
from supervisor.workers import WorkerPool
from syntax.scripts import standalone

ATTEMPTS = 20  # for each child, since a mutation may find nothing to act on


def catalogue() -> list[tuple[str, str, str]]:
    generators = grammar_for((3, sys.maxsize)).generators
    return [
        *(("strategy", name, plan.__doc__ or "") for name, plan in STRATEGIES.items()),
        *(("mutation", name, mutation.__doc__ or "") for name, mutation in MUTATIONS.items()),
        *(("generator", name, f"{len(rules)} rules") for name, rules in generators.items()),
    ]


def children_of(
    paths: Sequence[Path],
    strategy: str,
    seed: int,
    count: int,
    target: str | None,
    config: Path | None,
    *,
    allow_unconfined: bool,
) -> list[Program]:
    job = configured_job(config, target=target, strategies=[strategy])
    scripts = [load_script(path) for path in paths]
    setup = fuzzing_setup(resolve(job.target, say), confined=confinement.available())

    async def breed(runtime: Runtime) -> list[Program]:
        pool = WorkerPool("actors.mutator.worker", parsing_python(setup.target))
        try:
            parents: list[Parent] = []
            for path, forms in zip(paths, await pool.call("adapt_all", scripts), strict=True):
                if isinstance(forms, str):
                    raise BadInput(f"cannot use {path}: {forms}")
                source = next((form for form in forms if "for " in form or "while " in form), forms[-1])
                parents.append(Parent(len(parents) + 1, source, children=0 if parents else count * ATTEMPTS))
            if strategy == "sniper":
                require_confinement(allow_unconfined or job.allow_unconfined, "your scripts")
                parents[0] = await _with_dependencies(parents[0], setup, runtime)
            programs: list[Program] = (
                await pool.call("breed", setup.target.release, parents, count, [strategy], {}, seed)
            )[0]
        finally:
            await pool.close()
        return programs[:count]

    if not (children := run_job(breed, load_config(config), log=None)):
        raise BadInput(f"`{strategy}` finds nothing to act on in {paths[0]}")
    return [child._replace(source=standalone(child.source, setup.target.warmup)) for child in children]


async def _with_dependencies(parent: Parent, setup: Setup, runtime: Runtime) -> Parent:
    batch = Batch([Program(parent.source, Recipe("seed"), name="parent")], 1)
    async with executor_for(setup.target, runtime) as executor:
        result = await executor.ask(RunBatch(setup._replace(seconds=5), batch, ()))
    if not result.keepers:
        raise BadInput(
            f"the script has no traces to aim at: {result.unusable.get(0, 'it shows a bug already')}"
        )
    return parent._replace(dependencies=result.keepers[0].dependencies)
