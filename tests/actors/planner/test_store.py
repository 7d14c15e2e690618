import pytest

from actors.planner import store
from actors.planner.store import STATE, Store
from supervisor.errors import BadInput

LIST = '{"tasks": [\n{"description": "Add café", "status": "Pending"}]}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_as_an_editor_saves_it(tmp_path, encoding):
    (tmp_path / ".todo_features.json").write_text(LIST, encoding, newline="\r\n")
    (task,) = Store(tmp_path).tasks["features"].values()
    assert (task.description, task.status, len(task.id)) == ("Add café", "pending", 12)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        (STATE, b'{"format": 2, "new": 1}', "has format 2"),
        (STATE, b'{"phase": "lint"', "line 1"),
        (STATE, b"", "Expecting value"),
        (STATE, b'{"phase": "tidy"}', "tidy"),
        (".todo_lint.json", b'{"format": 2}', "Upgrade"),
        (".todo_lint.json", b"[" * 100_000, "nested too deeply"),
        (".todo_lint.json", b" " * 200_000, "at most"),
        (".todo_lint.json", LIST.encode("cp1252"), "UTF-8"),
        (".todo_lint.json", b'{"tasks": [{"description": "a", "satus": "done"}]}', "satus"),
        (".todo_lint.json", b'{"tasks": [{"description": "a"}, {"description": "a"}]}', "same id"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_and_left(tmp_path, monkeypatch, name, content, complaint):
    monkeypatch.setattr(store, "MAX_BYTES", 150_000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=f"{name}.*{complaint}"):
        Store(tmp_path)
    assert (tmp_path / name).read_bytes() == content
