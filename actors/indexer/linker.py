"""The step after all files are read: resolve every ref, and run the extractors that span files.

It always starts from the facts of all files, so its rows cannot depend on which of them changed.
"""

import json
import sqlite3
from functools import lru_cache
from typing import Any

from actors.indexer.project import Project
from actors.indexer.reader import to_json
from actors.indexer.tables import TABLES, Table

UNPACKED_KEPT = 256  # several extractors look at the calls of the same few files
# On a receiver of unknown type, these are far more likely a built-in's than a method of the project.
COMMON_METHODS = frozenset(name for kind in (dict, list, set, str, bytes, object) for name in dir(kind))


def load(database: sqlite3.Connection, settings: dict[str, Any], fresh: dict[str, Any]) -> Project:
    """`fresh` has the facts of the files that were just read."""

    @lru_cache(maxsize=UNPACKED_KEPT)
    def packed(kind: str, file: str) -> Any:
        row = database.execute("SELECT rows FROM packed WHERE file = ? AND kind = ?", (file, kind)).fetchone()
        return json.loads(row[0]) if row else []

    others = "SELECT path FROM files EXCEPT SELECT value FROM json_each(?)"
    stored = f"SELECT file, rows FROM packed WHERE kind = 'facts' AND file IN ({others})"
    facts = fresh | {
        file: json.loads(text) for file, text in database.execute(stored, [to_json(list(fresh))])
    }
    return Project({file: facts[file] for file in sorted(facts)}, packed, settings)


def link(database: sqlite3.Connection, project: Project) -> dict[str, str]:
    """Returns the tables that could not be filled, with the reasons."""
    failures = {}
    _store_targets(database, project)
    for table in TABLES.values():
        if table.stage == "project":
            database.execute(f"DELETE FROM {table.name}")
            try:
                rows = [(place.file, place.line, *map(_cell, cells)) for place, *cells in table.rows(project)]
            except (
                ArithmeticError,
                AttributeError,
                LookupError,
                RecursionError,
                TypeError,
                ValueError,
            ) as error:
                # Code that misuses a framework in a way that nobody foresaw costs one table, and says so.
                failures[f"(table {table.name})"] = f"left empty by a bug in backedge: {error!r}"
            else:
                insert(database, table, rows)
    return failures


def insert(database: sqlite3.Connection, table: Table, rows: list[Any]) -> None:
    database.executemany(f"INSERT INTO {table.name} VALUES (?, ?{', ?' * len(table.columns)})", rows)


def _cell(value: object) -> object:
    return to_json(value) if type(value) is list or type(value) is dict else value


def _store_targets(database: sqlite3.Connection, project: Project) -> None:
    """Each file's refs as dotted names. `?` marks a guess, and `?.name` one among several."""
    owners: dict[str, str] = {}
    for each in project.classes:
        for name in each.members:
            owners[name] = "" if name in owners or name in COMMON_METHODS else each.name
    shown = {}
    for entity in project.named:
        if entity[:1] == "?":
            shown[entity] = f"?{owners.get(entity[2:], '')}{entity[1:]}"
        else:
            shown[entity] = (
                "" if entity.endswith((".()", ".^")) else entity.replace(".()", "").replace("/", ".")
            )
    present = dict(database.execute("SELECT * FROM targets"))
    for file, entities in project.targets.items():  # after one edit, few of them change
        if (rows := to_json(list(map(shown.__getitem__, entities)))) != present.pop(file, None):
            database.execute("INSERT OR REPLACE INTO targets VALUES (?, ?)", (file, rows))
    database.executemany("DELETE FROM targets WHERE file = ?", [(file,) for file in present])
