from contextlib import closing

import anyio
import pytest

from supervisor.errors import JobFailed
from supervisor.stores import explained, open_store, write_atomically

FILLING = "INSERT INTO notes VALUES (zeroblob(100000))"


@pytest.fixture
def full(tmp_path):
    with closing(open_store(tmp_path / "full.db", "CREATE TABLE notes (text)", 1)) as database:
        database.execute("PRAGMA max_page_count = 2")
        yield database


def test_of_two_open_stores_the_one_that_fails_is_named(full, tmp_path):
    with pytest.raises(JobFailed, match=r"full\.db.*free space"), explained(tmp_path / "other.db"):
        full.execute(FILLING)


async def test_a_failure_in_a_task_is_explained_too(full, tmp_path):
    with pytest.raises(JobFailed, match="free space"), explained(tmp_path / "full.db"):
        async with anyio.create_task_group():
            full.executemany(FILLING, [()])


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    (private := tmp_path / "private").touch(mode=0o600)
    (link := tmp_path / "link").symlink_to(private)
    write_atomically(link, "new")
    assert (private.read_text(), private.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)
