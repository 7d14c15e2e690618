"""Which programs of a batch are worth keeping.

A program with new coverage is minimised and run again in another fork; only what it covers both times counts.
A fork costs as much as several programs, so each step takes all of a batch's candidates at once.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from actors.executor.coverage import features_of
from actors.executor.forkserver import Run
from actors.executor.lab import HANG_FACTOR, Lab
from actors.executor.minimise import Minimiser
from actors.executor.session import COVERAGE, DEPENDENCIES
from messages.records import Keeper, Outcome, Program, Setup

MINIMISING_SHARE = 0.08  # of a worker's time
MAX_MISSES = 3  # a feature that a rerun misses this often is no longer a reason to rerun


class Candidate(NamedTuple):
    program: Program
    outcome: Outcome
    features: set[str]
    novel: set[str]
    limit: float


class Admission:
    def __init__(self, lab: Lab) -> None:
        self.known: set[str] = set()
        self._lab = lab
        self._misses: Counter[str] = Counter()
        self._minimising_credit = 0.0

    def earn(self, seconds: float) -> None:
        """Time spent on fuzzing buys time for minimising."""
        self._minimising_credit += seconds * MINIMISING_SHARE

    def keepers(
        self, setup: Setup, results: Mapping[int, tuple[Program, Outcome]], per_fork: int
    ) -> dict[int, Keeper]:
        candidates = self._candidates(setup, results)
        sources = self._minimised(setup, candidates)
        reruns = self._rerun(setup, candidates, sources, per_fork)
        originals = {
            index: each.program.source
            for index, each in candidates.items()
            if sources[index] != each.program.source and not each.novel <= _coverage(reruns[index])
        }
        sources |= originals
        reruns |= self._rerun(setup, candidates, originals, per_fork)
        keepers = {}
        for index, (program, on, features, novel, _) in candidates.items():
            again = reruns[index]
            stable = features & _coverage(again)
            self._misses.update(novel - stable)
            if novel & stable or (program.name and stable):
                seconds = again.seconds if setup.is_primed else on.seconds
                kept = program._replace(source=sources[index])
                keepers[index] = Keeper(kept, sorted(stable), seconds, again.dependencies)
        return keepers

    def _candidates(
        self, setup: Setup, results: Mapping[int, tuple[Program, Outcome]]
    ) -> dict[int, Candidate]:
        candidates = {}
        claimed: set[str] = set()
        for index, (program, on) in results.items():
            features = _coverage(on)
            novel = {new for new in features - self.known - claimed if self._misses[new] < MAX_MISSES}
            if novel or (program.name and features and on.traces):
                limit = max(setup.seconds, HANG_FACTOR * on.seconds)
                candidates[index] = Candidate(program, on, features, novel, limit)
                claimed |= novel
        return candidates

    def _minimised(self, setup: Setup, candidates: Mapping[int, Candidate]) -> dict[int, str]:
        sources = {index: each.program.source for index, each in candidates.items()}
        minimisers = {
            index: Minimiser(sources[index], with_trials=self._minimising_credit > 0)
            for index, each in candidates.items()
            if not each.program.name  # a seed is worth more than its own coverage
        }
        runs = [
            (trial, candidates[index].limit) for index, each in minimisers.items() for trial in each.trials
        ]
        began = time.monotonic()
        coverages = map(_coverage, self._run(setup, runs, len(runs), COVERAGE))
        self._minimising_credit -= time.monotonic() - began
        return sources | {
            index: each.smallest(candidates[index].novel, list(islice(coverages, len(each.trials))))
            for index, each in minimisers.items()
        }

    def _rerun(
        self, setup: Setup, candidates: Mapping[int, Candidate], sources: Mapping[int, str], per_fork: int
    ) -> dict[int, Outcome]:
        """With the full warm-up, as an exported entry will run, and in reverse, so after other programs."""
        order = list(reversed(list(sources)))
        runs = [(sources[index], candidates[index].limit) for index in order]
        outcomes = self._run(setup.unprimed(), runs, per_fork, COVERAGE | DEPENDENCIES)
        return dict(zip(order, outcomes, strict=True))

    def _run(self, setup: Setup, runs: Sequence[Run], per_fork: int, wanted: int) -> list[Outcome]:
        return [outcome for outcome, _ in self._lab.sessions(setup, runs, per_fork, wanted, jit=True)]


def _coverage(outcome: Outcome) -> set[str]:
    return features_of(outcome) if outcome.ending == "finished" else set()
