"""Finding the fastest budget, by changing it under one real run in a temporary work directory.

One key at a time takes its best value. A trial is noisy and a run slows as its corpus grows, so the winner
then meets the default in the order A B B A, and stands only if it wins both pairs clearly.
"""

import dataclasses
import os
import tempfile
from collections.abc import Awaitable, Callable
from statistics import fmean, linear_regression

import anyio
from msgspec import Struct
from msgspec.structs import replace

from commands.jobs.fuzz import prepare
from commands.jobs.fuzz_tree import Fuzzer, fuzzer
from commands.output import say
from commands.runtime import Runtime
from messages.config import Budget
from messages.fuzz import Totals
from messages.fuzz_settings import FuzzJob
from messages.llm_settings import LLMSettings
from supervisor.capacity import usable_workers

KEYS = ("workers", "batch_size", "programs_per_fork")
MARGIN = 1.03  # a smaller lead is noise
FINAL_TRIALS = 4
SAMPLE_SECONDS = 0.05

Choice = dict[str, int]  # a value for each of KEYS that is tuned


class Trial(Struct, frozen=True):
    budget: Choice
    per_second: float


class Tuned(Struct, frozen=True):
    budget: Choice
    per_second: float
    default_per_second: float
    trials: list[Trial]


def candidates(current: Budget, most_workers: int | None) -> dict[str, list[int]]:
    """The values to try for each key, the default first."""
    usable, default = usable_workers(), Budget()
    workers = min(usable, most_workers or usable)
    step = max(workers // 4, 1)
    # A spare worker fills the gaps that the others leave, unless memory or a quota is the limit.
    ceiling = most_workers or (usable + step if usable == len(os.sched_getaffinity(0)) else usable)
    values = {"workers": [workers, max(workers - step, 1), min(workers + step, ceiling)]}
    for key in KEYS[1:]:
        usual = getattr(default, key)
        values[key] = [usual, usual // 2, usual * 2, getattr(current, key)]
    return {key: list(dict.fromkeys(each)) for key, each in values.items()}


async def search(values: dict[str, list[int]], measure: Callable[[Choice], Awaitable[float]]) -> Tuned:
    trials: list[Trial] = []

    async def trial(choice: Choice) -> float:
        trials.append(Trial(choice, round(await measure(choice), 1)))
        return trials[-1].per_second

    best = default = {key: each[0] for key, each in values.items()}
    for key, each in values.items():
        rates = {value: await trial(best | {key: value}) for value in each}
        rates[default[key]] *= MARGIN
        best = best | {key: max(rates, key=rates.__getitem__)}
    if best == default:
        rate = fmean(each.per_second for each in trials if each.budget == default)
        return Tuned(default, rate, rate, trials)
    old, new, new_again, old_again = [await trial(choice) for choice in (default, best, best, default)]
    old_rate = (old + old_again) / 2
    if new > MARGIN * old and new_again > MARGIN * old_again:
        return Tuned(best, (new + new_again) / 2, old_rate, trials)
    return Tuned(default, old_rate, old_rate, trials)


async def run(job: FuzzJob, seconds: float, most_workers: int | None, runtime: Runtime) -> Tuned:
    setup = await prepare(job, runtime)
    values = candidates(runtime.budget.settings, most_workers)
    cores = values["workers"][0]
    if job.cluster:
        del values["workers"]  # this machine's best would cap every worker of the cluster
    each = seconds / (1 + sum(map(len, values.values())) + FINAL_TRIALS)
    # Triage and the model come in bursts, which would drown the differences.
    plain = Budget(triage=0, workers=cores)
    runtime.apply(plain)
    alone = dataclasses.replace(runtime, config=replace(runtime.config, llm=LLMSettings()))
    say(f"Tuning on CPython {setup.target.label} for about {seconds:.0f} s. Keep the machine otherwise idle.")
    with tempfile.TemporaryDirectory(prefix="backedge-tune-") as workdir:
        async with fuzzer(replace(job, workdir=workdir, repository="", cluster=""), setup, alone) as tree:

            async def measure(choice: Choice) -> float:
                in_flight = runtime.workers.total + 1
                runtime.apply(replace(plain, **choice))
                rate = await _rate(tree, in_flight, each)
                say(f"{described(choice)}: {rate:,.0f} programs/s")
                return rate

            await anyio.sleep(each)  # a new corpus grows fastest at first
            return await search(values, measure)


async def _rate(tree: Fuzzer, in_flight: int, seconds: float) -> float:
    """Programs are counted by the batch, so the slope of a fitted line is truer than a difference."""
    began, settled = anyio.current_time(), tree.executor.handled + in_flight
    while tree.executor.handled < settled:  # noqa: ASYNC110 - the last budget's batches end unannounced
        await anyio.sleep(SAMPLE_SECONDS)
    deadline = max(began + seconds, anyio.current_time() + seconds / 2)
    samples: dict[float, float] = {}  # when each total was first seen
    while anyio.current_time() < deadline or len(samples) < 3:
        samples.setdefault((await tree.stats.ask(Totals()))["programs"], anyio.current_time())
        await anyio.sleep(SAMPLE_SECONDS)
    return linear_regression(list(samples.values()), list(samples)).slope


def described(choice: Choice) -> str:
    return ", ".join(f"{key} = {value}" for key, value in choice.items())
