"""Telling a bug from a script that observes an implementation detail. See `control_main`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from messages.records import Outcome


@cache
def _harness() -> str:
    return Path(__file__).with_name("control_main.py").read_text(encoding="utf-8")


def shifted(script: str, *, strong: bool) -> str:
    """A script that runs this one as a control."""
    harness = f"(lambda space: exec({_harness()!r}, space) or space)({{'__name__': 'control'}})"
    return f"{harness}['run_shifted']({script!r}, globals(), {strong})\n"


def explains(off: Outcome, on: Outcome, controls: Sequence[Outcome]) -> bool:
    """Whether all that differs with the JIT on also varies among the JIT-off runs."""
    if on.ending == "crashed":
        return False
    if any((control.ending, control.detail) != (off.ending, off.detail) for control in controls):
        return True
    if (on.ending, on.detail) != (off.ending, off.detail):
        return False
    if on.output == off.output:
        return True  # only its survivors differ, and they are no leak
    expected, actual, *others = (outcome.output.splitlines() for outcome in (off, on, *controls))
    if any(len(lines) != len(expected) for lines in others):
        return True
    if len(actual) != len(expected):
        return any(lines != expected for lines in others)
    differing = [number for number, line in enumerate(expected) if line != actual[number]]
    return bool(differing) and all(any(lines[n] != expected[n] for lines in others) for n in differing)
