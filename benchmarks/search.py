"""Coverage after five minutes, with feedback and without, and what each strategy yields."""

import re
from collections.abc import Iterator
from contextlib import closing
from random import Random
from statistics import median
from time import process_time
from timeit import timeit
from typing import NamedTuple

from actors.corpus.store import CorpusStore
from actors.mutator.bandit import Arm, Bandit
from actors.mutator.grammar import grammar_for
from actors.mutator.strategies import GENERATE, STRATEGIES, Planner, build
from benchmarks.campaigns import campaign
from benchmarks.figures import Figure
from benchmarks.runs import TARGET
from messages.fuzz_settings import DEFAULT_WORKDIR
from messages.records import Parent

SECONDS = 300
SMALL_LINES, LARGE_LINES, CHILDREN = 100, 4000, 300


class Reach(NamedTuple):
    counts: dict[str, int]
    arms: dict[str, Arm]


def reach(*options: str) -> Reach:
    with campaign(TARGET, SECONDS, *options) as run:
        workdir = run.folder / DEFAULT_WORKDIR
        with closing(CorpusStore(workdir)) as store, closing(Bandit(workdir, TARGET)) as bandit:
            unnumbered = {re.sub(r"_\d\b", "", feature) for feature in store.features if " " in feature}
            counts = run.replay("coverage") | {name: run.totals[name] for name in ("programs", "findings")}
            return Reach(counts | {"pairs without slot numbers": len(unnumbered)}, bandit.arms)


def yields(runs: list[Reach]) -> Iterator[Figure]:
    rewards, seconds = (
        {name: sum(getattr(run.arms[f"strategy:{name}"], field) for run in runs) for name in STRATEGIES}
        for field in ("reward", "seconds")
    )
    for name in STRATEGIES:
        rate, baseline = (rewards[each] / seconds[each] for each in (name, GENERATE))
        yield Figure(f"{name}: reward for each CPU second", rate, "/s", GENERATE, baseline)


def slicing_cost(lines: int) -> float:
    """Milliseconds for each child of a parent that is already parsed."""
    body = "".join(f"        seen.append(i + {number})\n" for number in range(lines))
    parent = Parent(1, f"seen = []\ndef main():\n    for i in range(WARMUP):\n{body}main()\n")
    grammar = grammar_for((3, 11))
    planner = Planner(grammar, {}, Random(1))

    def breed_one() -> None:
        build(grammar, planner.recipe("slicing"), parent, None)

    timeit(breed_one, number=CHILDREN)
    return 1000 * timeit(breed_one, timer=process_time, number=CHILDREN) / CHILDREN


def measure() -> Iterator[Figure]:
    large, small = slicing_cost(LARGE_LINES), slicing_cost(SMALL_LINES)
    yield Figure(f"slicing: a child of {LARGE_LINES:,} lines", large, "ms", f"one of {SMALL_LINES}", small)
    guided, blind = [reach(f"--seed={seed}") for seed in (1, 2, 3)], reach("--seed=1", "--no-feedback")
    for what in ("uops", "pairs", "pairs without slot numbers", "programs", "findings"):
        middle = median(run.counts[what] for run in guided)
        yield Figure(f"{what}, the median of three seeds", middle, "", "no feedback", blind.counts[what])
    yield from yields(guided)
