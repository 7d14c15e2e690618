"""What passes between work directories: in a merge, and between a coordinator and its nodes.

An entry's number means nothing in another work directory, so here an entry goes by its source's digest.
"""

from collections.abc import Mapping, Sequence

from msgspec import field

from messages.base import Message, Request
from messages.config import Budget
from messages.fuzz_settings import FuzzJob
from messages.records import Sample, Suspect

Loads = Mapping[str, Mapping[str, int | float]]  # each actor's busy, waiting, queue and restarts


class Entry(Message, frozen=True, array_like=True):
    digest: bytes
    parent: bytes | None
    donor: bytes | None
    recipe: str  # JSON, as stored
    seconds: float
    dependencies: str  # JSON, as stored
    features: bytes  # packed, in the sender's numbering
    source: str


class Found(Message, frozen=True):
    sample: Sample
    parent: bytes | None = None
    donor: bytes | None = None


class Parcel(Message, frozen=True):
    """What is new in one build's corpus since the sender's last parcel."""

    names: Sequence[str] = ()  # of features; they continue the sender's numbering
    entries: Sequence[Entry] = ()
    found: Sequence[Found] = ()
    ancestors: Sequence[Entry] = ()  # of those entries and samples, where the receiver may lack them


# To CorpusActor


class Adopted(Message, frozen=True):
    entries: int
    new_features: Sequence[str]
    samples: Sequence[Sample]  # with their parents' numbers in this work directory


class Adopt(Request[Adopted], frozen=True):
    """Take in entries that ran elsewhere on this very build, without running them."""

    parcel: Parcel
    names: Sequence[str]  # the sender's whole numbering


# From the coordinator to a node


class Greeting(Message, frozen=True):
    job: FuzzJob
    build: str  # a node that finds another build must not take part
    confined: bool  # nor, if the coordinator confines programs, one that cannot
    budget: Budget
    patience: float  # seconds of silence after which the coordinator counts as dead


class Turn(Message, frozen=True):
    parcel: Parcel
    budget: Budget
    patience: float
    last: bool = False
    room: int = 0  # for so many of the suspects that the node will have no time for


# From a node to the coordinator


class Report(Message, frozen=True):
    parcel: Parcel = Parcel()
    totals: Mapping[str, int | float] = {}
    warnings: Sequence[str] = ()  # new lines of its log
    loads: Loads = field(default_factory=dict)
    waiting: Sequence[Suspect] = ()
