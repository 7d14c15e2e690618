"""`index`: build or update the index of a codebase."""

from pathlib import Path
from typing import Annotated

import typer

from commands.jobs.index_start import DEFAULT_DB, update_index
from commands.options import ConfigOption, JsonOption, LogOption, WorkersOption

DbOption = Annotated[
    Path | None, typer.Option("--db", metavar="FILE", help=f"The SQLite database.  [default: {DEFAULT_DB}]")
]


def command(
    path: Annotated[Path | None, typer.Argument(help="A folder or a file.  [default: .]")] = None,
    db: DbOption = None,
    workers: WorkersOption = None,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Index Python code into SQLite, for `query`. A second run reads only what changed."""
    update_index(path, db, workers, config, log, as_json)
