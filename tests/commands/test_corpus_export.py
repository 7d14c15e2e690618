from contextlib import closing

import pytest

from actors.corpus.store import CorpusStore
from commands.jobs.corpus_export import export_corpus
from messages.records import Keeper
from supervisor.errors import BadInput
from tests.fuzzing import program, target


@pytest.fixture
def store(tmp_path):
    with closing(CorpusStore(tmp_path, target("3.15.1"))) as store:
        for number in range(1, 5):
            store.add(Keeper(program(f"print({number})\n"), [f"_{number}"], 0.001, []))
        yield store


def test_a_reused_folder_loses_stale_scripts_and_keeps_the_users_files(store, tmp_path):
    out = tmp_path / "my scripts"
    export_corpus(tmp_path, None, out)
    store.prune([2, 3])
    edited = (out / "entry_000003.py").read_text() + "print('mine')\n"
    mine = {"entry_000003.py": edited, "entry_000009.py": "x = 1\n", "notes.txt": "hello"}
    mine["entry_000010.py"] = (out / "entry_000001.py").read_text()
    for name, text in mine.items():
        (out / name).write_text(text)
    assert export_corpus(tmp_path, None, out) == 2
    assert {path.name for path in out.iterdir()} == {"entry_000001.py", "entry_000004.py", *mine}
    assert {name: (out / name).read_text() for name in mine} == mine


def test_an_edited_script_is_not_overwritten(store, tmp_path):
    export_corpus(tmp_path, None, out := tmp_path / "out")
    (out / "entry_000002.py").write_text("mine")
    store.prune([1])
    with pytest.raises(BadInput, match=r"entry_000002\.py was edited"):
        export_corpus(tmp_path, None, out)
    assert (len(list(out.iterdir())), (out / "entry_000002.py").read_text()) == (4, "mine")
