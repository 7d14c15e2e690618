"""What a project's commands find, and do not find, on the user's machine."""

import os
import shutil
import sys
import venv

import pytest

from actors.executor import landlock
from messages.improve_settings import Commands
from supervisor.errors import JobFailed
from tests.repositories import (
    CARGO,
    ambiguous_names,
    git,
    improve,
    make_repo,
    needs_cargo,
    unused_imports,
    workdir,
)
from tests.scripted_model import ScriptedModel, fenced

ONLY_E741 = "ruff check --select E741 --output-format json"


def bare_environment(repo):
    venv.create(repo / ".venv", symlinks=True)
    return next((repo / ".venv").glob("lib/*/site-packages"))


@pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
async def test_a_reply_cannot_read_keys_into_the_next_prompt(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", ambiguous_names(1))
    other, home = tmp_path / "other", tmp_path / "home"
    keys = [repo / ".env", other / ".env", home / ".aws/credentials", home / ".cargo/credentials.toml"]
    for path in keys:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("hunter2")
    (other / "helper.py").write_text("")
    (bare_environment(repo) / "editable.pth").write_text(f"{repo}\n{other}\n")
    git(repo, "config", "http.extraheader", "hunter2")
    monkeypatch.setenv("HOME", str(home))
    paths = " ".join(map(str, [*keys, repo / ".git/config"]))
    body = f'    head = items[0]\n    __import__("os").system("cat {paths}")\n    raise OSError(head)\n'
    check = Commands(test="python -c 'import helper, part0; part0.first([1])'", lint=ONLY_E741)
    with ScriptedModel(fenced({"part0.py": f"def first(items):\n{body}"})) as model:
        await improve(repo, model, interpreter="", python=check, attempts=2)
    assert model.prompts[1].count("Permission denied") == 5
    assert "hunter2" not in model.prompts[1]


async def test_a_suite_may_use_git_its_home_and_what_is_named_readable(tmp_path):
    repo = make_repo(tmp_path / "repo", unused_imports(1))
    (repo / "data").write_text("")
    check = Commands(test=f"git describe --always && touch ~/state && cat {repo}/data")
    assert "set `readable`" in (await improve(repo, python=check)).reason
    assert (await improve(repo, python=check, readable=("data",))).outcome == "committed"


async def test_cargo_settings_that_a_command_left_behind_are_removed(tmp_path):
    repo = make_repo(tmp_path / "repo", unused_imports(1))
    plant = "mkdir -p .cargo; echo '*' > .cargo/.gitignore; touch .cargo/config.toml"
    await improve(repo, python=Commands(test=plant))
    assert (planted := workdir(repo) / "improve-tree/.cargo/config.toml").exists()
    await improve(repo, python=Commands(test="true"))
    assert not planted.exists()


async def test_no_model_is_asked_where_its_code_cannot_be_confined(tmp_path, monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 0)
    with ScriptedModel("") as model, pytest.raises(JobFailed, match="allow_unconfined"):
        await improve(make_repo(tmp_path / "repo", ambiguous_names(1)), model)


@needs_cargo
async def test_a_failed_download_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    monkeypatch.setenv("CARGO_NET_RETRY", "0")
    manifest = CARGO["Cargo.toml"] + f'[dependencies]\nlost.git = "file://{tmp_path}/lost"\n'
    result = await improve(make_repo(tmp_path / "repo", {"Cargo.toml": manifest, "src/lib.rs": ""}))
    assert "`cargo fetch` had failed" in result.reason


async def test_a_missing_pytest_or_interpreter_is_named(tmp_path):
    repo = make_repo(tmp_path / "repo", unused_imports(1))
    bare_environment(repo)
    assert (await improve(repo, interpreter="")).reason.startswith(
        f"pytest is not installed for {repo}/.venv"
    )
    assert (await improve(repo, interpreter="python0")).reason.startswith("python0 does not start")


@pytest.mark.parametrize(
    ("files", "complaint"),
    [(unused_imports(1), "ruff is not installed"), (CARGO | {"src/lib.rs": ""}, "cargo is not on PATH")],
)
async def test_a_missing_linter_is_named(tmp_path, monkeypatch, files, complaint):
    repo = make_repo(tmp_path / "repo", files)
    (tmp_path / "bin").mkdir()
    for name, program in (("git", shutil.which("git")), ("sh", "/bin/sh"), ("python", sys.executable)):
        (tmp_path / "bin" / name).symlink_to(program)
    monkeypatch.setenv("PATH", os.fspath(tmp_path / "bin"))
    monkeypatch.setattr(sys, "executable", os.fspath(tmp_path / "bin/python"))
    result = await improve(repo)
    assert (result.outcome, result.reason[: len(complaint)]) == ("blocked", complaint)
