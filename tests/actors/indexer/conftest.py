from textwrap import dedent

import pytest

from actors.indexer import extractors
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


def dump(database):
    """Every row of every table and view."""
    with reading(str(database)) as index:
        names = index.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").fetchall()
        return {name: sorted(map(repr, index.execute(f"SELECT * FROM {name}"))) for (name,) in names}


class Index:
    def __init__(self, folder):
        self.folder, self.database = folder / "project", folder / "index.db"

    def __call__(self, files):
        write(self.folder, files)
        self.outcome = update(self.folder, self.database)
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
