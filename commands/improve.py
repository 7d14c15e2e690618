"""`improve`: one validated commit."""

import gc
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from commands.options import ConfigOption, JsonOption, LogOption, WorkersOption
from commands.output import print_json, printable
from commands.startup import import_plain_structlog

if TYPE_CHECKING:
    from messages.improve import Improved

LEFT = {"pending": "pending", "waiting": "left for a model", "skipped": "skipped", "failed": "failed"}


def command(
    repo: Annotated[
        Path | None,
        typer.Argument(metavar="[REPO]", help="A Rust or Python project in a git checkout.  [default: .]"),
    ] = None,
    llm_url: Annotated[
        str | None, typer.Option("--llm-url", metavar="URL", help="The model server's base URL.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="NAME", help="Without one, only the linter's own fixes are made."),
    ] = None,
    llm_api: Annotated[
        str | None, typer.Option("--llm-api", metavar="API", help="openai or anthropic.  [default: auto]")
    ] = None,
    max_tasks: Annotated[
        int | None, typer.Option("--max-tasks", metavar="N", help="Make up to N commits.  [default: 1]")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and the diff, and keep nothing.")
    ] = False,
    workdir: Annotated[
        Path | None,
        typer.Option(
            "--workdir", metavar="DIR", help="For the state and the log.  [default: REPO/.git/backedge]"
        ),
    ] = None,
    workers: WorkersOption = None,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make one validated improvement to a repository, and commit it to the branch backedge/improve."""
    gc.set_threshold(100_000)  # a run is short and mostly imports, which the collector only slows
    import_plain_structlog()
    from commands.jobs.improve import run, settle_in
    from commands.runtime import run_job
    from commands.settings import first_job, load_config, with_flags
    from messages.improve_settings import ImproveJob

    settings = load_config(config)
    settings = with_flags(settings, llm=with_flags(settings.llm, url=llm_url, model=model, api=llm_api))
    job = first_job(settings.improve, ImproveJob)
    job = with_flags(job, repo=repo, workdir=workdir, max_tasks=max_tasks, dry_run=dry_run or None)
    log_path = log or settle_in(job, settings.llm)[1].state / "log.jsonl"
    result = run_job(partial(run, job), settings, log=log_path, config_path=config, workers=workers)
    gc.freeze()  # or the exit walks through every object of the SDK
    if as_json:
        print_json(result)
    else:
        describe(result)
    if result.outcome == "blocked":
        sys.exit(1)


def describe(result: "Improved") -> None:
    from commands.jobs.improve_status import print_tasks

    def print_lines(text: str) -> None:
        for line in text.splitlines():
            print("\t".join(map(printable, line.split("\t"))))

    print_tasks(result.plan or {})
    for landed in result.commits:
        print_lines(
            f"\n{landed.diff}"
            if landed.diff
            else f"Committed {(landed.commit or '')[:12]} to {result.branch}: {landed.task}"
        )
    if result.reason:
        print_lines(f"Blocked: {result.reason}")
    elif not result.commits:
        print("Nothing more to commit.")
    if result.left and not result.plan:
        counts = ", ".join(
            f"{result.left[status]} {words}" for status, words in LEFT.items() if status in result.left
        )
        hint = " Give one with --model and --llm-url." if "waiting" in result.left else ""
        print(f"Tasks: {counts}; `backedge status` lists them.{hint}")
