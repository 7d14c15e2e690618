"""Which suspect to triage next, when there is time for only a few.

Suspects that resemble no finding come first, the least-tried symptom and the smallest program among them.
Probable repeats are still checked now and then, ever more rarely, so that a new bug cannot hide among them.
"""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from messages.records import Suspect

KEPT_PER_SYMPTOM = 24
KEPT_PER_FINDING = 6


class Case(NamedTuple):
    suspect: Suspect
    ingredients: frozenset[str]
    resembles: str | None = None  # the finding that it probably repeats


class Queue:
    def __init__(self) -> None:
        self._unknown: dict[object, deque[Case]] = defaultdict(lambda: deque(maxlen=KEPT_PER_SYMPTOM))
        self._repeats: dict[str, deque[Case]] = defaultdict(lambda: deque(maxlen=KEPT_PER_FINDING))
        self._seen: Counter[str] = Counter()
        self._tried: Counter[object] = Counter()

    def add(self, case: Case) -> None:
        if case.resembles:
            self._repeats[case.resembles].append(case)
            self._seen[case.resembles] += 1
        else:
            self._unknown[case.suspect.symptom].append(case)

    def count_check(self, finding: str) -> None:
        """A sample that was reduced elsewhere stands for a check here, or each node would repeat it."""
        self._tried[finding] += 1

    def unknown(self) -> list[Case]:
        return [case for group in self._unknown.values() for case in group]

    def take_unknown(self) -> list[Case]:
        """Empty that part of the queue, for its suspects to be sorted again after a new sample."""
        waiting = self.unknown()
        self._unknown.clear()
        return waiting

    def pop(self) -> Case | None:
        if symptoms := [symptom for symptom, group in self._unknown.items() if group]:
            symptom = min(symptoms, key=self._tried.__getitem__)
            self._tried[symptom] += 1
            smallest = min(self._unknown[symptom], key=lambda case: len(case.suspect.program.source))
            self._unknown[symptom].remove(smallest)
            return smallest
        due = [
            finding
            for finding, group in self._repeats.items()
            if group and self._seen[finding] > self._tried[finding] ** 1.5
        ]
        if not due:
            return None
        finding = min(due, key=self._tried.__getitem__)
        self._tried[finding] += 1
        return self._repeats[finding].pop()
