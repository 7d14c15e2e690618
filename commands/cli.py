"""The command line's root: finds the command, and turns expected failures into exit statuses.

Each command is the function `command` (or the Typer group `app`) of the module with its name. Those
modules import the runtime inside their functions, so that `--help` and short commands start fast.
"""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from commands import __version__
from commands.options import ConfigOption, JsonOption, LogOption
from supervisor.errors import Refusal

COMMANDS = (
    *("fuzz", "check", "reduce", "findings", "corpus", "status", "report"),
    *("targets", "doctor", "mutate", "tune", "init", "index", "query", "improve"),
)
INTERRUPTED = 130


def show_version(wanted: bool) -> None:
    if wanted:
        print(f"backedge {__version__}")
        raise typer.Exit


def root(
    context: typer.Context,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Fuzz CPython's JIT, index Python code, improve a repository.

    Without a command, runs the jobs that the config lists, or `fuzz` if it lists none.
    """
    context.obj = {"config": config, "log": log, "as_json": as_json}
    if context.invoked_subcommand is None:
        from commands.jobs.listed import run_listed_jobs

        run_listed_jobs(config, log, as_json)


def build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(root)
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module = import_module(f"commands.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def _shortcut(arguments: list[str]) -> Callable[[], None] | None:
    if arguments[:1] not in (["index"], ["query"]):
        return None
    from commands.index_shortcut import shortcut

    return shortcut(arguments)


def run() -> None:
    try:
        (_shortcut(sys.argv[1:]) or build_app(sys.argv[1:]))()
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        sys.exit(refusal.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails again
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
