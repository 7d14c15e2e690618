"""`reduce`."""

from pathlib import Path
from typing import Annotated

import typer

from commands.check import ScriptArgument, TimingOption, prepare_script
from commands.options import ConfigOption, JsonOption, LogOption, TargetOption, UnconfinedOption
from commands.output import print_json, say
from supervisor.errors import BadInput


def command(
    file: ScriptArgument,
    target: TargetOption = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="[default: FILE, ending in .reduced.py]"),
    ] = None,
    timing: TimingOption = False,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Shrink a script that shows a JIT bug. OUT always holds the best so far, so Ctrl-C loses nothing."""
    from rich.console import Console

    from commands.jobs.lab import bench_for
    from commands.runtime import Runtime, run_job
    from commands.settings import load_config
    from messages.records import LEAK, Verdict
    from supervisor.stores import write_atomically
    from syntax.scripts import CENSUS, RUN_LINE, shell_words, standalone

    out = output or file.with_suffix(".reduced.py")
    if out.is_dir():
        raise BadInput(f"{out} is a folder. Name a file.")
    if out.exists() and out.samefile(file):
        raise BadInput(f"{out} is the script itself. Choose another output, so that the original is kept.")
    setup, program = prepare_script(file, target, config, timing=timing, allow_unconfined=allow_unconfined)
    needed = {name: value for name, value in setup.environment.items() if name != "PYTHONHASHSEED"}
    saved: list[str] = []
    before = len(program.splitlines())
    progress = Console(stderr=True).status("Checking the script")

    def save(best: str) -> None:
        header = RUN_LINE.format(shell_words(needed), out.name) if len(needed) > 1 else ""
        write_atomically(out, header + standalone(best, setup.warmup))
        saved[:] = [best]
        progress.update(f"Reducing: {before} lines, now {len(best.splitlines())}")

    async def reduce(runtime: Runtime) -> Verdict:
        async with bench_for(setup.target, runtime, save) as bench:
            verdict: Verdict = await bench.call("reduce_script", setup, program)
            unhashed = setup._replace(environment=needed)
            if verdict.symptom and not await bench.call(
                "is_affected", unhashed, setup.target, verdict.verdict, saved[0]
            ):
                needed.update(setup.environment)
                save(saved[0])
            return verdict

    try:
        with progress:
            verdict = run_job(reduce, load_config(config), log=log)
    except KeyboardInterrupt:
        say(f"Stopped. The best so far is in {out}." if saved else "Stopped.")
        raise
    if not verdict.symptom:
        raise BadInput(
            f"{file} shows no bug on {setup.target.label}, so there is nothing to reduce "
            f"({verdict.verdict}: {verdict.reason})"
        )
    if verdict.verdict == LEAK:
        save(saved[0] + CENSUS)
    after = len(standalone(saved[0], setup.warmup).splitlines())
    if as_json:
        print_json(
            {"verdict": verdict.verdict, "output": out, "lines_before": before, "lines": after, "env": needed}
        )
    else:
        print(f"{verdict.verdict}: {before} lines reduced to {after} in {out}")
