"""`init`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from commands.options import JsonOption
from commands.output import print_result
from supervisor.errors import BadInput

INTRODUCTION = """\
# Each value shown is the default. Paths start at the current folder, and flags override this file.
# `backedge` with no command runs each [fuzz], [index] and [improve] table here as a job;
# write [[fuzz]] for several of one kind.
"""
LISTS_OF_TABLES = ("improve.features",)
TABLES_IN_FORCE = ("budget", "fuzz")


def settings_of(table: Any) -> Iterator[tuple[str, object, str, str]]:
    """The name, default, description and allowed values of each plain key in a table."""
    from commands.settings import allowed, table_in

    for field in table.fields:
        if not table_in(field.type):
            default = field.default_factory() if callable(field.default_factory) else field.default
            default = None if field.required else default
            yield field.name, default, field.type.extra_json_schema["description"], allowed(field.type)


def tables_of(table: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    from commands.settings import table_in

    yield name, table
    for field in table.fields:
        if inner := table_in(field.type):
            yield from tables_of(inner, f"{name}.{field.name}".lstrip("."))


def commented_config() -> str:
    import tomlkit
    from msgspec import inspect

    from messages.config import Config

    lines = [INTRODUCTION]
    for name, table in tables_of(inspect.type_info(Config)):
        if name:
            header = f"[[{name}]]" if name in LISTS_OF_TABLES else f"[{name}]"
            lines.append(header if name in TABLES_IN_FORCE else f"# {header}")
        for key, default, description, _ in settings_of(table):
            value = '""' if default is None else tomlkit.item(default).as_string() or "{}"
            lines += [f"## {description}", f"# {key} = {value}"]
        lines.append("")
    return "\n".join(lines)


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE")] = Path("backedge.toml"),
    as_json: JsonOption = False,
) -> None:
    """Write a commented config."""
    text = commented_config()
    try:
        with file.open("x", encoding="utf-8") as config:
            config.write(text)
    except FileExistsError:
        raise BadInput(f"{file} exists, and was left as it is. Name another file.") from None
    print_result({"config": file}, f"Wrote {file}", as_json)
