"""`targets`."""

from typing import Annotated

import typer

from commands.options import JsonOption
from commands.output import print_json, print_table, say
from supervisor.errors import BadInput


def command(
    install: Annotated[list[str] | None, typer.Option(metavar="VERSION", help="Install these first.")] = None,
    offline: Annotated[
        bool, typer.Option("--installed", help="List only those, without the network.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the CPython releases that are installed, and those that can be."""
    from supervisor import pythons

    for version in install or ():
        pythons.ensure(version, say)
    installed = pythons.installed()
    try:
        versions = {*installed, *([] if offline else pythons.available())}
    except BadInput as error:
        say(f"Listing only what is installed: {error}")
        versions = set(installed)
    rows = [
        (each, each in installed, installed.get(each)) for each in sorted(versions, key=pythons.version_key)
    ]
    if as_json:
        print_json([dict(zip(("version", "installed", "python"), row, strict=True)) for row in rows])
    else:
        print_table(("version", "installed at"), [(version, python) for version, _, python in rows])
