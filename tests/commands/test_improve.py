import json
import random
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from commands.jobs.improve_status import state_folder, summary_of
from tests.conftest import ROOT, read_events
from tests.repositories import (
    BRANCH,
    ambiguous_names,
    git,
    hook,
    make_repo,
    rename_l,
    subjects,
    unused_imports,
)
from tests.scripted_model import ScriptedModel


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "backedge.toml").write_text('[improve.python]\ntest = "true"\n')


def test_one_commit_a_run_a_clean_tree_and_status(cli, tmp_path):
    repo = make_repo(tmp_path / "my repo", unused_imports(1) | ambiguous_names(1))
    assert not state_folder(repo, None)
    result = json.loads(cli("improve", repo, "--json").stdout)
    assert (result["outcome"], result["task"], result["branch"]) == (
        "committed",
        "clear F401 in m0.py",
        BRANCH,
    )
    assert result["commit"] == git(repo, "rev-parse", BRANCH).strip()
    assert "1 left for a model" in cli("improve", repo).stdout
    assert git(repo, "status", "--porcelain", "--ignored") == ""
    status = summary_of(state_folder(repo, None))
    assert (status["phase"], status["runs"], status["tasks"][0]["status"]) == ("done", 2, "waiting")


def test_a_dry_run_shows_plan_and_diff_and_keeps_nothing(cli, tmp_path):
    repo = make_repo(tmp_path / "repo", unused_imports(2) | {"todo.py": "# TODO: write this module\n"})
    shown = cli("improve", repo, "--dry-run", "--workdir", repo / "work").stdout
    assert all(
        text in shown for text in ("pending\tclear F401 in m1.py", "write this module", "\n-import os")
    )
    assert (subjects(repo), list(repo.glob("work/*.json")), git(repo, "status", "--porcelain")) == (
        [],
        [],
        "",
    )


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        (None, "not in a git checkout"),
        ({}, "no commit yet"),
        ({"a.c": ""}, "no committed Rust or Python project"),
    ],
)
def test_what_is_no_project_is_refused(cli, tmp_path, files, complaint):
    if files is not None:
        make_repo(tmp_path, files)
    assert complaint in cli("improve", status=2).stderr


def test_newer_state_is_refused_and_kept(cli, tmp_path):
    repo = make_repo(
        tmp_path / "repo", unused_imports(1) | {".git/backedge/.todo_lint.json": '{"format": 9}'}
    )
    assert "has format 9" in cli("improve", repo, status=2).stderr
    assert [path.read_text() for path in repo.glob(".git/backedge/*.json")] == ['{"format": 9}']


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("cat /dev/zero > work/filler", "No space left"),
        pytest.param("mount -o remount,ro work", "Read-only", marks=pytest.mark.long),
    ],
)
def test_a_full_or_read_only_disk_loses_nothing(tmp_path, fault, complaint):
    if subprocess.run(
        ["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a tmpfs here")
    repo = make_repo(tmp_path / "repo", unused_imports(2))
    script = f"""mkdir work; mount -t tmpfs -o size=2m none work
        "$@" && cat work/.todo* work/*.json > before; {fault} 2> /dev/null
        "$@" 2>&1; echo "status $?"; cat work/.todo* work/*.json > after
        mount -o remount,rw work; rm -f work/filler; "$@" """
    command = [sys.executable, ROOT / "run.py", "improve", repo, "--workdir", "work"]
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert complaint in done.stdout
    assert "status 0" not in done.stdout
    assert "Traceback" not in done.stdout + done.stderr
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text() != ""
    assert len(subjects(repo)) == 2


def start(tmp_path, *arguments):
    command = [sys.executable, ROOT / "run.py", "improve", "repo", *arguments]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_two_runs_at_once_take_a_task_each(tmp_path):
    repo = make_repo(tmp_path / "repo", unused_imports(3))
    assert [run.wait(120) for run in [start(tmp_path), start(tmp_path)]] == [0, 0]
    assert subjects(repo) == ["style: clear F401 in m0.py", "style: clear F401 in m1.py"]


def survivors(tmp_path):
    """Whatever a run starts works in the test's folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(tmp_path)):
                found.append(process.cmdline())
    return found


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.long)])
def test_kill_9_at_random_moments(cli, tmp_path, kills):
    repo = make_repo(tmp_path / "repo", unused_imports(kills) | ambiguous_names(kills // 2))
    (tmp_path / "backedge.toml").write_text('[improve.python]\ntest = "setsid sleep 600 & sleep 0.05"\n')
    hook(repo, "post-commit", "sleep 600 > /dev/null 2>&1 & sleep 0.05")
    moments, log = random.Random(kills), repo / ".git/backedge/log.jsonl"
    with ScriptedModel(rename_l) as model:
        flags = ("--max-tasks", "999", "--llm-url", model.url)
        for _ in range(kills):
            logged, run = len(read_events(log)), start(tmp_path, *flags)
            wanted = moments.randrange(8)  # counted in events, so that a slow machine is killed at work too
            while run.poll() is None and len(read_events(log)) < logged + wanted:
                time.sleep(0.02)
            time.sleep(moments.uniform(0, 0.6))
            run.kill()
            run.wait()
            deadline = time.monotonic() + 10
            while left := survivors(tmp_path):
                assert time.monotonic() < deadline, left
        cli("improve", "repo", *flags)
    made = subjects(repo)
    assert len(made) == len(set(made)) == kills + kills // 2
    assert {event["commit"] for event in read_events(log, "committed")} <= set(
        git(repo, "rev-list", BRANCH).split()
    )
    git(repo, "fsck", "--strict")
    assert git(repo, "status", "--porcelain") == ""
