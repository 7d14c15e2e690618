"""Start-up, and the commands that read a work directory, on a small one and on one of 100,000 entries."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from timeit import repeat

from benchmarks.figures import Figure
from benchmarks.monitoring import ENTRIES, pad
from benchmarks.runs import RUN, TARGET, backedge, fuzz

COMMANDS = {
    "findings": ["findings"],
    "corpus lineage": ["corpus", "lineage", "20"],
    "corpus prune": ["corpus", "prune"],
    "corpus export": ["corpus", "export", "exported"],
    "resume and stop": ["fuzz", f"--target={TARGET}", "--duration=0"],
}


def seconds_for(folder: Path) -> dict[str, float]:
    seconds = {}
    for name, arguments in COMMANDS.items():
        began = time.perf_counter()
        backedge(folder, *arguments)
        seconds[name] = time.perf_counter() - began
    return seconds


def best_of_five(*arguments: object) -> float:
    return min(repeat(partial(subprocess.check_output, [sys.executable, *map(str, arguments)]), number=1))


def measure() -> Iterator[Figure]:
    for option in ("--help", "--version"):
        yield Figure(
            option, best_of_five(RUN, option), "s", "import typer", best_of_five("-c", "import typer")
        )
    with tempfile.TemporaryDirectory() as name:
        fuzz(folder := Path(name, "run"), "", 3)
        small = seconds_for(folder)
        pad(folder / "backedge-work")
        for command, seconds in seconds_for(folder).items():
            yield Figure(f"{command}, {ENTRIES:,} entries", seconds, "s", "a 3 s run's", small[command])
