"""What a model costs the fuzz loop, and what a real one yields (with its URL in BACKEDGE_LLM_URL)."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

import anyio

from benchmarks.figures import Figure
from benchmarks.runs import TARGET, fuzz
from commands.jobs.fuzz import prepare
from commands.jobs.fuzz_model import model_children
from commands.jobs.fuzz_tree import fuzzer
from commands.runtime import Runtime, run_job
from messages.config import Budget, Config
from messages.fuzz import Totals
from messages.fuzz_settings import DEFAULT_WORKDIR, FuzzJob
from messages.llm_settings import LLMSettings
from supervisor.tree import supervise

SECONDS, REPLY_SECONDS = 30, 5
CORPUS_SECONDS, REAL_SECONDS = 45, 60
# Triage and feedback make two runs differ by more than the model does. Without them a seed fixes the work.
STEADY = "[budget]\ntriage = 0\n[fuzz]\nfeedback = false\n"

# By name, because the tests are not type-checked.
scripted, replies = import_module("tests.scripted_model"), import_module("tests.model_replies")


def overhead(seed: int = 1) -> Iterator[Figure]:
    reply = scripted.Reply(replies.fenced(replies.AUGMENTED_SLICE), delay=REPLY_SECONDS)
    with tempfile.TemporaryDirectory() as name, scripted.ScriptedModel(reply) as model:
        helped = fuzz(Path(name, "helped"), f'{STEADY}[llm]\nurl = "{model.url}"\n', SECONDS, seed)
        alone = fuzz(Path(name, "alone"), STEADY, SECONDS, seed)
    rate, baseline = (totals["programs"] / totals["seconds"] for totals in (helped, alone))
    yield Figure(
        f"fuzzing, with a model that takes {REPLY_SECONDS} s", rate, "programs/s", "no model", baseline
    )
    for count in ("calls", "admitted", "uops"):
        yield Figure(f"scripted model: {count}", helped.get(f"model_{count}", 0), "")


def real_yield(url: str, workdir: Path) -> Iterator[Figure]:
    """On a corpus that is already there, with the loop off: a local model needs the cores."""

    async def ask(runtime: Runtime) -> Mapping[str, float]:
        job = FuzzJob(target=TARGET, workdir=str(workdir))
        async with (
            fuzzer(job, await prepare(job, runtime), runtime, fuzzing=False) as tree,
            supervise(model_children(tree, runtime)),
        ):
            await anyio.sleep(REAL_SECONDS)
            return await tree.stats.ask(Totals())

    config = Config(budget=Budget(llm_calls=1), llm=LLMSettings(url=url, reply_tokens=300))
    totals = run_job(ask, config, log=workdir / "log.jsonl")
    for count in ("calls", "failures", "tokens", "programs", "admitted", "uops"):
        yield Figure(f"real model: {count}", totals.get(f"model_{count}", 0), "")


def measure() -> Iterator[Figure]:
    yield from overhead()
    if url := os.environ.get("BACKEDGE_LLM_URL"):
        with tempfile.TemporaryDirectory() as name:
            fuzz(Path(name, "real"), "[budget]\nworkers = 1\n", CORPUS_SECONDS)
            yield from real_yield(url, Path(name, "real", DEFAULT_WORKDIR))
