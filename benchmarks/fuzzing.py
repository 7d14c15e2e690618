"""Programs per second, beside a bare fork loop over the same run's corpus, and beside lafleur; what
unruly seeds cost, and how soon Ctrl-C ends a run.

BACKEDGE_DEBUG_BUILD names a debug build to measure too; BACKEDGE_LAFLEUR names lafleur, which runs on it.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from actors.executor.targets import resolve
from actors.stats.store import StatsStore
from benchmarks.campaigns import campaign
from benchmarks.figures import Figure
from benchmarks.runs import RUN, TARGET, backedge
from messages.fuzz_settings import DEFAULT_WORKDIR

SECONDS = int(os.environ.get("BACKEDGE_SECONDS", "60"))
LAFLEUR_SEED = """\
print('[f1]', file=sys.stderr)
def uop_harness_f1():
    whole, real = 3, 0.5
    for step in range(12):
        whole -= step
        real += 1.25
for _ in range(300):
    uop_harness_f1()
"""
HOT = "def main():\n    for i in range(9000):\n        total = i {} 3\n    print(total)\nmain()\n"
# Each opens two seeds: once, which the fuzzer may then breed from, and in an endless loop.
MISCHIEF = (
    "with contextlib.suppress(OSError): [os.fork() for _ in range(3)]",
    "hoard.append(b'x' * (256 << 20))",
    "print('x' * (4 << 20))",
    "os.closerange(0, 1024); sys.stdout = None",
    "for each in (signal.SIGPROF, signal.SIGTERM, signal.SIGINT): signal.signal(each, signal.SIG_IGN)",
    "sys.stdin.read()",
)
OPERATORS = ("+", "-", "*", "/", "%", "<", "&", "|", "^", ">>", "==", "//")
INTERRUPTIONS = 5
INTERRUPTIBLE = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it


def on_target(target: str, name: str) -> Iterator[Figure]:
    with campaign(target, SECONDS, "--workers=2", "--seed=1") as run:
        yield Figure(
            f"{name}: programs per worker",
            run.rate / 2,
            "/s",
            "the fork floor",
            run.replay("speed")["per_second"],
        )
        for count in ("reached_jit", "valid"):
            yield Figure(f"{name}: {count}", 100 * run.totals[count] / run.totals["programs"], "%")
        if target == TARGET:
            coordinator = backedge(run.folder, "status")["actors"]["coordinator"]["busy"]
            yield Figure(f"{name}: the coordinator's share of two cores", 100 * coordinator / 2, "%")
    if target == TARGET:
        with campaign(target, SECONDS, "--workers=1", "--seed=1") as alone:
            yield Figure(f"{name}: two workers", run.rate, "/s", "one", alone.rate)


def rates_with_seeds(openings: Sequence[str]) -> dict[str, float]:
    """The first half includes trying each seed, which for an endless one takes its whole limit."""
    with tempfile.TemporaryDirectory() as seeds:
        for number, (opening, operator) in enumerate(zip(openings, OPERATORS, strict=True)):
            script = f"import contextlib, os, signal, sys\nhoard = []\n{opening}\n{HOT.format(operator)}"
            Path(seeds, f"{number}.py").write_text(script)
        options = ("--workers=2", "--seed=1", f"--seeds={seeds}")
        with campaign(TARGET, SECONDS, *options, config="budget.triage = 0") as run:
            with closing(StatsStore(run.folder / DEFAULT_WORKDIR)) as store:
                first, *_, last = store.series(store.runs()[-1].id, since=SECONDS / 2)
            later = (last["programs"] - first["programs"]) / (last["seconds"] - first["seconds"])
            return {"the whole run": run.rate, "its second half": later}


def unruly_seeds() -> Iterator[Figure]:
    endless = [f"while True:\n    {each}" for each in MISCHIEF]
    unruly, tame = rates_with_seeds([*MISCHIEF, *endless]), rates_with_seeds([""] * len(OPERATORS))
    for span, rate in unruly.items():
        yield Figure(f"{len(OPERATORS)} unruly seeds: {span}", rate, "programs/s", "tame ones", tame[span])


def seconds_to_stop(folder: str, after: float) -> float:
    command = [sys.executable, str(RUN), "fuzz", "--target=3.14.0"]  # its bugs keep triage at work
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=INTERRUPTIBLE
    ) as process:
        assert process.stderr
        next(line for line in process.stderr if line.startswith(b"Fuzzing"))
        time.sleep(after)
        began = time.monotonic()
        process.send_signal(signal.SIGINT)
        process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - began


def ctrl_c() -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        slowest = max(seconds_to_stop(folder, after=2 * turn) for turn in range(INTERRUPTIONS))
    return Figure(f"from Ctrl-C to the exit, the slowest of {INTERRUPTIONS}", slowest, "s", "the limit", 3.0)


def lafleur_rate(lafleur: str, build: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        (seed := Path(name, "corpus", "jit_interesting_tests", "1.py")).parent.mkdir(parents=True)
        seed.write_text(LAFLEUR_SEED)
        began = time.monotonic()
        command = [lafleur, "--target-python", resolve(build).python]
        with subprocess.Popen(
            command, cwd=name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=INTERRUPTIBLE
        ) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS)
            seconds = time.monotonic() - began
            process.send_signal(signal.SIGINT)
        return float(json.loads(Path(name, "fuzz_run_stats.json").read_text())["total_mutations"] / seconds)


def on_debug_build(build: str) -> Iterator[Figure]:
    figures = list(on_target(build, "debug build"))
    yield from figures
    if lafleur := os.environ.get("BACKEDGE_LAFLEUR"):
        yield figures[0]._replace(baseline_name="lafleur", baseline=lafleur_rate(lafleur, build))


def measure() -> Iterator[Figure]:
    for target in (TARGET, "3.14.8"):
        yield from on_target(target, target)
    yield from unruly_seeds()
    yield ctrl_c()
    if build := os.environ.get("BACKEDGE_DEBUG_BUILD"):
        yield from on_debug_build(build)
