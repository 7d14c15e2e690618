"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _or_given_before_the_command(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
    return value or (context.obj or {}).get(parameter.name) or value


ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        callback=_or_given_before_the_command,
        help="The config.  [default: backedge.toml, if it exists]",
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", callback=_or_given_before_the_command, help="Print one JSON value.")
]
LogOption = Annotated[
    str | None,
    typer.Option(
        "--log",
        metavar="FILE",
        callback=_or_given_before_the_command,
        help="Where JSON log lines go; - is stderr.  [default: WORKDIR/log.jsonl]",
    ),
]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", min=1, max=1024, metavar="N", help="Cores to keep busy.")
]
WorkdirOption = Annotated[
    Path | None,
    typer.Option(
        "--workdir",
        metavar="DIR",
        callback=_or_given_before_the_command,
        help="The work directory.  [default: backedge-work]",
    ),
]
TargetOption = Annotated[
    str | None,
    typer.Option(
        "--target",
        metavar="T",
        help="A CPython version (3.15, 3.14.0) or a path to a build.  [default: the newest release]",
    ),
]
UnconfinedOption = Annotated[
    bool, typer.Option("--allow-unconfined", help="Run your scripts even if the kernel cannot confine them.")
]
