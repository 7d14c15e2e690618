"""`fuzz`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from commands.options import (
    ConfigOption,
    JsonOption,
    LogOption,
    TargetOption,
    UnconfinedOption,
    WorkdirOption,
    WorkersOption,
)
from commands.output import print_json


def command(
    target: TargetOption = None,
    workdir: WorkdirOption = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="90s, 10m, 1h30m.  [default: until stopped]")
    ] = None,
    workers: WorkersOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds the random choices.")] = None,
    seeds: Annotated[Path | None, typer.Option(metavar="DIR", help="Python scripts to start from.")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fuzz on the workers of this Dask scheduler.")
    ] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use only these; `mutate` lists them.")
    ] = None,
    session: Annotated[
        list[str] | None,
        typer.Option(metavar="MODE", help="Use only these: shared, alone, after-parent, after-corpus, long."),
    ] = None,
    runs: Annotated[
        int | None, typer.Option(metavar="N", help="Runs of each program; 0 is by score.")
    ] = None,
    feedback: Annotated[
        bool | None, typer.Option(help="Let coverage guide the search.  [default: on]")
    ] = None,
    timing: Annotated[bool | None, typer.Option(help="Report slowdowns too.  [default: off]")] = None,
    fail_on_finding: Annotated[
        bool, typer.Option("--fail-on-finding", help="Exit with 1 if a finding is still marked new.")
    ] = False,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Look for bugs in CPython's JIT."""
    from commands.jobs.fuzz import run
    from commands.jobs.fuzz_display import summary_rows
    from commands.jobs.workdir import open_findings
    from commands.runtime import run_job
    from commands.settings import first_job, load_config, with_flags
    from messages.fuzz_settings import FuzzJob

    settings = load_config(config)
    job = with_flags(
        first_job(settings.fuzz, FuzzJob),
        target=target,
        workdir=workdir,
        duration=duration,
        seed=seed,
        seeds=seeds,
        cluster=cluster,
        runs=runs,
        strategies=strategy or None,
        sessions=session or None,
        feedback=feedback,
        timing=timing,
        allow_unconfined=allow_unconfined or None,
    )
    log_path = log or Path(job.workdir, "log.jsonl")
    totals = run_job(
        partial(run, job, live=log != "-"), settings, log=log_path, config_path=config, workers=workers
    )
    with open_findings(Path(job.workdir)) as store:
        unmarked = [finding for finding in store.all() if finding.mark == "new"]
    if as_json:
        print_json(totals)
    else:
        print(*(f"{name:<10}{value}" for name, value in summary_rows(totals, 0)), sep="\n")
        if totals["waiting"]:
            print(f"\n{totals['waiting']} suspects wait for triage, which the next run goes on with.")
        if unmarked:
            print(f"\nEach finding has a folder in {Path(job.workdir, 'findings')}; `findings` lists them.")
    raise typer.Exit(int(fail_on_finding and bool(unmarked)))
