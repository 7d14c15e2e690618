"""Which samples show the same bug."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from messages.records import Sample, Symptom


class Fingerprint(NamedTuple):
    symptom: Symptom
    ingredients: frozenset[str]

    @property
    def id(self) -> str:
        text = " ".join([*self.symptom, *sorted(self.ingredients)])
        return hashlib.sha256(text.encode()).hexdigest()[:8]


def fingerprint_of(sample: Sample) -> Fingerprint:
    return Fingerprint(sample.symptom, frozenset(sample.ingredients))


def family(symptom: Symptom) -> tuple[str, str]:
    return symptom.kind, "SIG" if symptom.detail.startswith("SIG") else "raises" if symptom.detail.startswith(
        "raises"
    ) else symptom.detail


def same_cause(new: Fingerprint, known: Iterable[tuple[str, Fingerprint]]) -> str | None:
    return next((finding for finding, each in known if each == new), None)


def highlights(fingerprint: Fingerprint) -> list[str]:
    return sorted(fingerprint.ingredients)[:4]


def probable_repeat(
    symptom: Symptom, ingredients: frozenset[str], known: Iterable[tuple[str, Fingerprint]]
) -> str | None:
    matches = [
        (len(each.ingredients), finding)
        for finding, each in known
        if family(each.symptom) == family(symptom) and each.ingredients <= ingredients
    ]
    return max(matches)[1] if matches else None
