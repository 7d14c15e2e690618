"""What the fuzzer's actors say to each other."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta

from messages.base import Message, Request
from messages.cluster import Adopt, Loads
from messages.records import Batch, BatchResult, Parent, Program, Recipe, Sample, Setup, Suspect, Target

# To MutatorActor


class Breed(Request[Sequence[Program]], frozen=True):
    """Make `size` new programs from these parents; with none, from nothing."""

    parents: Sequence[Parent]
    size: int


class Adapt(Request[Sequence[Sequence[Program] | str]], frozen=True):
    """Turn each script, by its name, into the programs worth trying, or into why there are none."""

    scripts: Mapping[str, str]


class Credit(Message, frozen=True):
    """For each program: what shaped it, the CPU seconds that it cost, and its reward."""

    yields: Sequence[tuple[Sequence[str], float, float]]


MutatorMessage = Breed | Adapt | Credit

# To ExecutorActor


class RunBatch(Request[BatchResult], frozen=True):
    setup: Setup
    batch: Batch
    known: Sequence[str]  # every feature of the corpus; a later list only adds to an earlier one


class Experiment(Request[Any], frozen=True):
    """Call a method of `Laboratory`. The asker holds the slot of the budget."""

    name: str
    arguments: Sequence[object]


class InstalledTargets(Request[Sequence[Target]], frozen=True):
    pass


# To CorpusActor


class Offered(Message, frozen=True):
    admitted: int
    new_features: Sequence[str]
    unusable: Mapping[str, str]  # the reason, by the script's name


class Offer(Request[Offered], frozen=True):
    """Scripts from outside, by name. With `on_merit` they need new coverage, like any child."""

    scripts: Mapping[str, str]
    origin: str = "seed"
    on_merit: bool = False


class Repeated(Message, frozen=True):
    """Children of these entries only repeated a known bug."""

    parents: Sequence[int]


class Gap(Message, frozen=True):
    missed: Mapping[str, Sequence[str]]  # some uops that no entry reaches, and the bytecodes they come from
    example: str  # an entry that comes close; empty if there is none


class FindGap(Request[Gap], frozen=True):
    pass


CorpusMessage = Adopt | FindGap | Offer | Repeated

# To CrashActor

MOST_WAITING = 200  # suspects that are kept for triage


class Suspects(Message, frozen=True):
    suspects: Sequence[Suspect]
    timeouts: Sequence[str] = ()


class Record(Request[str], frozen=True):
    """File a sample that was triaged elsewhere. The answer is its finding's id."""

    sample: Sample


class Waiting(Request[Sequence[Suspect]], frozen=True):
    """The suspects that triage has not finished with, the most deserving last."""


CrashMessage = Suspects | Record | Waiting

# To StatsActor


class Count(Message, frozen=True):
    added: Mapping[str, float] = {}  # to this run's totals
    levels: Mapping[str, float] = {}  # of the whole work directory


class Totals(Request[Mapping[str, float]], frozen=True):
    pass


class MeasureLoads(Request[Loads], frozen=True):
    pass


class NodeLoads(Message, frozen=True):
    """The latest of each node that is fuzzing for this run."""

    nodes: Sequence[Loads]


StatsMessage = Count | Totals | MeasureLoads | NodeLoads


class Finding(Message, frozen=True):
    id: str
    kind: str
    title: str
    reproducer: str  # a path
    env: Mapping[str, str]
    versions: Sequence[str]  # those affected
    unaffected: Sequence[str]
    needs_optimizer: bool
    reproduces: str
    mark: str
    link: str
    hits: int  # its samples, and the suspects that looked like it
    samples: int
    found: str
    parent: int | None
    recipe: Recipe


MarkName = Literal["new", "reported", "fixed", "ignored"]


class Mark(Message, frozen=True):
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{8}\Z")]
    mark: MarkName
    link: str = ""
    fingerprints: Sequence[Any] = ()
