"""`tune`."""

import os
from functools import partial
from typing import Annotated

import typer

from commands.options import ConfigOption, JsonOption, LogOption, TargetOption
from commands.output import print_json, printable
from supervisor.errors import BadInput


def command(
    target: TargetOption = None,
    duration: Annotated[str, typer.Option(metavar="TIME", help="For all the trials together.")] = "5m",
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, metavar="N", help="The most workers to try.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Leave the config as it is.")] = False,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try worker counts, batch sizes and programs per fork, and write the fastest into the config."""
    from commands.jobs.fuzz import seconds_in
    from commands.jobs.tune import described, run
    from commands.jobs.tune_config import write_budget
    from commands.runtime import run_job
    from commands.settings import DEFAULT_CONFIG, first_job, load_config, with_flags
    from messages.config import Config
    from messages.fuzz_settings import FuzzJob

    path = config or DEFAULT_CONFIG
    settings = load_config(path) if path.exists() else Config()
    job = with_flags(first_job(settings.fuzz, FuzzJob), target=target, duration=duration)
    if not duration:
        raise BadInput("--duration needs a time, such as 5m")
    if not (dry_run or os.access(path.resolve().parent, os.W_OK)):
        raise BadInput(f"{path} cannot be written. Name another with --config, or pass --dry-run.")
    tuned = run_job(partial(run, job, seconds_in(duration), workers), settings, log=log, config_path=config)
    if not dry_run:
        write_budget(path, tuned.budget)
    if as_json:
        print_json(tuned)
        return
    if tuned.per_second > tuned.default_per_second:
        verdict = f"{tuned.per_second / tuned.default_per_second - 1:.0%} faster than the default"
    else:
        verdict = "nothing was clearly faster than the default"
    print(f"{described(tuned.budget)}: {tuned.per_second:,.0f} programs/s; {verdict}.")
    if not dry_run:
        print(printable(f"Wrote [budget] to {path}. SIGHUP applies it to a live run."))
