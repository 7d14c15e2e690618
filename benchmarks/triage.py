"""Reducing real bugs that are buried in generated code, and what triage costs a run with a frequent bug."""

import re
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from random import Random

from actors.mutator.generate import generate
from actors.mutator.grammar import grammar_for
from benchmarks.campaigns import campaign
from benchmarks.figures import Figure
from benchmarks.runs import backedge
from syntax.scripts import standalone

CASES = Path(__file__).parent.parent / "tests" / "cases" / "bugs"
FILLER_LINES = 200
FLOOD_SECONDS = 90
# These would switch the JIT or the collector off for the case that follows, or show a bug of their own.
INTERFERING = re.compile(r"\b(sys|gc|builtins|globals|threading|UnboundLocalError|del)\b|{item")


def buried(case: str, seed: int = 1) -> str:
    """The case amid generated programs, whose loops are too short to be compiled."""
    grammar, programs = grammar_for((3, 11)), list[str]()
    for random in map(Random, count(seed * 1000)):
        program = generate(grammar, random, random.sample(sorted(grammar.generators), 3))
        if (
            not INTERFERING.search(program)
            and "for i in" in program
            and "def main():" in program
            and program.count("main(") == 2
        ):
            programs.append(program.replace("main", f"part_{len(programs)}"))
        if "".join(programs).count("\n") >= FILLER_LINES:
            break
    half = len(programs) // 2
    return standalone("".join([*programs[:half], case, *programs[half:]]).replace("WARMUP", "1"), 0)


def reductions() -> Iterator[Figure]:
    for path in sorted(CASES.glob("*.py")):
        case = path.read_text()
        version = re.findall(r"3\.\d+\.\d+", case)[0]
        with tempfile.TemporaryDirectory() as name:
            Path(name, "buried.py").write_text(buried(case))
            began = time.perf_counter()
            result = backedge(Path(name), "reduce", "buried.py", f"--target={version}")
            yield Figure(f"reduce {path.stem}", time.perf_counter() - began, "s")
            yield Figure(f"reduce {path.stem}", result["lines"], "lines", "before", result["lines_before"])


def flood() -> Figure:
    with campaign("3.14.0", FLOOD_SECONDS, "--seed=1", config="budget.triage = 0") as without:
        pass
    with campaign("3.14.0", FLOOD_SECONDS, "--seed=1") as run:
        return Figure("3.14.0, with triage", run.rate, "programs/s", "without", without.rate)


def measure() -> Iterator[Figure]:
    yield from reductions()
    yield flood()
