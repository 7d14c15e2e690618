"""Opening the index's database, and telling it from any other file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from supervisor.errors import BadInput, JobFailed
from supervisor.stores import BUSY_SECONDS, explained

FORMAT = 2  # raise it when a table, or what an extractor puts in one, changes: older indexes are rebuilt
APPLICATION_ID = 0x62656978


@contextmanager
def guarded(path: str) -> Iterator[None]:
    try:
        with explained(Path(path)):
            yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise JobFailed(f"another run still holds {path} after {BUSY_SECONDS} s") from error
        raise


def format_of(database: sqlite3.Connection, path: str) -> int:
    """0 for an empty database. Refuses one that is not ours, or is newer."""
    (application,), (found,) = (
        database.execute(f"PRAGMA {p}").fetchone() for p in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        if found or database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise BadInput(f"{path} is a database, but not an index. It was left as it is.")
    elif found > FORMAT:
        raise BadInput(f"{path} has format {found}, and this backedge reads {FORMAT}. Upgrade it.")
    return int(found)


@contextmanager
def reading(path: str) -> Iterator[sqlite3.Connection]:
    """One consistent, read-only view of an index."""
    advice = "Run `index PATH` first, with the same --db."
    if not Path(path).is_file():
        raise BadInput(f"there is no index at {path}. {advice}")
    # Not mode=ro, which could not roll back what a killed run left behind.
    location = f"{Path(path).absolute().as_uri()}?mode=rw"
    with guarded(path), closing(sqlite3.connect(location, uri=True, timeout=BUSY_SECONDS)) as database:
        database.execute("PRAGMA query_only = ON")
        database.execute("BEGIN")
        if (found := format_of(database, path)) != FORMAT:
            raise BadInput(f"{path} holds {'an older' if found else 'no finished'} index. {advice}")
        yield database


def peek(path: str) -> sqlite3.Connection:
    """Reads past the writer's lock. Only for tables that it has committed, and is not changing."""
    return sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)


def insert(database: sqlite3.Connection, table: str, rows: list[Any]) -> None:
    if rows:
        database.executemany(f"INSERT INTO {table} VALUES (?{', ?' * (len(rows[0]) - 1)})", rows)
