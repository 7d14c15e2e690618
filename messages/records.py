"""The plain records inside the fuzzer's messages.

Worker processes run under other CPythons than the host's, without msgspec, so these are named tuples.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

CRASH, WRONG_RESULT, HANG, LEAK, SLOWDOWN = BUG_KINDS = ("crash", "wrong-result", "hang", "leak", "slowdown")
OK, UNSTABLE, INVALID = "ok", "unstable", "invalid"
PRIMED_WARMUP, PRIMED_SPEEDUP = 64, 5

Environment = Mapping[str, str]
Trace = Sequence[str]  # uop names


class Target(NamedTuple):
    python: str
    version: str
    build: str  # sys.version: differs between builds of one version
    folders: Sequence[str]  # what the interpreter needs to read
    debug: bool
    sanitized: bool
    warmup: int  # iterations before a loop is compiled
    fast_warmup: int  # the same under `fast_environment`
    fast_environment: Environment
    catalog: Sequence[str]  # the uops that its headers list

    @property
    def release(self) -> tuple[int, int]:
        major, minor = self.version.split(".")[:2]
        return int(major), int(minor)

    @property
    def label(self) -> str:
        return self.version + "-debug" * self.debug + "-asan" * self.sanitized


class Setup(NamedTuple):
    """How to run a program with the JIT on. The JIT-off run differs only in PYTHON_JIT."""

    target: Target
    environment: Environment
    warmup: int
    forked: bool = False  # in a fork server, not in a new process
    history: Sequence[str] = ()  # programs that run before it in the same fork
    home: str | None = None  # a folder whose files the program may read and import
    confined: bool = True
    timing: bool = False
    seconds: float = 20.0  # the CPU limit of the JIT-off run

    @property
    def is_primed(self) -> bool:
        return self.forked and self.warmup < self.target.fast_warmup

    def primed(self) -> "Setup":
        """With a short warm-up, on a target whose fork servers can arrange one."""
        return self._replace(warmup=PRIMED_WARMUP) if self.target.release == (3, 14) else self

    def unprimed(self) -> "Setup":
        return self._replace(warmup=self.target.fast_warmup) if self.is_primed else self

    def scaled(self, seconds: float) -> float:
        """A time limit for the full warm-up, made to fit this one."""
        return seconds / PRIMED_SPEEDUP if self.is_primed else seconds


class Outcome(NamedTuple):
    """What one run of one program did."""

    ending: str  # finished, raised, crashed, timed-out or rejected (by the compiler)
    detail: str = ""  # the exception, the exit status or the signal
    output: str = ""
    errors: str = ""
    survivors: str = ""  # instances of the program's classes that a full collection leaves
    seconds: float = 0.0
    code: bytes = b""
    traces: Sequence[tuple[int, str]] = ()  # side-exit depth (-1: invalidated), and uop names
    rare_events: Sequence[str] = ()
    dependencies: Sequence[tuple[str, str]] = ()  # name and kind of what the traces rely on


class Symptom(NamedTuple):
    kind: str
    detail: str


class Verdict(NamedTuple):
    verdict: str
    reason: str
    symptom: Symptom | None = None
    expected: Outcome | None = None
    actual: Outcome | None = None
    shown: int = 0  # in how many of `runs` the symptom showed
    runs: int = 0


class Recipe(NamedTuple):
    """With its parent and donor, all that it takes to rebuild a child."""

    strategy: str
    steps: Sequence[tuple[str, str]] = ()  # mutation and generator
    seed: int = 0


class Parent(NamedTuple):
    id: int
    source: str
    dependencies: Sequence[tuple[str, str]] = ()
    seconds: float = 0.0
    children: int = 1
    runs: int = 1
    is_lead: bool = False  # chosen since pairs of uops like its own are missing


class Program(NamedTuple):
    source: str
    recipe: Recipe
    parent: int | None = None
    donor: int | None = None
    seconds: float = 0.0  # how long it may be expected to take
    runs: int = 1
    credited: Sequence[str] = ()  # the strategy, mutations and generators that really shaped it
    name: str = ""  # of a seed, which is kept without new coverage, and reported if unusable


class Batch(NamedTuple):
    programs: Sequence[Program]
    per_fork: int
    prologue: Sequence[str] = ()  # corpus programs that open each session


class Keeper(NamedTuple):
    """A program whose coverage was new and stable, minimised."""

    program: Program
    features: Sequence[str]
    seconds: float
    dependencies: Sequence[tuple[str, str]]


class Suspect(NamedTuple):
    program: Program
    symptom: Symptom
    environment: Environment
    history: Sequence[str]
    primed: bool = False


class BatchResult(NamedTuple):
    counts: Mapping[str, int]
    seconds: Sequence[float]  # what each program cost
    keepers: Mapping[int, Keeper]  # by position in the batch
    suspects: Mapping[int, Suspect]
    unusable: Mapping[int, str]  # why each seed was of no use
    timeouts: Sequence[str]  # programs that timed out with the JIT off too


class Sample(NamedTuple):
    """A confirmed and reduced suspect."""

    symptom: Symptom
    reproducer: str
    original: str
    environment: Environment
    warmup: int
    verdict: Verdict
    traces: Sequence[Trace]
    ingredients: Sequence[str]  # what is essential in the program
    needs_optimizer: bool
    versions: Mapping[str, bool]  # whether each version that was tried is affected
    target: Target
    program: Program  # where the suspect came from


class Laboratory(Protocol):
    """The experiments that triage may ask of whoever runs untrusted code."""

    def clock(self) -> float:
        """Seconds, not counting those in which triage had to rest."""

    def judge(self, setup: Setup, source: str, runs: int) -> Verdict: ...

    def first_showing(self, setup: Setup, symptom: Symptom, sources: Sequence[str]) -> int | None: ...

    def traces(self, setup: Setup, source: str) -> Sequence[Trace]: ...
