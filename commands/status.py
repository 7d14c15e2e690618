"""`status`."""

from pathlib import Path
from typing import Annotated

import typer

from commands.options import ConfigOption, JsonOption, WorkdirOption
from commands.output import print_json
from supervisor.errors import BadInput

Place = tuple[Path | None, Path | None]  # improve's repository and work directory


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
    from msgspec.structs import asdict

    from actors.corpus.store import FILE
    from commands.jobs.status import configured_workdirs, print_status, status_of
    from commands.settings import jobs_in, load_config

    improved: list[Place] = [(repo, workdir)]
    if repo or workdir:
        workdirs = [repo or workdir or Path()]
    else:
        settings = load_config(config)
        workdirs = configured_workdirs(settings)
        places = dict.fromkeys((_path(job.repo), _path(job.workdir)) for job in jobs_in(settings.improve))
        improved = [(at, state) for at, state in places if state or not at or at.is_dir()] or improved
    fuzzed = [status_of(each) for each in workdirs if (each / FILE).exists()]
    from commands.jobs.improve_status import print_state, state_folder, summary_of

    folders = [] if fuzzed and repo else list(filter(None, (state_folder(*place) for place in improved)))
    if not (fuzzed or folders):
        raise BadInput(f"no run has used {workdirs[0]}. Run `fuzz` or `improve` first, or pass --workdir.")
    if as_json:
        states = [*map(asdict, fuzzed), *map(summary_of, folders)]
        print_json(states[0] | {"others": states[1:]})
        return
    for number, each in enumerate(fuzzed):
        print(end="\n" if number else "")
        print_status(each)
    for folder in folders:
        print_state(folder)


def _path(setting: str) -> Path | None:
    return Path(setting).expanduser() if setting else None
