"""Programs per second, beside a bare fork loop over the same run's corpus, and beside lafleur.

BACKEDGE_DEBUG_BUILD names a debug build to measure too; BACKEDGE_LAFLEUR names lafleur, which runs on it.
"""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from actors.executor.targets import resolve
from benchmarks.campaigns import campaign
from benchmarks.figures import Figure
from benchmarks.runs import TARGET, backedge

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


def lafleur_rate(lafleur: str, build: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        (seed := Path(name, "corpus", "jit_interesting_tests", "1.py")).parent.mkdir(parents=True)
        seed.write_text(LAFLEUR_SEED)
        interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
        began = time.monotonic()
        command = [lafleur, "--target-python", resolve(build).python]
        with subprocess.Popen(
            command, cwd=name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=interruptible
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
    if build := os.environ.get("BACKEDGE_DEBUG_BUILD"):
        yield from on_debug_build(build)
