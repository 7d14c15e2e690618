"""`status`."""

from pathlib import Path
from typing import Annotated

import typer

from commands.options import ConfigOption, JsonOption, WorkdirOption
from commands.output import print_json
from supervisor.errors import BadInput


def command(
    repo: Annotated[
        Path | None,
        typer.Argument(metavar="[REPO]", help="A repository that `improve` works on, or a work directory."),
    ] = None,
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a live or finished run: progress, bottleneck and findings, or improve's phase and tasks."""
    from actors.corpus.store import FILE
    from commands.jobs.status import configured_workdirs, print_status, status_of
    from commands.settings import jobs_in, load_config

    improved: list[tuple[Path | None, Path | None]] = [(repo, workdir)]
    if repo or workdir:
        workdirs = [repo or workdir or Path()]
    else:
        settings = load_config(config)
        workdirs = configured_workdirs(settings)
        jobs = jobs_in(settings.improve)
        improved = [(_path(job.repo), _path(job.workdir)) for job in jobs] or improved
    fuzzed = [each for each in workdirs if (each / FILE).exists()]
    if fuzzed and as_json:
        return print_json(status_of(fuzzed[0]))
    for number, each in enumerate(fuzzed):
        print(end="\n" if number else "")
        print_status(status_of(each))
    if fuzzed and repo:
        return None
    from commands.jobs.improve_status import show

    shown = (show(*place, as_json) for place in improved)
    if not any(shown if as_json else list(shown)) and not fuzzed:
        raise BadInput(f"no run has used {workdirs[0]}. Run `fuzz` or `improve` first, or pass --workdir.")
    return None


def _path(setting: str) -> Path | None:
    return Path(setting).expanduser() if setting else None
