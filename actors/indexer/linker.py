"""The step after all files are read: resolve every ref, and run the extractors that span files.

It always starts from the facts of all files, so its rows cannot depend on which of them changed.
"""

import json
import sqlite3
from collections import defaultdict
from functools import cache
from typing import Any

from actors.indexer.project import Project
from actors.indexer.reader import to_json
from actors.indexer.tables import TABLES, Table

# On a receiver of unknown type, these are far more likely a built-in's than a method of the project.
COMMON_METHODS = frozenset(name for kind in (dict, list, set, str, bytes, object) for name in dir(kind))


def link(database: sqlite3.Connection, settings: dict[str, Any]) -> None:
    @cache
    def packed(kind: str, file: str) -> Any:
        row = database.execute("SELECT rows FROM packed WHERE file = ? AND kind = ?", (file, kind)).fetchone()
        return json.loads(row[0]) if row else []

    stored = database.execute("SELECT file, rows FROM packed WHERE kind = 'facts' ORDER BY file")
    project = Project({file: json.loads(facts) for file, facts in stored}, packed, settings)
    _store_targets(database, project)
    for table in TABLES.values():
        if table.stage == "project":
            rows = [(place.file, place.line, *map(_cell, cells)) for place, *cells in table.rows(project)]
            database.execute(f"DELETE FROM {table.name}")
            insert(database, table, rows)


def insert(database: sqlite3.Connection, table: Table, rows: list[Any]) -> None:
    database.executemany(f"INSERT INTO {table.name} VALUES (?, ?{', ?' * len(table.columns)})", rows)


def _cell(value: object) -> object:
    return to_json(value) if type(value) is list or type(value) is dict else value


def _store_targets(database: sqlite3.Connection, project: Project) -> None:
    """Each file's refs as dotted names. `?` marks a guess, and `?.name` one among several."""
    methods = defaultdict(list)
    for each in project.classes:
        for name in each.members:
            methods[name].append(each.key)
    shown, mentions = {"": ""}, defaultdict(list)
    for entity, files in project.files_naming.items():
        if entity.startswith("?"):
            name = entity[2:]
            owners = () if name in COMMON_METHODS else methods.get(name, ())
            text = f"?{project.display(owners[0])}.{name}" if len(owners) == 1 else entity
        else:
            text = "" if entity.endswith((".()", ".^")) else project.display(entity)
        shown[entity] = text
        if text:
            mentions[text] += files
    targets = {
        file: to_json([shown[each] for each in entities]) for file, entities in project.targets.items()
    }
    _replace(database, "targets", "file", targets)
    numbers = {file: str(number) for file, number in database.execute("SELECT path, rowid FROM files")}
    listed = {text: ",".join([numbers[file] for file in files]) for text, files in sorted(mentions.items())}
    _replace(database, "mentions", "target", listed)


def _replace(database: sqlite3.Connection, table: str, key: str, wanted: dict[str, str]) -> None:
    """Write only the differences: after one edit there are few."""
    present = dict(database.execute(f"SELECT * FROM {table}"))
    database.executemany(
        f"DELETE FROM {table} WHERE {key} = ?", [(each,) for each in present.keys() - wanted.keys()]
    )
    changed = [pair for pair in wanted.items() if present.get(pair[0]) != pair[1]]
    database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", changed)
