"""The statistics database: each run's totals, and their time series."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from supervisor.stores import open_store

FILE = "stats.db"
FORMAT = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY, target TEXT, seed TEXT, pid INTEGER, started REAL, totals TEXT, actors TEXT);
CREATE TABLE IF NOT EXISTS series (run INTEGER, seconds REAL, totals TEXT, PRIMARY KEY (run, seconds))
"""

Numbers = dict[str, float]


class Run(NamedTuple):
    id: int
    target: str
    seed: str
    pid: int  # 0 once the run has ended in good order
    started: float
    totals: Numbers
    actors: dict[str, Numbers]  # each actor's busy, waiting, queue and restarts


class StatsStore:
    def __init__(self, workdir: Path) -> None:
        self._database = open_store(workdir / FILE, SCHEMA, FORMAT)

    def begin(self, target: str, seed: int) -> int:
        with self._database:
            row = [target, str(seed), os.getpid(), time.time()]
            return (
                self._database.execute(
                    "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, '{}', '{}')", row
                ).lastrowid
                or 0
            )

    @contextmanager
    def under_way(self, run: int) -> Iterator[None]:
        self._set_pid(run, os.getpid())
        try:
            yield
        finally:
            self._set_pid(run, 0)

    def _set_pid(self, run: int, pid: int) -> None:
        with self._database:
            self._database.execute("UPDATE runs SET pid = ? WHERE id = ?", [pid, run])

    def update(self, run: int, totals: Numbers, actors: Mapping[str, Any] | None = None) -> None:
        with self._database:
            self._database.execute(
                "UPDATE runs SET totals = ?, actors = coalesce(?, actors) WHERE id = ?",
                [json.dumps(totals), actors and json.dumps(actors), run],
            )

    def extend_series(self, run: int, totals: Numbers) -> None:
        with self._database:
            row = [run, totals["seconds"], json.dumps(totals)]
            self._database.execute("INSERT OR REPLACE INTO series VALUES (?, ?, ?)", row)

    def runs(self) -> list[Run]:
        rows = self._database.execute("SELECT * FROM runs ORDER BY id")
        return [Run._make([*head, json.loads(totals), json.loads(actors)]) for *head, totals, actors in rows]

    def series(self, run: int, since: float = 0) -> list[Numbers]:
        query = "SELECT totals FROM series WHERE run = ? AND seconds >= ? ORDER BY seconds"
        rows = self._database.execute(query, [run, since])
        return [json.loads(totals) for (totals,) in rows]

    def close(self) -> None:
        self._database.close()
