"""Which entries become parents, and of how many children.

An entry's score is the product of its rarity (how few entries share what it was first to cover), its
fertility (how often its children were kept, so that a sterile one fades) and its cheapness. Parents win a
small tournament, which costs the same however large the corpus is. A new entry skips the tournament once.
A part of each batch goes to the entries on promising leads instead, for as long as there are any.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from actors.corpus.leads import Leads
from actors.corpus.store import CorpusStore, pack, unpack
from messages.records import Keeper, Parent

TOURNAMENT = 8
FRESH_KEPT = 64  # new entries that wait to be deepened
LEAST_CHILDREN, USUAL_CHILDREN, MOST_CHILDREN = 10, 20, 40  # parsing a parent costs about two children
LEADS_SHARE, LEAD_CHILDREN = 0.25, 8  # of a batch at most; and for each lead that is followed
TURN_COST = 80  # in usual programs: a slow parent has fewer children, down to one
SEEDS_SHARE = 0.5
PATIENCE = 100  # children without a kept one, after which the score has halved
REPEAT_PENALTY = 10  # a child that repeats a known bug counts as this many sterile ones
USUAL_LINES = 25


@dataclass(slots=True)
class Standing:
    id: int
    lines: int
    seconds: float
    novel: bytes
    children: int = 0
    fruitful: int = 0
    repeats: int = 0


class Schedule:
    def __init__(self, store: CorpusStore, random: Random, runs: int) -> None:
        self._store = store
        self._random = random
        self._runs = runs
        self.standings = [Standing(*row) for row in store.standings()]
        self._by_id = {standing.id: standing for standing in self.standings}
        self._fresh: deque[Standing] = deque(maxlen=FRESH_KEPT)
        self._seeds: list[Standing] = []  # each gets its turn, however many entries come after it
        self._changed: set[int] = set()
        self._leads = Leads(store.target.catalog, random)
        for standing in self.standings:
            self._leads.note(standing.id, map(store.features.__getitem__, unpack(standing.novel)))
        self._total_seconds = sum(standing.seconds for standing in self.standings)

    def admit(self, keeper: Keeper) -> list[str] | None:
        """The features that the keeper adds, or None if it does not enter the corpus."""
        if not keeper.program.name and all(name in self._store.numbers for name in keeper.features):
            return None  # another worker was first
        if not (added := self._store.add(keeper)):
            return None
        entry, novel = added
        standing = Standing(entry, keeper.program.source.count("\n"), keeper.seconds, pack(novel))
        self.standings.append(standing)
        self._by_id[entry] = standing
        (self._seeds if keeper.program.name else self._fresh).append(standing)
        self._total_seconds += standing.seconds
        if parent := self._by_id.get(keeper.program.parent or 0):
            parent.fruitful += 1
            self._changed.add(parent.id)
        features = [self._store.features[number] for number in novel]
        self._leads.note(entry, features)
        return features

    def penalise(self, entries: Sequence[int]) -> None:
        for standing in filter(None, map(self._by_id.get, entries)):
            standing.repeats += 1
            self._changed.add(standing.id)

    def score(self, standing: Standing) -> float:
        counts = self._store.entries_with
        rarity = 0.15 + min(sum(1 / counts[number] for number in unpack(standing.novel)), 4.0) ** 0.5
        wasted = standing.children + REPEAT_PENALTY * standing.repeats
        fertility = (1 + standing.fruitful) / (1 + wasted / PATIENCE)
        return float(rarity * min(fertility, 2.0) / self._cost(standing))

    @property
    def _usual_seconds(self) -> float:
        return self._total_seconds / len(self.standings) or 1.0

    def _cost(self, standing: Standing) -> float:
        return max(standing.lines / USUAL_LINES, 0.7) * max(standing.seconds / self._usual_seconds, 0.5)

    def parents(self, size: int) -> list[Parent]:
        """Parents for `size` children in all."""
        chosen = self._on_leads(round(size * LEADS_SHARE / LEAD_CHILDREN))
        size -= len(chosen) * LEAD_CHILDREN
        is_first = True
        while size > 0 and self.standings:
            rivals = self._random.choices(self.standings, k=TOURNAMENT)
            scores = [self.score(rival) for rival in rivals]
            if self._seeds and self._random.random() < SEEDS_SHARE:
                standing = self._seeds.pop()
            elif self._fresh and is_first:  # with more, one line of descent swells and crowds the rest out
                standing, is_first = self._fresh.pop(), False
            else:
                (standing,) = self._random.choices(rivals, [score**2 for score in scores])
            merit = self.score(standing) * TOURNAMENT / sum(scores)
            children = min(max(round(USUAL_CHILDREN * merit), LEAST_CHILDREN), MOST_CHILDREN, size)
            chosen.append(self._parent(standing, children, runs=min(max(round(merit), 1), 3)))
            size -= chosen[-1].children
        return chosen

    def _on_leads(self, count: int) -> list[Parent]:
        chosen = []
        for entries in filter(None, (self._leads.follow(LEAD_CHILDREN) for _ in range(count))):
            rivals = (self._by_id[entry] for entry in self._random.choices(entries, k=3))
            standing = min(rivals, key=lambda each: self._cost(each) + each.children / PATIENCE)
            chosen.append(self._parent(standing, LEAD_CHILDREN, runs=1)._replace(is_lead=True))
        return chosen

    def _parent(self, standing: Standing, children: int, runs: int) -> Parent:
        affordable = TURN_COST * self._usual_seconds / (standing.seconds or self._usual_seconds)
        children = max(min(children, int(affordable)), 1)
        standing.children += children
        self._changed.add(standing.id)
        source, dependencies = self._store.program(standing.id)
        return Parent(standing.id, source, dependencies, standing.seconds, children, self._runs or runs)

    def any_sources(self, count: int) -> list[str]:
        """The quicker of two, since they run again in each fork."""
        draws = (self._random.choices(self.standings, k=2) for _ in range(count if self.standings else 0))
        chosen = [min(pair, key=lambda standing: standing.seconds) for pair in draws]
        return [self._store.program(standing.id)[0] for standing in chosen]

    def save(self) -> None:
        changed = map(self._by_id.__getitem__, self._changed)
        self._store.save_standings(
            {each.id: (each.children, each.fruitful, each.repeats) for each in changed}
        )
        self._changed.clear()
