"""The fork servers, and the experiments on one program that `check`, `reduce` and triage ask for."""

import re
import shutil
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from actors.executor.controls import controlled, explains
from actors.executor.forkserver import ForkServer, Run
from actors.executor.leaks import STRAYS, with_strays
from actors.executor.oracle import comparable, same_bug, symptom_of
from actors.executor.plain import run_plain
from actors.executor.session import COVERAGE, OUTPUT
from messages.records import (
    CRASH,
    HANG,
    INVALID,
    LEAK,
    OK,
    SLOWDOWN,
    UNSTABLE,
    Outcome,
    Setup,
    Symptom,
    Trace,
    Verdict,
)
from syntax.scripts import standalone

HANG_FACTOR = 20  # a JIT-on run that takes this many times the JIT-off run's CPU time has hung
HANG_SECONDS = 3.0  # and at least this long, for a verdict
QUICK_HANG_SECONDS = 0.04  # while reducing, where each hang is waited out
SLOWDOWN_FACTOR = 2.0
SLOWDOWN_DEVIATIONS = 6
TIMING_RUNS = 5
MAX_SERVERS = 6
REPEATS, REPEATS_IF_FLAKY = 3, 10  # more JIT-off runs, before a difference counts
WATCHES_LIFETIMES = re.compile(r"weakref|__del__|get_objects")  # a leak can change such a script's output
CANNOT_RUN_HERE = ("ModuleNotFoundError", "ImportError", "PermissionError", "FileNotFoundError", "EOFError")


class Lab:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._forks = scratch / "forks"
        self._forks.mkdir(parents=True, exist_ok=True)
        self._servers: dict[object, ForkServer] = {}

    def clock(self) -> float:
        return time.monotonic()

    def server(self, setup: Setup, *, jit: bool) -> ForkServer:
        key = (setup.target.python, jit, *setup.environment.items())
        server = self._servers.pop(key, None) or ForkServer(setup, str(self._forks), jit=jit)
        self._servers[key] = server
        if len(self._servers) > MAX_SERVERS:
            self._servers.pop(next(iter(self._servers))).close()
        return server

    def sweep(self) -> None:
        """Remove what forked programs have written."""
        for path in self._forks.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()

    def run(self, setup: Setup, source: str, seconds: float, *, jit: bool, wanted: int = OUTPUT) -> Outcome:
        if not setup.forked:
            return run_plain(setup, standalone(source, setup.warmup), str(self._scratch), seconds, jit=jit)
        runs = [(each, seconds) for each in (*setup.history, source)]
        outcomes = self.server(setup, jit=jit).session(runs, setup, wanted)
        return outcomes[-1] if len(outcomes) == len(runs) else Outcome("rejected", "the session ended early")

    def sessions(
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
        server = self.server(setup, jit=jit)
        opening = [(source, setup.seconds * HANG_FACTOR) for source in prologue]
        start = 0
        while start < len(runs):
            session = [*opening, *runs[start : start + per_fork]]
            outcomes = server.session(session, setup, wanted)[len(opening) :]
            if not outcomes:
                opening = []  # it ends its session, so nothing can follow it
            yield from ((outcome, start) for outcome in outcomes)
            start += len(outcomes)

    def _run_off(self, setup: Setup, source: str) -> Outcome:
        return self.run(setup, source, setup.seconds, jit=False)

    def _run_on(self, setup: Setup, source: str, off: Outcome, least: float) -> Outcome:
        return self.run(setup, source, max(least, HANG_FACTOR * off.seconds), jit=True)

    def _leak(self, setup: Setup, source: str) -> tuple[Symptom | None, Outcome, Outcome]:
        off, on = (
            with_strays(self.run(setup, source + STRAYS, setup.seconds + 1, jit=jit)) for jit in (False, True)
        )
        symptom = symptom_of(off, on._replace(output=off.output))
        return (symptom if symptom and symptom.kind == LEAK else None), off, on

    def _is_explained(self, setup: Setup, source: str, off: Outcome, on: Outcome, repeats: int) -> bool:
        script = source if setup.forked else standalone(source, setup.warmup)
        patient = setup._replace(seconds=setup.seconds * 4 + 1)
        offs = [off, *(self._run_off(patient, script) for _ in range(repeats))]
        names = ["weak", "strong", *["dormant"] * bool(repeats)] if on.ending != "crashed" else []
        controls = [
            self.run(patient, controlled(script, name), patient.seconds, jit=name != "weak") for name in names
        ]
        return explains(on, offs, [control for control in controls if comparable(control)])

    def _slowdown(self, setup: Setup, source: str) -> tuple[Symptom | None, str]:
        on, off = [], []
        for _ in range(TIMING_RUNS):
            off.append(self._run_off(setup, source).seconds)
            on.append(self.run(setup, source, setup.seconds, jit=True).seconds)
            if min(on) < SLOWDOWN_FACTOR * min(off):
                return None, ""
        bar = max(
            SLOWDOWN_FACTOR * max(off), statistics.mean(off) + SLOWDOWN_DEVIATIONS * statistics.stdev(off)
        )
        times = f"{min(on):.3f} s of CPU with the JIT on, {max(off):.3f} s with it off"
        return (Symptom(SLOWDOWN, "slower with the JIT") if min(on) > bar else None), times

    def judge(self, setup: Setup, source: str, runs: int) -> Verdict:
        off = self._run_off(setup, source)
        if not comparable(off):
            troubles = {
                "timed-out": f"it takes over {setup.seconds:g} s of CPU, or waits for too long",
                "crashed": f"it crashes ({off.detail})",
            }
            why = f"with the JIT off, {troubles[off.ending]}" if off.ending in troubles else off.detail
            return Verdict(INVALID, why, expected=off)
        seen: list[tuple[Symptom, Outcome]] = []
        made = 0
        while made < runs and not (seen and seen[-1][0].kind == HANG):
            made += 1
            if symptom := symptom_of(off, on := self._run_on(setup, source, off, HANG_SECONDS)):
                seen.append((symptom, on))
        if not seen or (seen[0][0].detail == "wrong value" and WATCHES_LIFETIMES.search(source)):
            leak, without, leaking = self._leak(setup, source)
            if leak:
                reason = f"still alive: {leaking.survivors}; with the JIT off: {without.survivors or 'none'}"
                return Verdict(LEAK, reason, leak, without, leaking, 1, 1)
        if not seen and off.detail.startswith(CANNOT_RUN_HERE):
            reason = f"confined, with no input, it stops early: {off.detail}"
            return Verdict(INVALID, reason, None, off, on)
        if not seen:
            slow, times = self._slowdown(setup, source) if setup.timing else (None, "")
            if slow:
                return Verdict(SLOWDOWN, times, slow, off, on, TIMING_RUNS, TIMING_RUNS)
            return Verdict(OK, "the same with the JIT on and off", None, off, on, 0, made)
        symptom, on = min(seen, key=lambda each: each[0].kind != CRASH)
        if self._is_explained(setup, source, off, on, REPEATS if len(seen) == made else REPEATS_IF_FLAKY):
            reason = "it varies with the JIT off too, by chance or with an implementation detail"
            return Verdict(UNSTABLE, reason, None, off, on, len(seen), made)
        return Verdict(symptom.kind, symptom.detail, symptom, off, on, len(seen), made)

    def first_showing(self, setup: Setup, symptom: Symptom, sources: Sequence[str]) -> int | None:
        return next(
            (index for index, source in enumerate(sources) if self._shows(setup, symptom, source)), None
        )

    def _shows(self, setup: Setup, symptom: Symptom, source: str) -> bool:
        if symptom.kind == LEAK:
            return self._leak(setup, source)[0] is not None
        if symptom.kind == SLOWDOWN:
            return self._slowdown(setup, source)[0] is not None
        if symptom.kind == CRASH:  # most candidates do not crash, and then need no JIT-off run
            on = self.run(setup, source, setup.seconds, jit=True)
            if not same_bug(symptom, symptom_of(Outcome("finished"), on)):
                return False
            return same_bug(symptom, symptom_of(self._run_off(setup, source), on))
        off = self._run_off(setup, source)
        if not comparable(off):
            return False
        on = self._run_on(setup, source, off, QUICK_HANG_SECONDS)
        if not same_bug(symptom, symptom_of(off, on)):
            return False
        return not setup.forked or not self._is_explained(setup, source, off, on, repeats=0)

    def traces(self, setup: Setup, source: str) -> Sequence[Trace]:
        outcome = self.run(setup._replace(forked=True), source, setup.seconds, jit=True, wanted=COVERAGE)
        return [uops.split() for _, uops in outcome.traces]
