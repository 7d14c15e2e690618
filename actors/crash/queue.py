"""Which suspect to triage next, when there is time for only a few.

Suspects that resemble no finding come first, the least-tried symptom and the smallest program among them.
Probable repeats are still checked now and then, ever more rarely, so that a new bug cannot hide among them.
"""

from collections import Counter, defaultdict, deque

from messages.records import Suspect

KEPT_PER_SYMPTOM = 24
KEPT_PER_FINDING = 6


class Queue:
    def __init__(self) -> None:
        self._unknown: dict[object, deque[tuple[Suspect, frozenset[str]]]] = defaultdict(
            lambda: deque(maxlen=KEPT_PER_SYMPTOM)
        )
        self._repeats: dict[str, deque[Suspect]] = defaultdict(lambda: deque(maxlen=KEPT_PER_FINDING))
        self._seen: Counter[str] = Counter()
        self._tried: Counter[object] = Counter()

    def add_unknown(self, suspect: Suspect, ingredients: frozenset[str]) -> None:
        self._unknown[suspect.symptom].append((suspect, ingredients))

    def add_repeat(self, suspect: Suspect, finding: str) -> None:
        self._repeats[finding].append(suspect)
        self._seen[finding] += 1

    def take_unknown(self) -> list[tuple[Suspect, frozenset[str]]]:
        """Empty that part of the queue, for its suspects to be sorted again after a new sample."""
        waiting = [each for group in self._unknown.values() for each in group]
        self._unknown.clear()
        return waiting

    def pop(self) -> Suspect | None:
        if symptoms := [symptom for symptom, group in self._unknown.items() if group]:
            symptom = min(symptoms, key=self._tried.__getitem__)
            self._tried[symptom] += 1
            smallest = min(self._unknown[symptom], key=lambda each: len(each[0].program.source))
            self._unknown[symptom].remove(smallest)
            return smallest[0]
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
