"""SQLite stores with a format version, and files that are replaced whole or not at all."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from supervisor.errors import BadInput, JobFailed

BUSY_SECONDS = 10
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
STORAGE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's complaints about the file or the disk into a refusal that names them."""
    try:
        yield
    except (sqlite3.DatabaseError, ExceptionGroup) as raised:
        error: Exception = raised
        while isinstance(error, ExceptionGroup):  # an actor's comes wrapped by its task groups
            error = error.exceptions[0]
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in DAMAGE:
            raise BadInput(
                f"{path} is damaged ({error}). It was left as it is: restore or move it."
            ) from error
        if code in STORAGE:
            raise JobFailed(f"cannot use {path}: {error}. Check the free space and permissions.") from error
        raise


class _Connection(sqlite3.Connection):
    """Names its own file when a statement fails, whoever runs it and whichever other stores are open."""

    path: Path

    def execute(self, statement: str, parameters: Any = (), /) -> sqlite3.Cursor:
        with explained(self.path):
            return super().execute(statement, parameters)

    def __exit__(self, *failure: Any) -> Literal[False]:
        with explained(self.path):
            return super().__exit__(*failure)


def open_store(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """Open a store, creating it from `schema` if it is new. Commits survive the death of the process."""
    with explained(path):
        database = sqlite3.connect(path, timeout=BUSY_SECONDS, factory=_Connection)
        database.path = path
        try:
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > version:
                raise BadInput(f"{path} has format {found}, and this backedge reads {version}. Upgrade it.")
            if not found:
                if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise BadInput(f"{path} is a database that backedge did not write. It was left as it is.")
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
            database.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            database.close()
            raise
    return database


def read_at_most(path: Path, most_bytes: int) -> bytes:
    with path.open("rb") as file:
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise BadInput(f"{path}: it may have at most {most_bytes:,} bytes")
    return content


def write_atomically(path: Path, content: str | bytes) -> None:
    """A link is followed, and permissions are kept. A device or a pipe is written to, never replaced."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    real = path.resolve()
    draft = real.with_name(f".{real.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            if real.exists():
                draft.chmod(real.stat().st_mode)  # before it holds anything: a config may have a password
            file.write(data)
        draft.replace(real)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
