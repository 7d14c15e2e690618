"""The budget that `tune` writes against the default, in new runs that `tune` has not seen."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.runs import TARGET, backedge, fuzz

TUNING_SECONDS, RUN_SECONDS = 60, 12


def tuned_budget() -> Mapping[str, int]:
    with tempfile.TemporaryDirectory() as name:
        tuned = backedge(Path(name), "tune", f"--target={TARGET}", f"--duration={TUNING_SECONDS}")
    return dict(tuned["budget"])


def compared(budget: Mapping[str, int]) -> Figure:
    default = "[budget]\ntriage = 0\n"  # a reduction would take a random part of so short a run
    configs = {"default": default, "tuned": default + "".join(f"{k} = {v}\n" for k, v in budget.items())}
    rates = dict.fromkeys(configs, 0.0)
    with tempfile.TemporaryDirectory() as name:
        for which, seed in (("default", 1), ("tuned", 1), ("tuned", 2), ("default", 2)):
            totals = fuzz(Path(name, f"{which}-{seed}"), configs[which], RUN_SECONDS, seed)
            rates[which] += totals["programs"] / totals["seconds"] / 2
    return Figure("fuzzing, with the tuned budget", rates["tuned"], "programs/s", "default", rates["default"])


def measure() -> Iterator[Figure]:
    budget = tuned_budget()
    yield from (Figure(f"tuned {key}", value, "") for key, value in budget.items())
    yield compared(budget)  # if the default won, this shows the noise
