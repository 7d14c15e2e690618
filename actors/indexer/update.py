"""One update of the index, under one lock: survey, drop what is stale, store readings, link, commit."""

import json
import os
import sqlite3
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from actors.indexer import schema
from actors.indexer.changes import changed_modules
from actors.indexer.database import APPLICATION_ID, FORMAT, format_of, insert
from actors.indexer.discovery import Found, Survey
from actors.indexer.library import Decoded, Library
from actors.indexer.linker import Linker, failures
from actors.indexer.pytest_config import collection_patterns
from actors.indexer.reader import Reading, to_json
from actors.indexer.shards import shards
from actors.indexer.steps import Step
from actors.indexer.tables import TABLES
from supervisor.stores import BUSY_SECONDS

CACHE_KIB = 8 << 10  # past this, pages go to the file before the commit, and readers have to wait
FIRST_CACHE_KIB = 1 << 10  # a new index has no readers, and pages that go early do not delay the commit
MAX_COMPARED = 200  # changed files whose earlier facts are kept, to see if other files are affected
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
        with_index = format_of(database, database_path)  # without, only the last commit need reach the disk
        database.execute(f"PRAGMA synchronous = {'NORMAL' if with_index else 'OFF'}")
        database.execute("BEGIN IMMEDIATE")
        self._found_format = format_of(database, database_path)
        if self._found_format != FORMAT:
            self._create()
        self._meta = {
            "root": self.root,
            "python": sys.version.split()[0],
            "settings": to_json(collection_patterns(self.root)),
        }
        self._old_meta = dict(database.execute("SELECT * FROM meta"))
        self._changed: set[str] = set()
        self._modules_before: dict[str, str] = {}
        self._facts_before: dict[str, str] = {}
        self._removed, current = self._drop_stale()
        self.unread = [found for path, found in self._found.items() if path not in current]
        self._read = len(self.unread)
        self._decoded = Decoded()
        self._waves = self._link_in_waves()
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

    def _drop_stale(self) -> tuple[int, set[str]]:
        database = self._database
        same_reader = all(self._old_meta.get(key) == self._meta[key] for key in ("root", "python"))
        current, stale, removed = set(), [], 0
        listed = "SELECT path, module, skipped, stamp, imported FROM files"
        for path, module, skipped, stamp, imported in database.execute(listed):
            found = self._found.get(path)
            if not skipped:
                self._modules_before[module.replace(".", "/")] = path
            if same_reader and found and _is_current(found, module, skipped, stamp, imported):
                current.add(path)
            elif stamp or self._skipped.get(path) != skipped:
                stale.append(path)
                removed += not found and not skipped
        self._changed.update(stale)
        if stale:
            among = "IN (SELECT value FROM json_each(?))"
            facts = f"SELECT file, rows FROM packed WHERE kind = 'facts' AND file {among}"
            self._facts_before.update(database.execute(facts, [to_json(stale[:MAX_COMPARED])]))
            database.execute(f"DELETE FROM files WHERE path {among}", [to_json(stale)])
            for table in (
                "packed",
                "targets",
                *(each.name for each in TABLES.values() if each.stage == "file"),
            ):
                database.execute(f"DELETE FROM {table} WHERE file {among}", [to_json(stale)])
        return removed, current

    def store(self, readings: Iterable[Reading]) -> None:
        rows_by_table: dict[str, list[tuple[object, ...]]] = defaultdict(list)
        for path, skipped, imported, variables, rows, packed in readings:
            self._changed.add(path)
            module, stamp, _ = self._found[path]
            known = (path, module.key.replace("/", "."), skipped, stamp, imported, variables)
            rows_by_table["files"].append(known)
            rows_by_table["packed"] += [(kind, path, text) for kind, text in packed.items()]
            for name, found in rows.items():
                rows_by_table[name] += [(path, *row) for row in found]
            if not skipped and self._decoded.has_room:  # now, while the other cores are still busy too
                self._decoded.add("facts", path, packed["facts"])
        for name, listed in rows_by_table.items():
            insert(self._database, name, listed)

    def share_steps(self) -> list[Step]:
        """Link until there are steps that other processes can run, and return those; in the end, none."""
        for wave in self._waves:
            if not self._found_format and len(self._shards) > 1:
                self._commit_draft(synchronous="OFF")  # since they need the rows so far
                return wave
        return []

    def _commit_draft(self, synchronous: str) -> None:
        """Only for a first index, which counts as unfinished until it has its format. The lock is kept."""
        for statement in (
            *("PRAGMA locking_mode = EXCLUSIVE", "COMMIT", f"PRAGMA synchronous = {synchronous}"),
            *("BEGIN IMMEDIATE", "PRAGMA locking_mode = NORMAL"),
        ):
            self._database.execute(statement)

    def link(self) -> None:
        for _ in self._waves:
            pass

    def _link_in_waves(self) -> Iterator[list[Step]]:
        database = self._database
        unseen = [
            (os.fsencode(path).decode(errors="backslashreplace"), why) for path, why in self._skipped.items()
        ]
        database.executemany("INSERT OR IGNORE INTO files (path, skipped) VALUES (?, ?)", unseen)
        if self._meta != self._old_meta:
            database.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", self._meta.items())
            for table in ("steps", "notes", *(each.name for each in TABLES.values() if each.is_linked)):
                database.execute(f"DELETE FROM {table}")
        elif not self._changed:
            return
        database.execute(f"PRAGMA cache_size = -{CACHE_KIB}")  # with less, sorting takes a temporary file
        self._flush.start()
        library = Library(database, self._decoded)
        modules = changed_modules(library, self._modules_before, self._changed, self._facts_before)
        self._shards = shards({path: self._found[path].size for path in library.files.values()})
        self.linker = Linker(database, library, self._changed, modules)
        yield from self.linker.waves(self._shards)
        for statement in schema.indexes():
            database.execute(statement)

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
        skipped += failures(database)
        if not self._found_format:
            self._commit_draft(synchronous="NORMAL")
        if self._found_format != FORMAT:
            database.execute(f"PRAGMA user_version = {FORMAT}")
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
    renames = found.module.renames
    return all(renames.get(name) == meant for name, meant in json.loads(imported).items())
