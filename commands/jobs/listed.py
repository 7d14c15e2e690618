"""Running all the jobs that a config lists, under one tree and one budget."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import anyio
import structlog
import typer

from commands.main import INTERRUPTED
from commands.output import print_json, printable, say
from commands.runtime import Runtime, run_job
from commands.settings import jobs_in, load_config
from messages.config import Config
from supervisor.errors import BadInput, Refusal
from supervisor.tree import Restart, first_cause, supervise, task

KINDS = ("fuzz", "index", "improve")


class Listed(NamedTuple):
    kind: str
    settings: Any
    run: Callable[[Any, Runtime], Awaitable[object]]


class Failure(NamedTuple):
    error: str


CUT_SHORT = Failure("interrupted")


def listed_jobs(config: Config) -> dict[str, Listed]:
    """By name: the kind, and a number if there are several of that kind."""
    for kind, key in (("fuzz", "workdir"), ("index", "db")):
        places = [Path(getattr(job, key)).resolve() for job in jobs_in(getattr(config, kind))]
        if len(set(places)) < len(places):
            raise BadInput(f"each [[{kind}]] job needs a `{key}` of its own")
    jobs = {}
    for kind in KINDS:
        listed = jobs_in(getattr(config, kind))
        for number, job in enumerate(listed, 1):
            name = f"{kind}-{number}" if len(listed) > 1 else kind
            jobs[name] = Listed(kind, job, import_module(f"commands.jobs.{kind}").run)
    return jobs


async def run_all(jobs: Mapping[str, Listed], results: dict[str, object], runtime: Runtime) -> None:
    """Put each job's result, or its `Failure`, in `results` as it ends, so that a cancellation loses none.

    A job is a temporary child, so its failure stops no other.
    """
    ended = {name: anyio.Event() for name in jobs}

    async def one(name: str, job: Listed) -> None:
        structlog.contextvars.bind_contextvars(job=name)
        try:
            results[name] = await job.run(job.settings, runtime.for_job(name, job.settings.weight))
            structlog.get_logger().info("job_finished")
        except Exception as error:
            cause = first_cause(error)
            results[name] = Failure(str(cause) or repr(cause))
            say(printable(f"error: {name}: {cause}"))
            raise
        finally:
            ended[name].set()

    async with supervise(
        [task(name, partial(one, name, job), Restart.TEMPORARY) for name, job in jobs.items()]
    ):
        for event in ended.values():
            await event.wait()


def run_listed_jobs(config_path: Path | None, log: str | None, as_json: bool) -> None:
    config = load_config(config_path)
    jobs = listed_jobs(config)
    if set(jobs) <= {"fuzz"}:
        from commands.fuzz import command

        return command(config=config_path, log=log, as_json=as_json)
    results: dict[str, object] = dict.fromkeys(jobs, CUT_SHORT)
    with suppress(KeyboardInterrupt):
        run_job(partial(run_all, jobs, results), config, log=log or _log_of(config), config_path=config_path)
    if as_json:
        print_json(
            {name: each._asdict() if isinstance(each, Failure) else each for name, each in results.items()}
        )
    else:
        for number, (name, job) in enumerate(jobs.items()):
            print(end="\n" if number else "")
            _describe(name, job, results[name])
    if CUT_SHORT in results.values():
        raise typer.Exit(INTERRUPTED)
    failed = (
        isinstance(each, Failure) or getattr(each, "outcome", "") == "blocked" for each in results.values()
    )
    raise typer.Exit(int(any(failed)))


def _log_of(config: Config) -> Path | None:
    """Where the first job that keeps a log would keep it if it ran alone."""
    for fuzz in jobs_in(config.fuzz):
        with suppress(OSError):  # the job reports it, and the others go on
            Path(fuzz.workdir).mkdir(parents=True, exist_ok=True)
            return Path(fuzz.workdir, "log.jsonl")
    for improve in jobs_in(config.improve):
        from commands.jobs.improve import settle_in

        with suppress(Refusal, OSError):
            return settle_in(improve, config.llm)[1].state / "log.jsonl"
    return None


def _describe(name: str, job: Listed, result: Any) -> None:
    place = getattr(job.settings, {"fuzz": "workdir", "index": "path", "improve": "repo"}[job.kind])
    print(printable(f"== {name}: {place}"))
    if isinstance(result, Failure):
        print(printable(result.error if result is CUT_SHORT else f"Failed: {result.error}"))
    elif job.kind == "fuzz":
        from commands.jobs.fuzz_display import summary_rows

        print(*(f"{row:<10}{value}" for row, value in summary_rows(result, 0)), sep="\n")
    elif job.kind == "index":
        print(printable(f"{result.files:,} files in {job.settings.db} ({len(result.skipped):,} skipped)"))
    else:
        from commands.improve import describe

        describe(result)
