"""One config, several jobs; the example configs; and signals."""

import json
import os
import pty
import re
import signal

import anyio
import pytest

from commands.jobs.listed import Failure, Listed, run_all
from commands.runtime import Runtime
from messages.base import Job
from messages.config import Budget, Config
from tests.commands.live import eventually, has_counted, interrupted, logged, running
from tests.conftest import ROOT, read_events
from tests.model_replies import AUGMENTED_SLICE, fenced
from tests.repositories import make_repo, subjects, unused_imports
from tests.scripted_model import ScriptedModel

pytestmark = pytest.mark.usefixtures("newest_python")
FUZZ = '[[fuzz]]\ntarget = "3.15.1"\nworkdir = "{}"\n'


def example(name, folder, duration="1h", **replacements):
    """Only the duration and the address differ from what is shipped; the releases are pinned."""
    text = (ROOT / "examples" / f"{name}.toml").read_text().replace('"1h"', f'"{duration}"')
    text = text.replace('target = "3.15"', 'target = "3.15.1"').replace(
        'target = "3.14"', 'target = "3.14.0"'
    )
    for key, value in replacements.items():
        text = re.sub(rf"(?m)^{key} = .*", f'{key} = "{value}"', text)
    (folder / "example.toml").write_text(text)
    return "--config=example.toml"


def test_every_example_has_a_test():
    for path in (ROOT / "examples").glob("*.toml"):
        assert f"test_example_{path.stem.replace('-', '_')}" in globals()


def test_example_nightly(tmp_path):
    with running(tmp_path, example("nightly", tmp_path), "--json") as process:
        eventually(lambda: has_counted(tmp_path / "backedge-work"))
        assert interrupted(process)["programs"] > 0
    assert process.returncode == 0


def test_example_two_targets(cli, tmp_path):
    config, work = example("two-targets", tmp_path), tmp_path / "backedge-work"
    with running(tmp_path, config, "--json") as process:
        eventually(lambda: has_counted(work / "3.15") and has_counted(work / "3.14"))
        results = interrupted(process)
    assert [name for name, totals in results.items() if totals["programs"]] == ["fuzz-1", "fuzz-2"]
    assert process.returncode == 0
    started = read_events(work / "3.15/log.jsonl", "fuzz_started")
    assert {each["job"]: each["target"] for each in started} == {"fuzz-1": "3.15.1", "fuzz-2": "3.14.0"}
    assert re.findall(r"CPython (\S+)", cli("status", config).stdout)[-1] == "3.14.0"


def test_example_all_jobs(cli, tmp_path):
    repo = make_repo(tmp_path / "project", unused_imports(1))
    config = example("all-jobs", tmp_path, "0.5s")
    with (tmp_path / "example.toml").open("a") as file:
        file.write('workdir = "state"\n')  # not the user's cache
    text = cli(config).stdout
    assert re.findall(r"== (\w+)", text) == ["fuzz", "index", "improve"]
    assert "files in project-index.db" in text
    assert "Committed" in text
    assert len(subjects(repo)) == 1


def test_example_local_model(tmp_path):
    with (
        ScriptedModel(fenced(AUGMENTED_SLICE)) as model,
        running(tmp_path, example("local-model", tmp_path, url=model.url), "--json") as process,
    ):
        eventually(lambda: has_counted(tmp_path / "backedge-work", "model_programs"))
        totals = interrupted(process)
    assert totals["model_tokens"] >= 18
    assert totals["restarts"] == 0


def test_a_failure_stops_no_other_job_and_ctrl_c_keeps_the_results(tmp_path):
    broken = '[[fuzz]]\ntarget = "no/python"\nworkdir = "b"\n'
    (tmp_path / "backedge.toml").write_text(FUZZ.format("a") + broken)
    with running(tmp_path, "--json") as process:
        logged(tmp_path / "a/log.jsonl", "actor_failed")
        logged(tmp_path / "a/log.jsonl", "fuzz_started")
        results = interrupted(process)
    assert "programs" in results["fuzz-1"]
    assert "no/python" in results["fuzz-2"]["error"]
    assert process.returncode == 1


def test_ctrl_c_names_the_job_that_it_cut_short(tmp_path):
    make_repo(tmp_path / "repo", unused_imports(1))
    improve = '[improve]\nrepo = "repo"\nworkdir = "state"\n[improve.python]\ntest = "sleep 100"\n'
    (tmp_path / "backedge.toml").write_text(f'[index]\npath = "repo"\n{improve}')
    with running(tmp_path) as process:
        logged(tmp_path / "state/log.jsonl", "job_finished")
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=30)
    assert re.fullmatch(r"== index: repo\n\d+ files in .*\n\n== improve: repo\ninterrupted\n", output)
    assert process.returncode == 130


@pytest.mark.parametrize("config", [FUZZ.format("a") + FUZZ.format("./a/"), "[[index]]\n[[index]]\n"])
def test_jobs_may_not_share_a_store(cli, tmp_path, config):
    (tmp_path / "backedge.toml").write_text(config)
    assert "of its own" in cli(status=2).stderr


async def test_jobs_share_the_workers_by_weight(autojump_clock):
    async def greedy(_job, runtime):
        turns = []

        async def lane():
            while True:
                async with runtime.workers.slot():
                    await anyio.sleep(1)
                turns.append(1)

        with anyio.move_on_after(200):
            async with anyio.create_task_group() as lanes:
                for _ in range(runtime.workers.total + 1):
                    lanes.start_soon(lane)
        return len(turns)

    async def broken(_job, _runtime):
        raise ValueError("no good")

    jobs = {name: Listed("", Job(weight=weight), greedy) for name, weight in {"heavy": 3, "light": 1}.items()}
    results = {}
    runtime = Runtime.create(Config(budget=Budget(workers=2)))
    await run_all(jobs | {"broken": Listed("", Job(), broken)}, results, runtime)
    assert results == {
        "heavy": pytest.approx(300, abs=6),
        "light": pytest.approx(100, abs=6),
        "broken": Failure("no good"),
    }


def test_sighup_applies_a_changed_budget(tmp_path):
    config, log = tmp_path / "backedge.toml", tmp_path / "a/log.jsonl"
    config.write_text(FUZZ.format("a"))

    def reload(budget, event, count=1):
        config.write_text(f"[budget]\n{budget}\n" + FUZZ.format("a"))
        process.send_signal(signal.SIGHUP)
        return logged(log, event, count)[-1]

    with running(tmp_path, "fuzz", "--workers=1", "--json") as process:
        logged(log, "fuzz_started")
        assert "budget.batch_size" in reload("batch_size = 0", "budget_rejected")["error"]
        applied = reload("batch_size = 7", "budget_applied")["budget"]
        assert (applied["batch_size"], applied["workers"]) == (7, 1)
        reload("workers = 3", "budget_applied", 2)
        process.terminate()
        assert json.loads(process.communicate(timeout=30)[0])["workers"] == 3


def test_closing_the_terminal_stops_the_run(tmp_path):
    ours, theirs = pty.openpty()
    with running(tmp_path, "fuzz", "--target=3.15.1", "--workers=1", stderr=theirs) as process:
        os.close(theirs)
        logged(tmp_path / "backedge-work/log.jsonl", "fuzz_started")
        os.close(ours)
        process.send_signal(signal.SIGHUP)
        eventually(lambda: process.poll() is not None)
    assert not read_events(tmp_path / "backedge-work/log.jsonl", "budget_applied")
