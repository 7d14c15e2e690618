"""Where new pairs of uops are most likely: beside the pairs that are known.

Some uops come in families that differ only in where a value is kept, or in how it is released. Once one
has stood next to some uop, the others probably can too, in a program much like the one that did it. A lead is
such a neighbourhood. It is worth as much as it has pairs missing, and fades while its children find none.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random

FAMILIES = (
    re.compile(r"(\w+?)(?:_\d)?$"),  # a uop, and its copies for small arguments
    re.compile(r"(_LOAD(?=_FAST(?!_AND)|_CONST|_SMALL_INT)|_POP_TOP|\w+)"),  # all loads, and all releases
)
TOURNAMENT = 8
PATIENCE = 16  # children without a new pair, after which a lead's worth has halved
LEAST_WORTH = 0.5  # so a long run leaves exhausted leads, and spends its time on other things
MOST_MISSING = 12  # of a large family's pairs, many cannot exist


@dataclass(slots=True)
class Lead:
    missing: int
    entries: list[int] = field(default_factory=list)  # those that were first to have one of its pairs
    barren: int = 0

    def worth(self) -> float:
        return min(self.missing, MOST_MISSING) / (1 + self.barren / PATIENCE)


class Leads:
    def __init__(self, catalog: Sequence[str], random: Random) -> None:
        self._families = [_families(catalog, pattern) for pattern in FAMILIES]
        self._random = random
        self._by_families: dict[tuple[int, str, str], Lead] = {}
        self._open: list[Lead] = []

    def note(self, entry: int, novel: Iterable[str]) -> None:
        for feature in novel:
            first, _, second = feature.partition(" ")
            for breadth, families in enumerate(self._families):
                if first in families and second in families:
                    (left, lefts), (right, rights) = families[first], families[second]
                    if lefts * rights > 1:
                        self._note_pair(entry, (breadth, left, right), lefts * rights)

    def _note_pair(self, entry: int, key: tuple[int, str, str], size: int) -> None:
        if not (lead := self._by_families.get(key)):
            lead = self._by_families[key] = Lead(size)
            self._open.append(lead)
        lead.missing -= 1
        lead.barren = 0
        lead.entries.append(entry)
        if not lead.missing:
            self._open = [other for other in self._open if other is not lead]

    def follow(self, children: int) -> Sequence[int]:
        """The entries of a promising lead, which is charged for the children that one of them will get."""
        if not self._open:
            return ()
        lead = max(self._random.choices(self._open, k=TOURNAMENT), key=Lead.worth)
        if lead.worth() < LEAST_WORTH:
            return ()
        lead.barren += children
        return lead.entries


def _families(catalog: Sequence[str], pattern: re.Pattern[str]) -> dict[str, tuple[str, int]]:
    """The name and size of each uop's family."""
    names = {uop: found[1] for uop in catalog if (found := pattern.match(uop))}
    sizes = Counter(names.values())
    return {uop: (name, sizes[name]) for uop, name in names.items()}
