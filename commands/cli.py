"""The command line's root, which finds the command.

Each command is the function `command` (or the Typer group `app`) of the module with its name. Those
modules import the runtime inside their functions, so that `--help` and short commands start fast.
"""

from importlib import import_module
from typing import Annotated

import typer

from commands import __version__
from commands.options import ConfigOption, JsonOption, LogOption

COMMANDS = (
    *("fuzz", "check", "reduce", "findings", "corpus", "status", "report"),
    *("targets", "doctor", "mutate", "tune", "init", "index", "query", "improve"),
)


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
