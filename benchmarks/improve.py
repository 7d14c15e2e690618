"""Improve's own time, and what overlap gains, through the command line. The model is scripted."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.runs import RUN

TASKS = 10
TEST_SECONDS = 0.6

# By name, because the tests are not type-checked.
repositories, scripted = import_module("tests.repositories"), import_module("tests.scripted_model")


class Timing(NamedTuple):
    whole: float
    first_to_last_commit: float


def timed_run(
    tasks: int,
    modules: int,
    *,
    in_flight: int = 1,
    latency: float | None = 0,
    tests: float = 0,
    runs: int = 1,
) -> Timing:
    """The last of some runs on a new repository. With no `latency` there is no model, and ruff has a fix."""

    def reply(prompt: str) -> object:
        return scripted.Reply(repositories.rename_l(prompt), delay=latency)

    files = (repositories.unused_imports if latency is None else repositories.ambiguous_names)(modules)
    with tempfile.TemporaryDirectory() as name, scripted.ScriptedModel(reply) as model:
        folder = Path(name)
        repo = repositories.make_repo(folder / "repo", files)
        config = f'[improve]\nin_flight = {in_flight}\n[improve.python]\ntest = "sleep {tests}"\n'
        (folder / "backedge.toml").write_text(config + "[budget]\nllm_calls = 1\n")
        command = [sys.executable, str(RUN), "improve", "repo", "--workdir=work", f"--max-tasks={tasks}"]
        command += [] if latency is None else ["--llm-url", model.url]
        for _ in range(runs):
            began = time.perf_counter()
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
            seconds = time.perf_counter() - began
        assert len(repositories.subjects(repo)) == tasks * runs
        events = map(json.loads, (folder / "work/log.jsonl").read_text().splitlines())
    commits = [datetime.fromisoformat(each["timestamp"]) for each in events if each["event"] == "committed"]
    return Timing(seconds, (commits[-1] - commits[0]).total_seconds())


def own(name: str, seconds: float) -> Figure:
    return Figure(f"own time per task: {name}", seconds, "s", "the limit", 1.0)


def sdk_seconds() -> float:
    """What any program pays to have the SDK's client, beyond Python's own start."""
    script = "import gc, time; gc.disable(); began = time.perf_counter(); import openai; "
    script += "openai.AsyncOpenAI(api_key='none').chat.completions; print(time.perf_counter() - began)"
    return float(subprocess.check_output([sys.executable, "-c", script]))


def single_tasks() -> Iterator[Figure]:
    yield Figure("loading the SDK, alone", sdk_seconds(), "s")
    for name, runs in (("first", 1), ("later", 2)):
        yield own(f"a {name} run, ruff's fix", timed_run(1, TASKS, latency=None, runs=runs).whole)
        yield own(f"a {name} run, a model", timed_run(1, TASKS, runs=runs).whole)
        # The tests run before and after the change, and the SDK loads meanwhile.
        yield own(f"a {name} run, a model, 1 s tests", timed_run(1, TASKS, tests=1, runs=runs).whole - 2)


def measure() -> Iterator[Figure]:
    yield from single_tasks()
    instant = timed_run(TASKS, TASKS)
    yield own(f"{TASKS} a run", instant.whole / TASKS)
    yield own(f"{TASKS} a run, 1,000 files", timed_run(TASKS, 1000).whole / TASKS)
    latency = (
        instant.first_to_last_commit / (TASKS - 1) + TEST_SECONDS
    )  # what it takes to validate and commit
    in_turn, overlapped = (
        timed_run(TASKS, TASKS, in_flight=in_flight, latency=latency, tests=TEST_SECONDS).whole
        for in_flight in (1, 0)
    )
    yield Figure(
        f"{TASKS} tasks in turn; latency = validation = {latency:.2f} s",
        in_turn,
        "s",
        "overlapped",
        overlapped,
    )
