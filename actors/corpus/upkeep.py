"""Pruning a corpus, and tracing where an entry came from."""

from collections.abc import Iterator

from actors.corpus.store import Ancestor, CorpusStore, unpack


def subsumed(store: CorpusStore) -> list[int]:
    """Entries that can all go at once with no loss of coverage: smaller ones have all their features."""
    covered: set[int] = set()
    needless = []
    for entry, _, packed in sorted(store.coverages(), key=lambda row: row[1]):
        if covered.issuperset(features := unpack(packed)):
            needless.append(entry)
        else:
            covered.update(features)
    return needless


def ancestry(store: CorpusStore, entry: int | None) -> Iterator[Ancestor]:
    """The entry, its parent, and so on up to a program that had none."""
    while entry is not None and (ancestor := store.ancestor(entry)):
        yield ancestor
        entry = ancestor.parent
