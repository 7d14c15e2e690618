import os
import random

import pytest
from hypothesis import HealthCheck, given, settings

from actors.indexer.discovery import MAX_FILE_BYTES
from tests.actors.indexer.conftest import dump, update, write
from tests.actors.indexer.test_extractors import CASES
from tests.actors.indexer.test_queries import SHOP
from tests.syntax.test_nodes import programs

SOURCE = "def café():\n    return ü('é', 1)\n"


@pytest.mark.parametrize(
    "content",
    [
        SOURCE.encode("utf-8-sig"),
        SOURCE.replace("\n", "\r\n").encode(),
        SOURCE.replace("\n", "\r").encode(),
        f"\f{SOURCE}".encode(),
        SOURCE.encode().rstrip(),
        f"# coding: latin-1\n{SOURCE}".encode("latin-1"),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(index, content):
    index({"my folder/m.py": content})
    assert index.rows("value", "arguments") == {("'é'",), ("1",)}
    assert index.rows("name, end_line - line", "functions") == {("my folder.m.café", 1)}


def test_what_is_skipped_is_named(index):
    index.folder.mkdir()
    (index.folder / "link.py").symlink_to("empty.py")
    os.mkfifo(index.folder / "pipe.py")
    index({
        "empty.py": "", "broken.py": "\ndef (", "wide.py": "x = 1".encode("utf-16"),
        "latin.py": b"\n\nx = '\xe9'", "large.py": b"#" * (MAX_FILE_BYTES + 1),
        "deep.py": "(" * 300 + ")" * 300, "long.py": "a" + ".b" * 100_000,
    })  # fmt: skip
    reasons = {path: reason[:17] for path, reason in index.outcome.skipped}
    assert index.outcome.files == 1
    assert reasons == {
        "broken.py": "syntax error on l",
        "wide.py": "saved as UTF-16 o",
        "latin.py": "cannot be decoded",
        "large.py": "larger than the l",
        "deep.py": "nested too deeply",
        "long.py": "nested too deeply",
        "link.py": "a symlink, not fo",
        "pipe.py": "not a regular fil",
    }


def test_ignores_and_environments_hide_files_but_never_the_given_path(index, tmp_path):
    index({
        ".git/HEAD": "", ".gitignore": b"\xef\xbb\xbfbuild/\r\n*_pb2.py\r\n!\r\n", "a.py": "", "a_pb2.py": "",
        "build/b.py": "", "api/.gitignore": "!kept_pb2.py", "api/kept_pb2.py": "", "api/b_pb2.py": "",
        "env/pyvenv.cfg": "", "env/.gitignore": "*", "env/c.py": "",
    })  # fmt: skip
    assert index.rows("path", "files") == {("a.py",), ("api/kept_pb2.py",)}
    for folder in ("build", "env", "api", "a_pb2.py"):
        assert update(index.folder / folder, tmp_path / "other.db").files == 1


def test_an_incremental_run_reads_what_changed_and_equals_a_fresh_one(index, tmp_path):
    index(SHOP)
    assert index({}).outcome.read == 0
    assert index({"src/shop/models.py": "class Order: ..."}).outcome.read == 1
    (index.folder / "tests/test_api.py").unlink()
    assert index({}).outcome[:3] == (3, 0, 1)
    choose = random.Random(1).choice
    paths = [*SHOP, "m.py", "tests/shop.py", "tests/__init__.py", "src/shop/m.py"]
    sources = [*SHOP.values(), *dict.fromkeys(case[0] for case in CASES), "def ("]
    for step in range(20):
        (index.folder / choose(paths)).unlink(missing_ok=True)
        index({choose(paths): choose(sources) for _ in range(2)})
        update(index.folder, fresh := tmp_path / f"{step}.db")
        assert dump(index.database) == dump(fresh)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(programs)
def test_any_program_is_indexed(tmp_path, source):
    write(
        tmp_path / "p",
        {"m.py": "from flask import Flask as f, Blueprint as a\nimport django, celery\n" + source},
    )
    assert update(tmp_path / "p", tmp_path / "index.db").skipped == []
