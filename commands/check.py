"""`check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from commands.options import ConfigOption, JsonOption, LogOption, TargetOption, UnconfinedOption
from commands.output import print_json, printable, say

if TYPE_CHECKING:
    from messages.records import Setup

ScriptArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A Python script.")]
TimingOption = Annotated[
    bool, typer.Option("--timing", help="Also judge whether it is much slower with the JIT.")
]


def prepare_script(
    path: Path, target: str | None, config: Path | None, *, timing: bool, allow_unconfined: bool
) -> "tuple[Setup, str]":
    from actors.executor.targets import resolve
    from commands.jobs.lab import load_script, require_confinement, setup_for_script
    from commands.jobs.workdir import configured_job

    script, job = load_script(path), configured_job(config, target=target)
    require_confinement(allow_unconfined or job.allow_unconfined, "your scripts")
    setup, program = setup_for_script(path, script, resolve(job.target, say))
    return setup._replace(timing=timing), program


def command(
    file: ScriptArgument,
    target: TargetOption = None,
    runs: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Runs with the JIT on.")] = 3,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, metavar="S", help="CPU seconds with the JIT off.")
    ] = 20,
    timing: TimingOption = False,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether a script shows a JIT bug, by its output and exit status.

    Exits with 1 for a bug, and with 2 if the script is invalid.
    """
    from commands.jobs.lab import executor_for
    from commands.runtime import Runtime, run_job
    from commands.settings import load_config
    from messages.fuzz import Experiment
    from messages.records import BUG_KINDS, INVALID, Verdict

    setup, program = prepare_script(file, target, config, timing=timing, allow_unconfined=allow_unconfined)

    async def judge(runtime: Runtime) -> Verdict:
        async with executor_for(setup.target, runtime) as executor:
            verdict: Verdict = await executor.ask(
                Experiment("judge", (setup._replace(seconds=timeout), program, runs))
            )
            return verdict

    verdict = run_job(judge, load_config(config), log=log)
    is_bug = verdict.verdict in BUG_KINDS
    sides = {"expected": verdict.expected, "actual": verdict.actual}
    endings = {name: each and (each.output[-300:] + each.detail).strip() for name, each in sides.items()}
    if as_json:
        facts = {"target": setup.target.label, "shown": verdict.shown, "runs": verdict.runs}
        print_json({"verdict": verdict.verdict, "reason": verdict.reason, **facts, **endings})
    else:
        often = f" ({verdict.shown} of {verdict.runs} runs)" * is_bug
        print(printable(f"{verdict.verdict} on {setup.target.label}: {verdict.reason}{often}"))
        if is_bug and endings["expected"] != endings["actual"]:
            print(
                printable(f"  JIT off: {endings['expected']}"),
                printable(f"  JIT on:  {endings['actual']}"),
                sep="\n",
            )
        elif verdict.verdict == "ok" and verdict.expected and verdict.expected.detail:
            print(printable(f"  both end with {verdict.expected.detail}"))
    raise typer.Exit(1 if is_bug else 2 if verdict.verdict == INVALID else 0)
