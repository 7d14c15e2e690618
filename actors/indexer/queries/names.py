"""Rows as dicts, and from a name as a user types it to the names in the index."""

import json
import sqlite3
from itertools import repeat
from typing import Any

from supervisor.errors import BadInput

Row = dict[str, Any]


def select(index: sqlite3.Connection, statement: str, *parameters: object) -> list[Row]:
    cursor = index.execute(statement, parameters)
    columns = [column[0] for column in cursor.description or ()]
    return list(map(dict, map(zip, repeat(columns), cursor)))


def column(index: sqlite3.Connection, statement: str, *parameters: object) -> list[Any]:
    return [row[0] for row in index.execute(statement, parameters)]


def find(index: sqlite3.Connection, typed: str) -> list[str]:
    """A name may be given in full, as it is re-exported, or by its last parts; it may be a library's."""
    name = typed.strip().removesuffix("()").replace(":", ".")
    tail = f".{name}"
    found = (
        _exact(index, name)
        or _re_exported(index, name)
        or column(index, "SELECT DISTINCT name FROM symbols WHERE substr(name, ?) = ?", -len(tail), tail)
        or _outside(index, name)
        or _outside(index, f"builtins.{name}")
    )
    if not found:
        last = name.rpartition(".")[2].lower()
        alike = "SELECT DISTINCT name FROM symbols WHERE lower(substr(name, ?)) = ? LIMIT 3"
        hint = " or ".join(column(index, alike, -len(last) - 1, f".{last}"))
        raise BadInput(
            f"the index has nothing named {typed}. "
            + (f"Did you mean {hint}?" if hint else "`query symbols` lists names.")
        )
    return sorted(found)


def _exact(index: sqlite3.Connection, name: str) -> list[str]:
    return column(index, "SELECT name FROM symbols WHERE name = ? LIMIT 1", name)


def _outside(index: sqlite3.Connection, name: str) -> list[str]:
    quoted = json.dumps(name)
    statement = "SELECT ? FROM targets WHERE instr(rows, ?) OR instr(rows, ?) LIMIT 1"
    return column(index, statement, name, quoted, f"{quoted[:-1]}.")


def _re_exported(index: sqlite3.Connection, name: str) -> list[str]:
    parts = name.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        module, (alias, *rest) = ".".join(parts[:cut]), parts[cut:]
        for file in column(index, "SELECT file FROM symbols WHERE name = ? AND kind = 'module'", module):
            bound = "SELECT alias, target FROM imports WHERE file = ? AND scope = ? AND alias IN (?, '*')"
            for bound_as, target in index.execute(bound, (file, module, alias)):
                if found := _exact(
                    index, ".".join([target or "", *([alias] if bound_as == "*" else []), *rest])
                ):
                    return found
    return []
