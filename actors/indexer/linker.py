"""The work after all files are read, in two waves of steps: the shards', then the extractors'.

A step runs again only if something that it read has changed, so the rows are those of a fresh index.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator

from actors.indexer.changes import ANY_NAME, Changes
from actors.indexer.database import insert
from actors.indexer.library import Library
from actors.indexer.steps import Linked, Step, extractor_steps, run_step, shard_step


class Linker:
    """`files` have changed in any way, and `modules` in the names that other files can see."""

    def __init__(
        self, database: sqlite3.Connection, library: Library, files: set[str], modules: Changes
    ) -> None:
        self._database, self._library, self._files, self._modules = database, library, files, modules
        self._earlier: dict[str, str] = dict(database.execute("SELECT name, inputs FROM steps"))
        self._stored: set[str] = set()

    def waves(self, shards: list[list[str]]) -> Iterator[list[Step]]:
        """The steps of a wave can run side by side. Those that the caller has not stored are run here."""
        waves = list(map(shard_step, shards)), extractor_steps()
        for gone in self._earlier.keys() - {step.name for wave in waves for step in wave}:
            self._forget(Step(gone, []))
        for wave in waves:
            stale = list(filter(self._is_stale, wave))
            for step in stale:
                self._forget(step)
            yield stale
            for step in stale:
                if step.name not in self._stored:
                    self.run(step)

    def run(self, step: Step) -> None:
        self.store(run_step(self._library, step))

    def store(self, linked: Linked) -> None:
        self._stored.add(linked.step)
        for file, rows in linked.targets.items():
            if file in self._files or rows != self._library.text("targets", file):
                self._files.add(file)
                self._database.execute("INSERT OR REPLACE INTO targets VALUES (?, ?)", (file, rows))
        for table, found in linked.rows.items():
            insert(self._database, table, found)

    def _is_stale(self, step: Step) -> bool:
        if step.name not in self._earlier:
            return True
        read = json.loads(self._earlier[step.name])
        return (
            read["own"] != step.own
            or read["is_sweeping"]
            or not self._files.isdisjoint(read["files"])
            or any(
                _seeks(read["names"], self._modules[each]) for each in self._modules.keys() & read["modules"]
            )
            or any(self._library.answer(tuple(asked))[1] != checksum for asked, checksum in read["asked"])
        )

    def _forget(self, step: Step) -> None:
        if step.name in self._earlier:
            self._database.execute("DELETE FROM steps WHERE name = ?", [step.name])
            for name in ("notes", *(table.name for table in step.tables())):
                self._database.execute(f"DELETE FROM {name} WHERE step = ?", [step.name])


def _seeks(sought: str, changed: set[str]) -> bool:
    return ANY_NAME in changed or any(f" {name} " in sought for name in changed)


def failures(database: sqlite3.Connection) -> Iterable[tuple[str, str]]:
    """The tables that a step could not fill, with the reasons."""
    return database.execute("SELECT key, min(value) FROM steps, json_each(failures) GROUP BY 1")
