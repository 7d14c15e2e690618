import ctypes
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from actors.indexer import shards
from actors.indexer.actor import IndexerActor
from actors.indexer.reader import read_file
from actors.indexer.update import Update
from commands.jobs.index_start import DEFAULT_DB
from messages import index as messages
from messages.index_settings import IndexJob
from supervisor.budget import Share, Slots
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from tests.actors.indexer.conftest import dump, write
from tests.actors.indexer.test_queries import BODY, SHOP
from tests.conftest import ROOT

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture
def large(tmp_path):
    """About a megabyte of real code, and enough small files for two shards."""
    heir = "from logging import Handler\nclass Heir(Handler): pass"
    write(tmp_path / "code", {f"heirs/m{number}.py": heir for number in range(shards.MAX_WEIGHT)})
    for package in ("asyncio", "email", "logging"):
        source = Path(sysconfig.get_path("stdlib"), package)
        shutil.copytree(source, tmp_path / "code" / package, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "code"


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def answer(cli, *arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def test_index_then_query(cli, tmp_path, newest_python):
    write(tmp_path, {**SHOP, "new.py": "lazy import json\ntype Pair[T] = tuple[T, T]\n", "old.py": "print 1"})
    result = answer(cli, "index")
    assert (result["files"], [each["path"] for each in result["skipped"]]) == (5, ["old.py"])
    assert IndexJob().db == DEFAULT_DB
    assert answer(cli, "query", "callers", "shop.Order") == [
        {"name": "shop.api.load", "file": "src/shop/api.py", "line": 5, "guess": False}
    ]
    assert answer(cli, "query", "callers", "refund", "--certain") == []
    assert cli("query", "sql", "SELECT name, parameters FROM type_statements").stdout.endswith(
        "new.Pair\tT\n"
    )
    assert '0 -> 2 [label="next"];' in cli("query", "cfg", "load", "--dot").stdout
    assert "nothing named nope" in cli("query", "impact", "nope", status=2).stderr
    assert "no such file" in cli("index", "missing", status=2).stderr


def test_the_config_names_the_path_and_the_database(cli, tmp_path):
    write(tmp_path, {**SHOP, "backedge.toml": '[index]\npath = "src"\ndb = "out/x.db"'})
    assert answer(cli, "index")["files"] == 3
    assert len(answer(cli, "query", "symbols", "--kind", "module")) == 3


def test_rows_do_not_depend_on_the_workers(cli, large, tmp_path):
    for workers in (1, 3):
        cli("index", large, "--db", f"{workers}.db", "--workers", workers)
    assert dump(tmp_path / "1.db") == dump(tmp_path / "3.db")
    assert sorted(path.name for path in tmp_path.glob("*.db*")) == ["1.db", "3.db"]


def test_a_first_index_that_stops_after_a_draft_is_not_taken_for_finished(cli, large, tmp_path):
    with closing(Update(str(large), str(tmp_path / DEFAULT_DB))) as first:
        first.store(read_file(first.root, found.module) for found in first.unread)
        assert len(first.share_steps()) > 1
        with (
            closing(sqlite3.connect(tmp_path / DEFAULT_DB, timeout=0)) as other,
            pytest.raises(sqlite3.Error),
        ):
            other.execute("BEGIN IMMEDIATE")
    assert "no finished index" in cli("query", "symbols", status=2).stderr
    assert answer(cli, "index", large)["read"] == len(list(large.rglob("*.py")))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("PRAGMA user_version = 99", "has format 99"),
        ("PRAGMA application_id = 0", "not an index"),
        (None, "damaged"),
    ],
)
def test_a_database_that_cannot_be_used_is_left_alone(cli, tmp_path, change, complaint):
    write(tmp_path, SHOP)
    cli("index")
    database = tmp_path / DEFAULT_DB
    if change:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute(change)
    else:
        database.write_bytes(database.read_bytes()[:20_000])
    before = database.read_bytes()
    for command in (["index"], ["query", "symbols"]):
        assert complaint in cli(*command, status=2).stderr
    assert database.read_bytes() == before


def test_a_failed_write_leaves_the_previous_index(cli, large, tmp_path):
    cli("index", large / "logging")
    before, size = dump(tmp_path / DEFAULT_DB), (tmp_path / DEFAULT_DB).stat().st_size
    done = cli(
        "index", large, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    assert "Check the free space" in done.stderr
    assert dump(tmp_path / DEFAULT_DB) == before


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.long)])
def test_a_killed_run_leaves_a_whole_index_and_no_workers(cli, large, tmp_path, kills):
    cli("index", large / "logging", "--db", "old.db")
    seconds = answer(cli, "index", large, "--db", "new.db")["seconds"]
    whole, database = [dump(tmp_path / "old.db"), dump(tmp_path / "new.db")], tmp_path / "killed.db"
    moments = random.Random(kills)
    for _ in range(kills):
        shutil.copy(tmp_path / "old.db", database)
        host = psutil.Popen([sys.executable, ROOT / "run.py", "index", large, "--db", database])
        time.sleep(moments.uniform(0.1, 1.1) * seconds)
        workers = host.children()
        host.kill()
        host.wait()
        deadline = time.monotonic() + 2
        while any(map(is_alive, workers)):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert dump(database) in whole
    cli("index", large, "--db", database)
    assert dump(database) == whole[1]


def test_a_killed_writer_is_replaced(large, tmp_path):
    command = [
        sys.executable,
        ROOT / "run.py",
        "index",
        large,
        "--db",
        tmp_path / "x.db",
        "--json",
        "--log",
        "-",
    ]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as host:
        while not (tmp_path / "x.db").exists():
            time.sleep(0.005)
        os.kill(host.children()[0].pid, 9)
        output, log = host.communicate()
    assert json.loads(output)["files"] == len(list(large.rglob("*.py")))
    assert b"index_writer_died" in log


async def test_the_actor_answers_other_actors(tmp_path):
    write(tmp_path, {"m.py": f"def f(a):\n{BODY}def g(a):\n{BODY}f(1)\n"})
    indexer = Mailbox("indexer")
    async with supervise([actor(indexer, lambda: IndexerActor(str(tmp_path / "x.db"), Share(Slots(1))))]):
        assert (await indexer.ask(messages.UpdateIndex(str(tmp_path)))).files == 1
        both = [messages.Function("m.f", "m.py", 1, 7, 1), messages.Function("m.g", "m.py", 8, 14, 1)]
        assert await indexer.ask(messages.FindComplexFunctions(min_lines=7)) == both
        assert await indexer.ask(messages.FindDuplicates()) == [both]
        assert await indexer.ask(messages.FindUnused()) == [messages.Symbol("m.g", "m.py", 8, 14, "function")]
        assert await indexer.ask(messages.FindCallers("m.f")) == [messages.Symbol("m", "m.py", 15)]


@pytest.mark.long
def test_a_newer_python_is_fetched_only_for_newer_syntax(cli, tmp_path):
    environment = os.environ | {"BACKEDGE_CACHE": str(tmp_path / ".git")}
    write(tmp_path, SHOP)
    assert answer(cli, "index", env=environment)["files"] == 4
    assert not (tmp_path / ".git").exists()
    write(tmp_path, {"new.py": "lazy import json"})
    assert answer(cli, "index", env=environment)["files"] == 5


def test_an_index_in_a_read_only_place_can_be_asked_but_not_changed(cli, tmp_path):
    write(tmp_path, SHOP)
    cli("index")
    write(tmp_path, {"more.py": ""})
    (tmp_path / DEFAULT_DB).chmod(0o444)

    def obey_permissions():
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)  # even as root

    assert "permissions" in cli("index", status=1, preexec_fn=obey_permissions).stderr
    assert len(answer(cli, "query", "unused", preexec_fn=obey_permissions)) == 2


def test_a_name_that_the_terminal_cannot_show_is_escaped(cli, tmp_path):
    write(tmp_path, {"m.py": "def größe(): pass"})
    cli("index")
    assert "m.gr\\xf6\\xdfe" in cli("query", "unused", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
