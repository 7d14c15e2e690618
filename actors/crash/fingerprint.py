"""Which samples show the same bug.

A crash that names its own place (an assertion, a fatal error, a sanitizer's frames) is known by that.
Any other sample is known by what its reduction could not remove: its ingredients, among which the way it
failed is one more. Where those are all commonplace, as in plain arithmetic, the uops of its trace decide,
unless both print the same wrong message.
One bug can give a wrong value or a crash, so those two kinds may share a finding.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from messages.records import CRASH, WRONG_RESULT, Sample, Symptom, Verdict

# Programs need these for many reasons, so they say little about a bug.
COMMONPLACE = frozenset(
    {"try", "class", "del", "float", "raise", "slice", "f-string", "cell", "__init__", "__slots__", "update"}
    | {
        "type",
        "len",
        "int",
        "str",
        "list",
        "tuple",
        "dict",
        "set",
        "iter",
        "next",
        "max",
        "min",
        "abs",
        "bool",
    }
    | {"globals", "vars", "exec", "eval", "setattr", "getattr", "count", "map", "sum", "_getframe", "lambda"}
    | {"NotImplemented", "islice", "f_code", "get_tool", "use_tool_id", "register_callback", "events"}
)
COMMONPLACE_WEIGHT = 0.15
# How alike two samples must be, when the same releases and settings show both, and when not.
ALIKE_IN_AGREEMENT, ALIKE_OTHERWISE = 0.3, 0.65
ALIKE_TRACES = 0.75
REDUNDANT = 0.95  # a sample this like one of its finding's adds no variety
MESSAGE = re.compile(r"[a-z]+ [a-z]+ [a-z]+")  # a number or a name can be wrong for any reason


class Fingerprint(NamedTuple):
    symptom: Symptom
    ingredients: frozenset[str]
    uops: frozenset[str]
    needs_optimizer: bool
    versions: frozenset[tuple[str, bool]]
    wording: str = ""

    @property
    def id(self) -> str:
        essence = [] if _names_its_place(self.symptom) else self.ingredients if _telling(self) else self.uops
        return hashlib.sha256(" ".join([*self.symptom, *sorted(essence)]).encode()).hexdigest()[:8]


Known = Iterable[tuple[str, Fingerprint]]  # each sample's finding and fingerprint


def fingerprint_of(sample: Sample) -> Fingerprint:
    uops = frozenset(uop.rstrip("_0123456789") for trace in sample.traces for uop in trace)
    versions = frozenset(sample.versions.items())
    ingredients, wording = frozenset(sample.ingredients), _wording(sample.verdict)
    return Fingerprint(sample.symptom, ingredients, uops, sample.needs_optimizer, versions, wording)


def _wording(verdict: Verdict) -> str:
    """The first line that differs, as both runs printed it, if both are messages."""
    outputs = [each.output.splitlines() if each else [] for each in (verdict.expected, verdict.actual)]
    lines = next((pair for pair in zip(*outputs, strict=False) if pair[0] != pair[1]), ())
    return "\n".join(each[:200] for each in lines) if all(map(MESSAGE.search, lines)) else ""


def _names_its_place(symptom: Symptom) -> bool:
    return symptom.kind == CRASH and not symptom.detail.startswith(("SIG", "signal", "SystemError"))


def _manner(symptom: Symptom) -> set[str]:
    """What the way of failing says, if anything."""
    if symptom.detail.startswith("raises"):
        return {"raises"}
    return set() if symptom.detail == "wrong value" or symptom.detail.startswith("SIG") else {symptom.detail}


def _telling(fingerprint: Fingerprint) -> set[str]:
    return _manner(fingerprint.symptom) | (fingerprint.ingredients - COMMONPLACE)


def _weight(words: Iterable[str]) -> float:
    return sum(COMMONPLACE_WEIGHT if word in COMMONPLACE else 1.0 for word in words)


def likeness(a: Fingerprint, b: Fingerprint) -> float:
    if _names_its_place(a.symptom) or _names_its_place(b.symptom):
        return float(a.symptom == b.symptom)
    if a.symptom.kind != b.symptom.kind and {a.symptom.kind, b.symptom.kind} != {CRASH, WRONG_RESULT}:
        return 0.0
    if not _telling(a) and not _telling(b):
        if a.wording and a.wording == b.wording:
            return 1.0
        shared = (
            len(a.uops & b.uops) / len(a.uops | b.uops) if a.uops | b.uops else float(a.symptom == b.symptom)
        )
        return shared if shared >= ALIKE_TRACES else 0.0
    if not _telling(a) & _telling(b):
        return 0.0
    first, second = (each.ingredients | _manner(each.symptom) for each in (a, b))
    return _weight(first & second) / _weight(first | second)


def _agree(a: Fingerprint, b: Fingerprint) -> bool:
    contradicted = any((version, not affected) in b.versions for version, affected in a.versions)
    return a.needs_optimizer == b.needs_optimizer and not contradicted


def same_cause(new: Fingerprint, known: Known) -> str | None:
    margins = [
        (likeness(new, each) - (ALIKE_IN_AGREEMENT if _agree(new, each) else ALIKE_OTHERWISE), finding)
        for finding, each in known
    ]
    margin, finding = max(margins, default=(-1.0, None))
    return finding if margin >= 0 else None


def adds_variety(new: Fingerprint, others: Iterable[Fingerprint]) -> bool:
    def is_twin(other: Fingerprint) -> bool:
        if _names_its_place(new.symptom):
            return new.ingredients == other.ingredients
        return new.symptom == other.symptom and _agree(new, other) and likeness(new, other) >= REDUNDANT

    return not any(map(is_twin, others))


def probable_repeat(symptom: Symptom, ingredients: frozenset[str], known: Known) -> str | None:
    """The finding that a suspect, not yet reduced, has all the makings of."""

    def fits(each: Fingerprint) -> bool:
        if _names_its_place(symptom) or _names_its_place(each.symptom):
            return symptom == each.symptom
        fails_alike = symptom == each.symptom or symptom.kind == each.symptom.kind == CRASH
        return fails_alike and bool(_telling(each)) and _telling(each) <= ingredients | _manner(symptom)

    return max(
        ((len(each.ingredients), finding) for finding, each in known if fits(each)), default=(0, None)
    )[1]


def highlights(fingerprint: Fingerprint) -> list[str]:
    """A few ingredients for a title: special names first."""
    words = fingerprint.ingredients - COMMONPLACE or fingerprint.ingredients
    return sorted(words, key=lambda word: (not word.startswith("__"), word.lower()))[:3]
