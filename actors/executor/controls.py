"""Telling a bug from a script that observes an implementation detail. See `control_main`."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from actors.executor.oracle import ending_of
from messages.records import Outcome

FRACTION = re.compile(r"-?\d+(\.\d+(e-?\d+)?|e-\d+)")


@cache
def _harness() -> str:
    return Path(__file__).with_name("control_main.py").read_text(encoding="utf-8")


def controlled(script: str, control: str) -> str:
    """A script that runs this one under a control: "dormant", "weak" or "strong"."""
    harness = f"(lambda space: exec({_harness()!r}, space) or space)({{'__name__': 'control'}})"
    return f"{harness}['run_controlled']({script!r}, globals(), {control!r})\n"


def explains(on: Outcome, repeats: Sequence[Outcome], controls: Sequence[Outcome]) -> bool:
    """Whether all that differs in a JIT-on run also varies among runs in which nothing was compiled.

    `repeats` are plain JIT-off runs. A run that ends otherwise than the JIT-on run says nothing about its
    output: a control may simply have broken the script.
    """
    peers = [each for each in (*repeats, *controls) if ending_of(each) == ending_of(on)]
    if not peers:
        alike = {ending_of(each) for each in (*repeats, *controls) if _failure(each) == _failure(on)}
        return len(alike) > 1 or len(set(map(ending_of, repeats))) > 1
    if on.ending != "finished" and on.ending != "raised":
        return True
    actual, expected, *others = (each.output.splitlines() for each in (on, *peers))
    if any(len(lines) != len(expected) for lines in others):
        return True
    if len(actual) != len(expected):
        return any(lines != expected for lines in others)
    noise = [each.output.splitlines() for each in repeats if each in peers]
    return all(
        _line_varies(
            actual[number], line, [lines[number] for lines in others], {each[number] for each in noise}
        )
        for number, line in enumerate(expected)
        if line != actual[number]
    )


def _failure(outcome: Outcome) -> tuple[str, str]:
    return outcome.ending, outcome.detail.partition(":")[0].partition(" in ")[0]


def _line_varies(actual: str, expected: str, others: list[str], in_repeats: set[str]) -> bool:
    """A time that is printed beside a result must not hide it."""
    if len(in_repeats) > 1:
        actual, expected, *others = (FRACTION.sub("#", line) for line in (actual, expected, *others))
    return actual == expected or any(line != expected for line in others)
