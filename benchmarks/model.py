"""What a model costs the fuzz loop, and what a real one yields (with its URL in BACKEDGE_LLM_URL)."""

import os
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.runs import fuzz

SECONDS, REAL_SECONDS, REPLY_SECONDS = 30, 45, 5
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


def real_yield(url: str) -> Iterator[Figure]:
    config = f'[budget]\nworkers = 1\nllm_calls = 3\n[llm]\nurl = "{url}"\nreply_tokens = 300\n'
    with tempfile.TemporaryDirectory() as name:
        totals = fuzz(Path(name, "real"), config, REAL_SECONDS)
    for count in ("calls", "failures", "tokens", "programs", "admitted", "uops"):
        yield Figure(f"real model: {count}", totals.get(f"model_{count}", 0), "")


def measure() -> Iterator[Figure]:
    yield from overhead()
    if url := os.environ.get("BACKEDGE_LLM_URL"):
        yield from real_yield(url)
