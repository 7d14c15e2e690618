"""Calls `index` and `query` directly when their arguments are plain.

Typer imports pydantic to convert arguments, which takes longer than most queries do. Anything but the
commonest options, and every mistake, is still left to Typer.
"""

import getopt
import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any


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
        from commands.index import command

        return partial(command, Path(words[0]) if words else None, **given) if len(words) <= 1 else None
    from commands.query import app

    for each in app.registered_commands:
        if each.callback and words[:1] == [each.name or each.callback.__name__]:
            first = next(iter(inspect.signature(each.callback).parameters))
            if len(words) - 1 in {"pattern": (0, 1), "lines": (0,)}.get(first, (1,)):
                return partial(each.callback, *words[1:], **given)
    return None
