"""The fuzzer's inner loop: a batch of programs through the twin fork servers.

The JIT-off twin goes first. It compiles each program once for both, and a program that is too slow costs
only one time-out. Whatever then differs with the JIT on is a suspect, for triage to confirm. A program
with new coverage is minimised and run again alone; only what it covers both times counts.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from actors.executor.coverage import features_of
from actors.executor.forkserver import Run
from actors.executor.lab import HANG_FACTOR, Lab
from actors.executor.minimise import minimised
from actors.executor.oracle import comparable, symptom_of
from actors.executor.session import COMPILE, COVERAGE, DEPENDENCIES
from messages.records import SLOWDOWN, Batch, BatchResult, Keeper, Outcome, Program, Setup, Suspect, Symptom

DIFFERS = "it differs with the JIT on, by a bug or by chance, so it goes to triage"
PARENT_FACTOR = 3  # a child may take this many times as long as its parent
MINIMISING_SHARE = 0.08  # of a worker's time
MAX_MISSES = 3  # a feature that a lone rerun misses this often is no longer a reason to rerun
SLOW_FACTOR, SLOW_SECONDS = 6, 0.004  # compiling traces takes about a millisecond


class Runner:
    def __init__(self, lab: Lab) -> None:
        self.known: set[str] = set()
        self._lab = lab
        self._misses: Counter[str] = Counter()
        self._minimising_credit = 0.0

    def run(self, setup: Setup, batch: Batch) -> BatchResult:
        began = time.monotonic()
        programs = batch.programs
        limits = [setup.scaled(max(setup.seconds, PARENT_FACTOR * each.seconds)) for each in programs]
        runs: list[Run] = [(program.source, limit) for program, limit in zip(programs, limits, strict=True)]
        offs = [outcome for outcome, _ in self._sessions(setup, runs, batch.per_fork, COMPILE, jit=False)]
        counts = Counter(f"off_{off.ending}" for off in offs if not comparable(off))
        seconds = [off.seconds for off in offs]
        order = [
            index for index, off in enumerate(offs) if comparable(off) for _ in range(programs[index].runs)
        ]
        runs = [(offs[index].code, max(limits[index], HANG_FACTOR * offs[index].seconds)) for index in order]
        suspects: dict[int, Suspect] = {}
        ons: dict[int, Outcome] = {}
        sessions = self._sessions(setup, runs, batch.per_fork, COVERAGE, jit=True, prologue=batch.prologue)
        for position, (on, start) in enumerate(sessions):
            index = order[position]
            seconds[index] += on.seconds
            ons.setdefault(index, on)
            if symptom := symptom_of(offs[index], on) or _slowness(setup, offs[index], on):
                history = [*batch.prologue, *(programs[earlier].source for earlier in order[start:position])]
                suspects.setdefault(
                    index, Suspect(programs[index], symptom, setup.environment, history, setup.is_primed)
                )
        counts["programs"] = len(ons)
        counts["reached_jit"] = sum(bool(on.traces) or index in suspects for index, on in ons.items())
        counts["valid"] = sum(offs[index].ending == "finished" for index in ons)
        self._minimising_credit += (time.monotonic() - began) * MINIMISING_SHARE
        keepers = self._keepers(setup, {i: (programs[i], on) for i, on in ons.items() if i not in suspects})
        unusable = {
            index: DIFFERS if index in suspects else _why_unusable(offs[index], ons.get(index))
            for index, program in enumerate(programs)
            if program.name and index not in keepers
        }
        timeouts = [
            program.source for program, off in zip(programs, offs, strict=True) if off.ending == "timed-out"
        ]
        self._lab.sweep()
        return BatchResult(dict(counts), seconds, keepers, suspects, unusable, timeouts[:1])

    def _sessions(
        self,
        setup: Setup,
        runs: Sequence[Run],
        per_fork: int,
        wanted: int,
        *,
        jit: bool,
        prologue: Sequence[str] = (),
    ) -> Iterator[tuple[Outcome, int]]:
        """Each run's outcome, and the position of the first run in its session."""
        server = self._lab.server(setup, jit=jit)
        opening = [(source, setup.seconds * HANG_FACTOR) for source in prologue]
        start = 0
        while start < len(runs):
            session = [*opening, *runs[start : start + per_fork]]
            outcomes = server.session(session, setup, wanted)[len(opening) :]
            if not outcomes:
                opening = []  # it ends its session, so nothing can follow it
            yield from ((outcome, start) for outcome in outcomes)
            start += len(outcomes)

    def _keepers(self, setup: Setup, candidates: dict[int, tuple[Program, Outcome]]) -> dict[int, Keeper]:
        keepers = {}
        claimed: set[str] = set()
        in_full = setup.unprimed()  # as an exported entry will run
        for index, (program, on) in candidates.items():
            features = features_of(on)
            novel = {new for new in features - self.known - claimed if self._misses[new] < MAX_MISSES}
            if on.ending != "finished" or not (novel or (program.name and on.traces)):
                continue
            limit = max(setup.seconds, HANG_FACTOR * on.seconds)
            for source in dict.fromkeys([self._minimised(setup, program, on, novel, limit), program.source]):
                again = self._lab.run(in_full, source, limit, jit=True, wanted=COVERAGE | DEPENDENCIES)
                stable = features & features_of(again)
                if novel <= stable and again.ending == on.ending:
                    break
            self._misses.update(novel - stable)
            if (novel & stable or (program.name and stable)) and again.ending == "finished":
                claimed |= stable
                kept = program._replace(source=source)
                keepers[index] = Keeper(
                    kept, sorted(stable), again.seconds if setup.is_primed else on.seconds, again.dependencies
                )
        return keepers

    def _minimised(self, setup: Setup, program: Program, on: Outcome, novel: set[str], limit: float) -> str:
        def still_cover(sources: Sequence[str]) -> list[bool]:
            began = time.monotonic()
            runs = [(source, limit) for source in sources]
            outcomes = [outcome for outcome, _ in self._sessions(setup, runs, len(runs), COVERAGE, jit=True)]
            self._minimising_credit -= time.monotonic() - began
            return [each.ending == on.ending and novel <= features_of(each) for each in outcomes]

        if program.name:
            return program.source  # a seed is worth more than its own coverage
        return minimised(program.source, still_cover if self._minimising_credit > 0 else None)


def _slowness(setup: Setup, off: Outcome, on: Outcome) -> Symptom | None:
    slow = setup.timing and on.seconds > SLOW_FACTOR * off.seconds + SLOW_SECONDS
    return Symptom(SLOWDOWN, "slower with the JIT") if slow else None


def _why_unusable(off: Outcome, on: Outcome | None) -> str:
    if off.ending == "timed-out":
        return f"it does not end within {off.seconds:g} s"
    if off.ending != "finished":
        return f"it {'does not compile' if off.ending == 'rejected' else 'fails'}: {off.detail}"
    return "its coverage differs from run to run" if on and on.traces else "it never reaches the JIT"
