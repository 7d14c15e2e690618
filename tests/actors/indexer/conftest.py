from textwrap import dedent

import pytest

from actors.indexer import extractors, shards
from actors.indexer.database import reading
from actors.indexer.reader import read_file
from actors.indexer.update import Update

extractors.load()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def update(folder, database):
    """One update, in this process."""
    change = Update(str(folder), str(database))
    try:
        change.store(read_file(change.root, found.module) for found in change.unread)
        return change.finish()
    finally:
        change.close()


def dump(database, *, with_steps=True):
    """Every row of every table and view; or without what depends on where the shards were cut."""
    found = {}
    with reading(str(database)) as index:
        for (name,) in index.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"):
            if with_steps or name not in ("steps", "notes"):
                rows = index.execute(f"SELECT * FROM {name}")
                end = -1 if rows.description[-1][0] == "step" and not with_steps else None
                found[name] = sorted(repr(row[:end]) for row in rows)
    return found


class Index:
    def __init__(self, folder):
        self.folder, self.database = folder / "project", folder / "index.db"

    def __call__(self, files):
        write(self.folder, files)
        self.outcome = update(self.folder, self.database)
        with pytest.MonkeyPatch.context() as patch:  # every test's rows must be the same in a large project
            patch.setattr(shards, "MAX_WEIGHT", 1)
            update(self.folder, sharded := self.database.with_name("sharded.db"))
        assert dump(sharded, with_steps=False) == dump(self.database, with_steps=False)
        return self

    def rows(self, columns, table):
        with reading(str(self.database)) as index:
            return set(index.execute(f"SELECT {columns} FROM {table}"))

    def ask(self, query, *arguments):
        with reading(str(self.database)) as index:
            return query(index, *arguments)


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path)
