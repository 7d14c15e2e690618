"""One update of the index, in one transaction: survey, drop what is stale, store readings, link, commit."""

import json
import os
import sqlite3
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from actors.indexer import schema
from actors.indexer.database import APPLICATION_ID, FORMAT, format_of
from actors.indexer.discovery import Found, Survey
from actors.indexer.linker import insert, link, load
from actors.indexer.pytest_config import collection_patterns
from actors.indexer.reader import Reading, to_json
from actors.indexer.tables import TABLES
from supervisor.stores import BUSY_SECONDS

CACHE_KIB = 8 << 10  # past this, pages go to the file before the commit, and readers have to wait
FIRST_CACHE_KIB = 1 << 10  # a new index has no readers, and pages that go early do not delay the commit
TRANSIENT = ("unreadable", "its worker")  # reasons to skip a file that may not hold next time


class Outcome(NamedTuple):
    files: int
    read: int
    removed: int
    skipped: list[tuple[str, str]]


class Update:
    def __init__(self, path: str, database_path: str) -> None:
        survey = Survey(path)
        self.root, self._skipped, self._found = survey.root, survey.skipped, survey.files()
        self._database = database = sqlite3.connect(database_path, timeout=BUSY_SECONDS, isolation_level=None)
        database.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        database.execute("PRAGMA page_size = 16384")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("BEGIN IMMEDIATE")
        if format_of(database, database_path) != FORMAT:
            self._create()
        self._settings = collection_patterns(self.root)
        self._meta = {
            "root": self.root,
            "python": sys.version.split()[0],
            "settings": to_json(self._settings),
        }
        self._old_meta = dict(database.execute("SELECT * FROM meta"))
        self._removed, current = self._drop_stale()
        self.unread = [found for path, found in self._found.items() if path not in current]
        self._read = len(self.unread)
        self._facts: dict[str, Any] = {}
        self._file = Path(database_path).open("rb")  # noqa: SIM115 - closing it would release SQLite's locks
        self._flush = threading.Thread(target=self._write_through)

    def _create(self) -> None:
        database = self._database
        database.execute(f"PRAGMA cache_size = -{FIRST_CACHE_KIB}")
        old = database.execute(
            "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view')"
        ).fetchall()
        for statement in (*(f'DROP {kind} "{name}"' for kind, name in old), *schema.statements()):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {FORMAT}")

    def _drop_stale(self) -> tuple[int, set[str]]:
        database = self._database
        same_reader = all(self._old_meta.get(key) == self._meta[key] for key in ("root", "python"))
        current, stale, removed = set(), [], 0
        for path, *known in database.execute("SELECT path, module, skipped, stamp, imported FROM files"):
            found = self._found.get(path)
            if same_reader and found and _is_current(found, *known):
                current.add(path)
            elif known[2] or self._skipped.get(path) != known[1]:
                stale.append(path)
                removed += not found and not known[1]
        self._changed = bool(stale)
        tables = [("files", "path"), ("packed", "file")]
        for table, column in tables + [
            (each.name, "file") for each in TABLES.values() if each.stage == "file"
        ]:
            if stale:
                listed = "SELECT value FROM json_each(?)"
                database.execute(f"DELETE FROM {table} WHERE {column} IN ({listed})", [to_json(stale)])
        return removed, current

    def store(self, readings: Iterable[Reading]) -> None:
        database = self._database
        for path, skipped, imported, rows, packed in readings:
            self._changed = True
            module, stamp, _ = self._found[path]
            known = (path, module.key.replace("/", "."), skipped, stamp, imported)
            database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", known)
            database.executemany(
                "INSERT INTO packed VALUES (?, ?, ?)", [(k, path, v) for k, v in packed.items()]
            )
            if not skipped:  # decoded now, while the other cores are still busy too
                self._facts[path] = json.loads(packed["facts"])
            for name, found in rows.items():
                insert(database, TABLES[name], [(path, *row) for row in found])

    def link(self) -> None:
        database = self._database
        unseen = [
            (os.fsencode(path).decode(errors="backslashreplace"), why) for path, why in self._skipped.items()
        ]
        database.executemany("INSERT OR IGNORE INTO files (path, skipped) VALUES (?, ?)", unseen)
        if self._changed or self._meta != self._old_meta:
            database.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", self._meta.items())
            database.execute(f"PRAGMA cache_size = -{CACHE_KIB}")  # with less, sorting takes a temporary file
            if not self._flush.ident:
                self._flush.start()
            # Kept, since freeing it would only delay the end.
            self._project, self._facts = load(database, self._settings, self._facts), {}
            failures = link(database, self._project)
            database.executemany(
                "INSERT OR REPLACE INTO files (path, skipped) VALUES (?, ?)", failures.items()
            )
            for statement in schema.indexes():
                database.execute(statement)
            self._changed, self._old_meta = False, self._meta

    def _write_through(self) -> None:
        """The disk works while we link, so that the commit has little to wait for. It reports any fault."""
        with suppress(OSError):
            os.fsync(self._file.fileno())

    def finish(self) -> Outcome:
        database = self._database
        self.link()
        (files,) = database.execute("SELECT count(*) FROM files WHERE skipped IS NULL").fetchone()
        skipped = database.execute(
            "SELECT path, skipped FROM files WHERE skipped NOT NULL ORDER BY 1"
        ).fetchall()
        database.execute("COMMIT")
        return Outcome(files, self._read, self._removed, skipped)

    def close(self) -> None:
        """Rolls back, unless it finished."""
        self._database.close()
        if self._flush.ident:
            self._flush.join()
        self._file.close()


def _is_current(found: Found, module: str, skipped: str | None, stamp: str, imported: str) -> bool:
    if (
        stamp != found.stamp
        or module != found.module.key.replace("/", ".")
        or (skipped or "").startswith(TRANSIENT)
    ):
        return False
    return all(found.module.renames.get(name) == meant for name, meant in json.loads(imported).items())
