"""Calls the commands that are over in a second directly, when their arguments are plain.

Importing Typer, and the pydantic that it converts arguments with, takes longer than most queries do.
Anything but the commonest options, and every mistake, is still left to Typer.
"""

import getopt
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# Each command's plain options, with their types.
OPTIONS: dict[str, dict[str, type]] = {
    "index": {"db": Path, "workers": int},
    "query": {"db": Path},
    "improve": {
        "llm-url": str,
        "llm-api": str,
        "model": str,
        "max-tasks": int,
        "workdir": Path,
        "workers": int,
    },
}
# How many words each of the queries takes that is neither a listing nor a relation.
WORDS = {"symbols": (0, 1), "impact": (1,), "cfg": (1,), "sql": (1,), "complex": (0,), "duplicates": (0,)}


def shortcut(arguments: list[str]) -> Callable[[], None] | None:
    name, *rest = arguments or [""]
    if name not in OPTIONS or (parsed := _parse(OPTIONS[name], rest)) is None:
        return None
    given, words = parsed
    if name == "query":
        return _query(given, words)
    if len(words) > 1:
        return None
    path = Path(words[0]) if words else None
    if name == "index":
        from commands.jobs.index_start import update_index

        return partial(update_index, path, **given)
    from commands.improve import command

    return partial(command, path, **given)


def _parse(types: dict[str, type], arguments: list[str]) -> tuple[dict[str, Any], list[str]] | None:
    try:
        options, words = getopt.gnu_getopt(arguments, "", ["json", *(f"{name}=" for name in types)])
    except getopt.GetoptError:
        return None
    given: dict[str, Any] = {}
    for option, text in options:
        if (kind := types.get(option[2:])) is None:
            given["as_json"] = True
        elif not text or (kind is int and not (text.isdecimal() and 0 < int(text) < 1000)):
            return None
        else:
            given[option[2:].replace("-", "_")] = kind(text)
    return given, words


def _query(given: dict[str, Any], words: list[str]) -> Callable[[], None] | None:
    from commands.jobs.queries import LISTINGS, RELATIONS, Queries

    query, *rest = words or [""]
    if query in LISTINGS and len(rest) <= 1:
        return partial(Queries(**given).listing, query, *rest)
    if query in RELATIONS and len(rest) == 1:
        return partial(Queries(**given).relation, query, *rest)
    return partial(getattr(Queries(**given), query), *rest) if len(rest) in WORDS.get(query, ()) else None
