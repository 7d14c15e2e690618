"""The fuzzer's inner loop: a batch of programs through the twin fork servers.

The JIT-off twin goes first. It compiles each program once for both, and a program that is too slow costs
only one time-out. Whatever then differs with the JIT on is a suspect, for triage to confirm. The others
go on to admission.
"""

import time
from collections import Counter

from actors.executor.admission import Admission
from actors.executor.forkserver import Run
from actors.executor.lab import HANG_FACTOR, Lab
from actors.executor.oracle import comparable, symptom_of
from actors.executor.session import COMPILE, COVERAGE
from messages.records import SLOWDOWN, Batch, BatchResult, Outcome, Setup, Suspect, Symptom

DIFFERS = "it differs with the JIT on, by a bug or by chance, so it goes to triage"
PARENT_FACTOR = 3  # a child may take this many times as long as its parent
SLOW_FACTOR, SLOW_SECONDS = 6, 0.004  # compiling traces takes about a millisecond


class Runner:
    def __init__(self, lab: Lab) -> None:
        self.admission = Admission(lab)
        self.known = self.admission.known
        self._lab = lab

    def run(self, setup: Setup, batch: Batch) -> BatchResult:
        began = time.monotonic()
        programs = batch.programs
        limits = [setup.scaled(max(setup.seconds, PARENT_FACTOR * each.seconds)) for each in programs]
        runs: list[Run] = [(program.source, limit) for program, limit in zip(programs, limits, strict=True)]
        offs = [outcome for outcome, _ in self._lab.sessions(setup, runs, batch.per_fork, COMPILE, jit=False)]
        counts = Counter(f"off_{off.ending}" for off in offs if not comparable(off))
        seconds = [off.seconds for off in offs]
        order = [
            index for index, off in enumerate(offs) if comparable(off) for _ in range(programs[index].runs)
        ]
        runs = [(offs[index].code, max(limits[index], HANG_FACTOR * offs[index].seconds)) for index in order]
        suspects: dict[int, Suspect] = {}
        ons: dict[int, Outcome] = {}
        sessions = self._lab.sessions(
            setup, runs, batch.per_fork, COVERAGE, jit=True, prologue=batch.prologue
        )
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
        self.admission.earn(time.monotonic() - began)
        sound = {index: (programs[index], on) for index, on in ons.items() if index not in suspects}
        keepers = self.admission.keepers(setup, sound, batch.per_fork)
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


def _slowness(setup: Setup, off: Outcome, on: Outcome) -> Symptom | None:
    slow = setup.timing and on.seconds > SLOW_FACTOR * off.seconds + SLOW_SECONDS
    return Symptom(SLOWDOWN, "slower with the JIT") if slow else None


def _why_unusable(off: Outcome, on: Outcome | None) -> str:
    if off.ending == "timed-out":
        return f"it does not end within {off.seconds:g} s"
    if off.ending != "finished":
        return f"it {'does not compile' if off.ending == 'rejected' else 'fails'}: {off.detail}"
    return "its coverage differs from run to run" if on and on.traces else "it never reaches the JIT"
