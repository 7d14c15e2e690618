"""Moving entries from one corpus to another of the same build, with their lineage and without running them.

An entry is adopted on merit, like any child. If its parent was not, the parent is stored as a pruned entry,
so that each lineage stays whole.
"""

import json
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from actors.corpus.schedule import Schedule
from actors.corpus.store import CorpusStore, unpack
from messages.cluster import Adopted, Entry, Found, Parcel
from messages.records import Keeper, Program, Recipe, Sample

SEED = "seed"  # the strategy of entries that are kept without new coverage
ENTRIES = """
SELECT own.id, own.content_hash, parent.content_hash, donor.content_hash, own.recipe, own.seconds,
    dependencies, features, source
FROM entries own JOIN programs USING (id)
LEFT JOIN entries parent ON parent.id = own.parent LEFT JOIN entries donor ON donor.id = own.donor
"""


class Outbox:
    """Reads a corpus for one receiver, each entry once. A run may be writing to it meanwhile."""

    def __init__(self, store: CorpusStore) -> None:
        self.has_more = True
        self._store = store
        self._last_entry = 0
        self._names_sent = 0

    def everything(self, limit: int) -> Parcel:
        """The next entries, for a receiver that keeps no lineage."""
        query = f"{ENTRIES} WHERE own.id > ? AND +own.target = ? AND NOT own.pruned ORDER BY own.id LIMIT ?"
        rows = self._store.database.execute(query, [self._last_entry, self._store.key, limit]).fetchall()
        self.has_more = len(rows) == limit
        self._last_entry = rows[-1][0] if rows else self._last_entry
        # After the entries, so that none has a feature without a name.
        query = "SELECT name FROM features WHERE target = ? AND number >= ? ORDER BY number"
        names = [name for (name,) in self._store.database.execute(query, [self._store.key, self._names_sent])]
        self._names_sent += len(names)
        return Parcel(names, [Entry(*row[1:]) for row in rows])


class LineageOutbox(Outbox):
    """For a receiver whose coverage is known, and that keeps lineages."""

    def __init__(self, store: CorpusStore, covered: Container[str], holds: Callable[[bytes], object]) -> None:
        super().__init__(store)
        self._covered = covered
        self._holds = holds
        self._missed: dict[int, str] = {}  # our features that the receiver lacks, by number

    def news(self, limit: int, samples: Iterable[Sample] = ()) -> Parcel:
        """The next entries that the receiver would adopt, the samples, and the ancestors of both."""
        parcel = self.everything(limit)
        self._missed.update(enumerate(parcel.names, self._names_sent - len(parcel.names)))
        self._missed = {number: name for number, name in self._missed.items() if name not in self._covered}
        entries = [
            entry
            for entry in parcel.entries
            if not self._missed.keys().isdisjoint(unpack(entry.features))
            or (_recipe_of(entry).strategy == SEED and not self._holds(entry.digest))
        ]
        found = [
            Found(each, self._digest_of(each.program.parent), self._digest_of(each.program.donor))
            for each in samples
        ]
        return Parcel(parcel.names, entries, found, self._ancestors(entries, found))

    def _digest_of(self, entry: int | None) -> bytes | None:
        query = "SELECT content_hash FROM entries WHERE id = ? AND target = ?"
        row = self._store.database.execute(query, [entry, self._store.key]).fetchone()
        return row[0] if row else None

    def _ancestors(self, entries: Sequence[Entry], found: Sequence[Found]) -> list[Entry]:
        query = f"{ENTRIES} WHERE own.target = ? AND own.content_hash = ?"
        seen, ancestors = {entry.digest for entry in entries}, []
        descendants: list[Entry | Found] = [*entries, *found]
        while descendants:
            descendant = descendants.pop()
            for digest in (descendant.parent, descendant.donor):
                if digest and digest not in seen and not self._holds(digest):
                    seen.add(digest)
                    row = self._store.database.execute(query, [self._store.key, digest]).fetchone()
                    ancestors.append(Entry(*row[1:]))
                    descendants.append(ancestors[-1])
        return ancestors


def number_of(store: CorpusStore, digest: bytes | None) -> int | None:
    query = "SELECT id FROM entries WHERE target = ? AND content_hash = ?"
    row = store.database.execute(query, [store.key, digest]).fetchone() if digest else None
    return row[0] if row else None


def adopt(store: CorpusStore, schedule: Schedule, parcel: Parcel, names: Sequence[str]) -> Adopted:
    """Adopting a parcel again changes nothing."""
    at_hand = {entry.digest: entry for entry in (*parcel.ancestors, *parcel.entries)}

    def with_origin(program: Program, origin: Entry | Found) -> Program:
        parent, donor = (_traced(store, digest, at_hand) for digest in (origin.parent, origin.donor))
        return program._replace(parent=parent, donor=donor)

    admitted = []
    for entry in parcel.entries:
        features, recipe = list(map(names.__getitem__, unpack(entry.features))), _recipe_of(entry)
        is_seed = recipe.strategy == SEED
        if is_seed or not all(map(store.numbers.__contains__, features)):
            program = with_origin(Program(entry.source, recipe, name=SEED if is_seed else ""), entry)
            new = schedule.admit(Keeper(program, features, entry.seconds, json.loads(entry.dependencies)))
            admitted += [] if new is None else [new]
    samples = [each.sample._replace(program=with_origin(each.sample.program, each)) for each in parcel.found]
    return Adopted(len(admitted), [feature for new in admitted for feature in new], samples)


def _recipe_of(entry: Entry) -> Recipe:
    return Recipe(*json.loads(entry.recipe))


def _traced(store: CorpusStore, digest: bytes | None, at_hand: Mapping[bytes, Entry]) -> int | None:
    """An ancestor's number here, after storing it and its own ancestors where they are missing."""

    def missing(*digests: bytes | None) -> list[Entry]:
        return [
            at_hand[each] for each in filter(None, digests) if each in at_hand and not number_of(store, each)
        ]

    waiting = missing(digest)  # a stack, since a lineage can be deeper than Python recurses
    while waiting:
        if older := missing(waiting[-1].parent, waiting[-1].donor):
            waiting.append(older[0])
        else:
            _store_as_pruned(store, waiting.pop())
    return number_of(store, digest)


def _store_as_pruned(store: CorpusStore, entry: Entry) -> None:
    origin = (number_of(store, entry.parent), number_of(store, entry.donor), entry.recipe)
    with store.database:
        number = store.database.execute(
            "INSERT INTO entries (target, parent, donor, recipe, content_hash, lines, seconds, novel, "
            "pruned) VALUES (?, ?, ?, ?, ?, ?, ?, x'', 1)",
            [store.key, *origin, entry.digest, entry.source.count("\n"), entry.seconds],
        ).lastrowid
        row = [number, entry.dependencies, entry.source]
        store.database.execute("INSERT INTO programs VALUES (?, ?, x'', ?)", row)
