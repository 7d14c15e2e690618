"""Calls `index` and `query` directly when their arguments are plain.

Importing Typer, and the pydantic that it converts arguments with, takes longer than most queries do.
Anything but the commonest options, and every mistake, is still left to Typer.
"""

import getopt
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# How many words each of the other queries takes.
WORDS = {"symbols": (0, 1), "impact": (1,), "cfg": (1,), "sql": (1,), "complex": (0,), "duplicates": (0,)}


def shortcut(arguments: list[str]) -> Callable[[], None] | None:
    try:
        options, (name, *words) = getopt.gnu_getopt(arguments, "", ["db=", "json", "workers="])
    except getopt.GetoptError:
        return None
    given: dict[str, Any] = {}
    for option, text in options:
        if option == "--json":
            given["as_json"] = True
        elif option == "--db" and text:
            given["db"] = Path(text)
        elif name == "index" and text.isdecimal() and 0 < int(text) < 1000:
            given["workers"] = int(text)
        else:
            return None
    if name == "index":
        from commands.jobs.index_start import update_index

        return partial(update_index, Path(words[0]) if words else None, **given) if len(words) <= 1 else None
    from commands.jobs.queries import LISTINGS, RELATIONS, Queries

    query, *rest = words or [""]
    if query in LISTINGS and len(rest) <= 1:
        return partial(Queries(**given).listing, query, *rest)
    if query in RELATIONS and len(rest) == 1:
        return partial(Queries(**given).relation, query, *rest)
    return partial(getattr(Queries(**given), query), *rest) if len(rest) in WORDS.get(query, ()) else None
