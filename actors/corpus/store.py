"""The corpus database: programs, their lineage and their coverage, apart for each build of a target."""

import hashlib
import json
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from messages.records import Keeper, Recipe, Target
from supervisor.errors import BadInput
from supervisor.stores import open_store

FILE = "corpus.db"
FORMAT = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS targets (id INTEGER PRIMARY KEY, build TEXT UNIQUE, facts TEXT, last_used REAL);
CREATE TABLE IF NOT EXISTS features (
    target INTEGER, number INTEGER, name TEXT, entries INTEGER, PRIMARY KEY (target, number)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, target INTEGER, parent INTEGER, donor INTEGER, recipe TEXT,
    content_hash BLOB, coverage_hash BLOB, lines INTEGER, seconds REAL, novel BLOB,
    children INTEGER DEFAULT 0, fruitful INTEGER DEFAULT 0, repeats INTEGER DEFAULT 0,
    pruned INTEGER DEFAULT 0,
    UNIQUE (target, content_hash), UNIQUE (target, coverage_hash));
CREATE TABLE IF NOT EXISTS programs (id INTEGER PRIMARY KEY, dependencies TEXT, features BLOB, source TEXT)
"""


class Ancestor(NamedTuple):
    id: int
    parent: int | None
    donor: int | None
    recipe: Recipe
    lines: int
    novel: list[str]


def pack(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def unpack(blob: bytes) -> Sequence[int]:
    return memoryview(blob).cast("I")


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=12).digest()


def build_of(target: Target) -> str:
    return f"{target.label} {target.build}"


class CorpusStore:
    """One target's part of the database: the given target's, or else the one that was used last."""

    def __init__(self, workdir: Path, target: Target | None = None) -> None:
        if not target and not (workdir / FILE).exists():
            raise BadInput(f"{workdir} has no corpus. Run `fuzz` there first, or pass --workdir.")
        self.database = open_store(workdir / FILE, SCHEMA, FORMAT)
        if target:
            with self.database:
                self.database.execute(
                    "INSERT INTO targets (build, facts, last_used) VALUES (?1, ?2, ?3) "
                    "ON CONFLICT (build) DO UPDATE SET facts = ?2, last_used = ?3",
                    [build_of(target), json.dumps(target._asdict()), time.time()],
                )
        if not (targets := self.targets()):
            raise BadInput(f"{workdir} has no corpus. Run `fuzz` there first, or pass --workdir.")
        self.select(
            next(key for key, each in targets.items() if not target or build_of(each) == build_of(target))
        )

    def targets(self) -> dict[int, Target]:
        """The most recently used comes first."""
        rows = self.database.execute("SELECT id, facts FROM targets ORDER BY last_used DESC")
        return {key: Target(**json.loads(facts)) for key, facts in rows}

    def select(self, key: int) -> None:
        self.key, self.target = key, self.targets()[key]
        rows = self.database.execute(
            "SELECT name, entries FROM features WHERE target = ? ORDER BY number", [key]
        ).fetchall()
        self.features: list[str] = [name for name, _ in rows]
        self.entries_with: list[int] = [count for _, count in rows]
        self.numbers = {name: number for number, name in enumerate(self.features)}

    def add(self, keeper: Keeper) -> tuple[int, list[int]] | None:
        """The new entry's id and the features that it is first to have. None if it is a duplicate."""
        program = keeper.program
        new = {
            name: len(self.features) + n
            for n, name in enumerate(f for f in keeper.features if f not in self.numbers)
        }
        numbers = sorted(
            [*new.values(), *(self.numbers[name] for name in keeper.features if name not in new)]
        )
        with self.database:
            cursor = self.database.execute(
                "INSERT OR IGNORE INTO entries (target, parent, donor, recipe, content_hash, coverage_hash, "
                "lines, seconds, novel) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    *(self.key, program.parent, program.donor, json.dumps(program.recipe)),
                    *(_digest(program.source.encode()), _digest(pack(numbers))),
                    *(program.source.count("\n"), keeper.seconds, pack(new.values())),
                ],
            )
            if not cursor.rowcount or (entry := cursor.lastrowid) is None:
                return None
            row = [entry, json.dumps(keeper.dependencies), pack(numbers), program.source]
            self.database.execute("INSERT INTO programs VALUES (?, ?, ?, ?)", row)
            self.database.executemany(
                "INSERT INTO features VALUES (?, ?, ?, 1)", [(self.key, n, name) for name, n in new.items()]
            )
        self.features += new
        self.numbers |= new
        self.entries_with += [0] * len(new)
        for number in numbers:
            self.entries_with[number] += 1
        return entry, list(new.values())

    def standings(self) -> Iterator[tuple[int, int, float, bytes, int, int, int]]:
        columns = "id, lines, seconds, novel, children, fruitful, repeats"
        return self.database.execute(
            f"SELECT {columns} FROM entries WHERE +target = ? AND NOT pruned", [self.key]
        )

    def save_standings(self, standings: Mapping[int, tuple[int, int, int]]) -> None:
        """What only steers the search is saved now and then, not with each change."""
        with self.database:
            self.database.executemany(
                "UPDATE entries SET children = ?, fruitful = ?, repeats = ? WHERE id = ?",
                [(*standing, entry) for entry, standing in standings.items()],
            )
            self.database.executemany(
                "UPDATE features SET entries = ?1 WHERE target = ?2 AND number = ?3 AND entries != ?1",
                [(count, self.key, number) for number, count in enumerate(self.entries_with)],
            )

    def program(self, entry: int) -> tuple[str, list[tuple[str, str]]]:
        query = "SELECT source, dependencies FROM programs WHERE id = ?"
        source, dependencies = self.database.execute(query, [entry]).fetchone()
        return source, [(name, kind) for name, kind in json.loads(dependencies)]

    def _live(self, columns: str, after: int = 0) -> Iterator[tuple[object, ...]]:
        condition = "+target = ? AND NOT pruned AND id > ?"
        query = f"SELECT {columns} FROM entries JOIN programs USING (id) WHERE {condition} ORDER BY id"
        return self.database.execute(query, [self.key, after])

    def sources(self) -> Iterator[tuple[int, str]]:
        return self._live("id, source")  # type: ignore[return-value]

    def coverages(self) -> Iterator[tuple[int, int, bytes]]:
        """Each entry's id, lines and packed features."""
        return self._live("id, lines, features")  # type: ignore[return-value]

    def has_foreign_programs(self) -> bool:
        """Whether any entry, of any target, stems from a seed or a model rather than from the generators."""
        query = "SELECT 1 FROM entries WHERE parent IS NULL AND json_extract(recipe, '$[0]') != 'generate'"
        return bool(self.database.execute(query).fetchone())

    def size(self) -> int:
        query = "SELECT count(*) FROM entries WHERE +target = ? AND NOT pruned"
        return int(self.database.execute(query, [self.key]).fetchone()[0])

    def prune(self, entries: Iterable[int]) -> None:
        """They are no longer parents and no longer exported, but lineages still run through them."""
        with self.database:
            self.database.executemany(
                "UPDATE entries SET pruned = 1 WHERE id = ?", [(entry,) for entry in entries]
            )

    def ancestor(self, entry: int) -> Ancestor | None:
        query = "SELECT target, parent, donor, recipe, lines, novel FROM entries WHERE id = ?"
        if not (row := self.database.execute(query, [entry]).fetchone()):
            return None
        key, parent, donor, recipe, lines, novel = row
        if key != self.key:
            self.select(key)
        return Ancestor(
            entry,
            parent,
            donor,
            Recipe(*json.loads(recipe)),
            lines,
            [self.features[n] for n in unpack(novel)],
        )

    def close(self) -> None:
        self.database.close()


def is_uop(feature: str) -> bool:
    return feature[0] == "_" and " " not in feature


def coverage_levels(features: Sequence[str]) -> dict[str, int]:
    return {"uops": sum(map(is_uop, features)), "pairs": sum(" " in feature for feature in features)}
