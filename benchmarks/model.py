"""What a model costs the fuzz loop, and what a real one yields (with its URL in BACKEDGE_LLM_URL)."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from statistics import mean

import anyio

from actors.llm.actor import LLMActor
from actors.llm.scout import Scout
from benchmarks.figures import Figure
from benchmarks.runs import TARGET, fuzz
from commands.jobs.fuzz import prepare
from commands.jobs.fuzz_tree import fuzzer
from commands.runtime import Runtime, run_job
from messages.config import Budget, Config
from messages.fuzz import Totals
from messages.fuzz_settings import DEFAULT_WORKDIR, FuzzJob
from messages.llm_settings import LLMSettings
from supervisor.tree import actor, supervise

SECONDS, REPLY_SECONDS = 30, 5
SEEDS = (1, 2, 3, 4)
CORPUS_SECONDS, REAL_SECONDS = 20, 120
REAL_CALLS = 4  # at once
# Triage and feedback make two runs differ by more than the model does. Without them a seed fixes the work.
STEADY = "[budget]\ntriage = 0\n[fuzz]\nfeedback = false\n"

# By name, because the tests are not type-checked.
scripted, replies = import_module("tests.scripted_model"), import_module("tests.model_replies")


def overhead() -> Iterator[Figure]:
    reply = scripted.Reply(replies.fenced(replies.AUGMENTED_SLICE), delay=REPLY_SECONDS)
    with tempfile.TemporaryDirectory() as name, scripted.ScriptedModel(reply) as model:
        runs: dict[str, list[Mapping[str, float]]] = {f'{STEADY}[llm]\nurl = "{model.url}"\n': [], STEADY: []}
        for seed in SEEDS:
            for turn, config in enumerate(sorted(runs, reverse=seed % 2 == 0)):  # they take turns to go first
                runs[config].append(fuzz(Path(name, f"{seed}-{turn}"), config, SECONDS, seed))
    helped, alone = ([each["programs"] / each["seconds"] for each in totals] for totals in runs.values())
    title = f"a model that takes {REPLY_SECONDS} s"
    for seed, rate, baseline in zip(SEEDS, helped, alone, strict=True):
        yield Figure(f"{title}, seed {seed}", rate, "programs/s", "no model", baseline)
    yield Figure(title, mean(helped), "programs/s", "no model", mean(alone))
    calls = sum(each.get("model_calls", 0) for totals in runs.values() for each in totals)
    yield Figure("scripted model: calls", calls, "")


def real_yield(url: str, workdir: Path) -> Iterator[Figure]:
    """On a corpus that is already there, with the loop off: a local model needs the cores.

    The calls follow each other without a run's back-off, which would leave a weak model only a few.
    """

    async def keep_asking(scout: Scout) -> None:
        while True:
            await scout.attempt([])

    async def ask(runtime: Runtime) -> Mapping[str, float]:
        job, calls, ledger = FuzzJob(target=TARGET, workdir=str(workdir)), runtime.llm_calls, runtime.ledger
        async with (
            fuzzer(job, await prepare(job, runtime), runtime, fuzzing=False) as tree,
            supervise([actor(tree.llm, lambda: LLMActor(config.llm, calls, ledger))]),
        ):
            scout = Scout(config.llm, TARGET, calls, ledger, tree.llm, tree.corpus, tree.stats)
            with anyio.move_on_after(REAL_SECONDS):
                async with anyio.create_task_group() as lanes:
                    for _ in range(calls.total):
                        lanes.start_soon(keep_asking, scout)
            totals = await tree.stats.ask(Totals())
        return {**totals, "model_tokens": ledger.used}  # now that no call holds a reservation

    config = Config(budget=Budget(llm_calls=REAL_CALLS), llm=LLMSettings(url=url, reply_tokens=300))
    totals = run_job(ask, config, log=workdir / "log.jsonl")
    for count in ("calls", "failures", "tokens", "programs", "admitted", "uops"):
        yield Figure(f"real model: {count}", totals.get(f"model_{count}", 0), "")


def measure() -> Iterator[Figure]:
    yield from overhead()
    if url := os.environ.get("BACKEDGE_LLM_URL"):
        with tempfile.TemporaryDirectory() as name:
            fuzz(Path(name, "real"), "[budget]\ntriage = 0\n", CORPUS_SECONDS)
            yield from real_yield(url, Path(name, "real", DEFAULT_WORKDIR))
