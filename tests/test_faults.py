"""Stores that cannot be used, and input past the limits: a clear refusal, and nothing overwritten."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.fuzzing import ROOT, as_json, target
from tests.repositories import make_repo, subjects, unused_imports

RESUME = ("fuzz", "--target", "3.15.1", "--workdir", "work", "--duration", "0")
MEMORY_BYTES, CPU_SECONDS = 1 << 30, 10


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzed")
    command = [sys.executable, ROOT / "run.py", *RESUME[:-1], "1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "work"


def overwritten(path):
    """The header stays, so the damage shows only when a table is read."""
    content = path.read_bytes()
    path.write_bytes(content[:4096].ljust(len(content), b"\xff"))
    return "is damaged"


def newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    return "has format 99"


@pytest.mark.parametrize("name", ["corpus.db", "findings.db", "mutator.db", "stats.db"])
@pytest.mark.parametrize("spoil", [overwritten, pytest.param(newer, marks=pytest.mark.long)])
def test_fuzz_names_a_store_that_it_cannot_use_and_leaves_it(cli, fuzzed, tmp_path, name, spoil):
    store = shutil.copytree(fuzzed, tmp_path / "work") / name
    complaint, before = spoil(store), store.read_bytes()
    assert f"{name} {complaint}" in cli(*RESUME, status=2).stderr
    assert store.read_bytes() == before


def test_improve_names_a_work_directory_that_is_deleted_and_then_recovers(cli, tmp_path):
    repo = make_repo(tmp_path / "repo", unused_imports(1))
    config = f'[improve]\nworkdir = "work"\nwritable = ["{tmp_path}"]\npython.test = '
    (tmp_path / "backedge.toml").write_text(f'{config}"rm -r {tmp_path}/work"')
    done = cli("improve", repo, status=1)
    assert str(tmp_path / "work") in done.stdout + done.stderr
    (tmp_path / "backedge.toml").write_text(f'{config}"true"')
    cli("improve", repo)
    assert len(subjects(repo)) == 1


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def write(path, content):
    """None stands for 8 GiB that take no space."""
    path.write_text(content or "")
    if content is None:
        os.truncate(path, 8 << 30)


@pytest.mark.parametrize(
    ("command", "content", "complaint"),
    [
        ("--config input", None, "at most 1,048,576 bytes"),
        ("--config input", "a." * 400_000 + "b = 1", "at most 32 parts"),
        ("--config input", "a = {" + "'a' . " * 100_000 + "b = 1}", "at most 32 parts"),
        ("--config input", "a = " + "{b = " * 100_000, "nested too deeply"),
        ("check input", None, "larger than 1,048,576 bytes"),
        ("check input --target 3.15.1", "(" * 500_000, "too many nested parentheses"),
        ("findings import input", None, "at most 67,108,864 bytes"),
        ("findings import input", '{"a": ' + "[" * 500_000, "not a file of marks"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(
    cli, tmp_path, command, content, complaint
):
    target("3.15.1")
    write(tmp_path / "input", content)
    done = cli(*command.split(), status=2, preexec_fn=capped)
    assert complaint in done.stdout + done.stderr


def test_seeds_past_a_limit_are_named_within_that_cap(cli, tmp_path):
    target("3.15.1")
    seeds = {
        "larger than": None,
        "more than 5,000 lines": "x = 1\n" * 100_000,
        "too many nested parentheses": "(" * 500_000,
        "nested too deeply": "x = " + "-" * 500_000 + "1",
    }
    for number, content in enumerate(seeds.values()):
        write(tmp_path / f"{number}.py", content)
    os.mkfifo(tmp_path / "pipe.py")
    done = cli("corpus", "import", ".", "--target", "3.15.1", "--json", preexec_fn=capped)
    unusable = sorted(as_json(done)["unusable"], key=lambda each: each["path"])
    for each, complaint in zip(unusable, [*seeds, "not a regular file"], strict=True):
        assert complaint in each["reason"]
