"""Running all the jobs that a config lists, under one tree and one budget."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import anyio
import structlog
import typer

from commands.output import print_json, say
from commands.runtime import Runtime, run_job
from commands.settings import jobs_in, load_config
from messages.base import Job
from messages.config import Config
from messages.fuzz_settings import DEFAULT_WORKDIR
from supervisor.errors import BadInput, Refusal
from supervisor.tree import Restart, first_cause, supervise, task

KINDS = ("fuzz", "index", "improve")


def listed_jobs(config: Config) -> dict[str, tuple[str, Job]]:
    """Each job's kind and settings, by its name."""
    jobs = {}
    for kind in KINDS:
        listed = jobs_in(getattr(config, kind))
        jobs |= {f"{kind}-{n}" if len(listed) > 1 else kind: (kind, job) for n, job in enumerate(listed, 1)}
    workdirs = [Path(job.workdir).resolve() for job in jobs_in(config.fuzz)]
    if len(set(workdirs)) < len(workdirs):
        raise BadInput("each [[fuzz]] job needs a `workdir` of its own")
    return jobs


async def run_all(jobs: dict[str, tuple[str, Job]], runtime: Runtime) -> dict[str, object]:
    """Each job's result, or its error. A job is a temporary child, so its failure stops no other."""
    results: dict[str, object] = dict.fromkeys(jobs, Refusal("interrupted"))
    ended = {name: anyio.Event() for name in jobs}

    async def one(name: str, work: Callable[[], Awaitable[object]]) -> None:
        structlog.contextvars.bind_contextvars(job=name)
        try:
            results[name] = await work()
        except Exception as error:
            results[name] = first_cause(error)
            say(f"error: {name}: {results[name]}")
            raise
        finally:
            ended[name].set()

    children = []
    for name, (kind, job) in jobs.items():
        work = partial(import_module(f"commands.jobs.{kind}").run, job, runtime.for_job(name, job.weight))
        children.append(task(name, partial(one, name, work), Restart.TEMPORARY))
    async with supervise(children):
        for event in ended.values():
            await event.wait()
    return results


def run_listed_jobs(config_path: Path | None, log: str | None, as_json: bool) -> None:
    config = load_config(config_path)
    jobs = listed_jobs(config)
    if set(jobs) <= {"fuzz"}:
        from commands.fuzz import command

        return command(config=config_path, log=log, as_json=as_json)
    workdir = next((job.workdir for job in jobs_in(config.fuzz)), DEFAULT_WORKDIR)
    results = run_job(
        partial(run_all, jobs), config, log=log or Path(workdir, "log.jsonl"), config_path=config_path
    )
    shown = {
        name: {"error": str(each)} if isinstance(each, Exception) else each for name, each in results.items()
    }
    if as_json:
        print_json(shown)
    else:
        for name, result in shown.items():
            print(f"{name}: ", end="", flush=True)
            print_json(result)
    raise typer.Exit(int(any(isinstance(result, Exception) for result in results.values())))
