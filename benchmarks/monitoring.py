"""`status` and `report` on a real work directory, and on the same one padded to a long campaign's size."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from actors.corpus.store import pack
from benchmarks.figures import Figure
from benchmarks.runs import backedge, fuzz

ENTRIES = 100_000
POINTS = 10_000  # a week's run has about 1,000
COUNTER = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {})"


def pad(workdir: Path) -> None:
    """Each added entry has a feature of its own, as it would after fuzzing."""
    with closing(sqlite3.connect(workdir / "corpus.db")) as corpus:
        (known,) = corpus.execute("SELECT count(*) FROM features").fetchone()
        corpus.create_function("own", 1, lambda n: pack([known + n - 1]))
        corpus.executescript(f"""
            {COUNTER.format(ENTRIES)} INSERT INTO entries (target, recipe, content_hash, coverage_hash, lines,
                seconds, novel) SELECT target, recipe, n, n, lines, seconds, own(n)
                FROM up, entries WHERE id = 1;
            INSERT OR IGNORE INTO programs SELECT entries.id, dependencies, features, source
                FROM entries, programs WHERE programs.id = 1;
            {COUNTER.format(ENTRIES)} INSERT INTO features
                SELECT 1, {known} + n - 1, '_PAD _' || n, 1 FROM up""")
    with closing(sqlite3.connect(workdir / "stats.db")) as stats:
        stats.executescript(f"""
            {COUNTER.format(POINTS)} INSERT INTO series
                SELECT 1, n * 60, json_set(totals, '$.seconds', n * 60, '$.programs', n * 9000) FROM up, runs
                WHERE id = 1;
            UPDATE runs SET totals = (SELECT totals FROM series ORDER BY seconds DESC) WHERE id = 1""")


def best_seconds(folder: Path, command: str) -> float:
    def once() -> float:
        began = time.perf_counter()
        backedge(folder, command)
        return time.perf_counter() - began

    return min(once() for _ in range(3))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "run")
        fuzz(folder, "", 3)
        small = {command: best_seconds(folder, command) for command in ("status", "report")}
        pad(folder / "backedge-work")
        assert backedge(folder, "status")["totals"]["corpus"] > ENTRIES
        for command, baseline in small.items():
            yield Figure(
                f"{command}, {ENTRIES:,} entries", best_seconds(folder, command), "s", "a 3 s run's", baseline
            )
