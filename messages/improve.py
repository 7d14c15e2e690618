"""What PlannerActor is asked and answers, and the state that it keeps."""

from typing import Annotated, Literal

from msgspec import Meta

from messages.base import Message, Request

Category = Literal["refactoring", "lint", "performance", "features"]
Phase = Literal["refactoring", "lint-1", "performance", "lint-2", "features", "lint-3", "done"]
Kind = Literal["lint", "complex", "duplicate", "unused", "benchmark", "feature", "todo", "stub"]
Status = Literal["pending", "committing", "done", "gone", "waiting", "skipped", "failed", "ignored"]
Outcome = Literal["committed", "done", "blocked", "dry-run"]
FEATURES = ("feature", "todo", "stub")


class Task(Message, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """An entry of `.todo_<category>.json`. One that a person adds needs only a description."""

    id: str = ""
    status: Status = "pending"
    description: Annotated[str, Meta(pattern=r"\S")]
    kind: Kind = "feature"
    files: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()  # the lint rule, the dotted names, the TODO's text or the benchmark
    accept: str = ""
    reason: str = ""
    commit: str = ""
    digest: str = ""  # of the files when it failed: it is tried again once they change

    def __post_init__(self) -> None:
        if self.kind != "feature" and not self.subjects:
            raise ValueError(f"a task of the kind `{self.kind}` needs `subjects`")


class State(Message, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`orchestrator_state.json`."""

    format: int = 1
    phase: Phase = "refactoring"
    analysed: bool = False
    runs: int = 0
    cycle: int = 1
    follows: str = ""
    base: str = ""
    basis: str = ""  # a digest of the settings that decide what there is to do
    finished_at: str = ""  # a digest of the code when the cycle ended


class Landed(Message, frozen=True):
    task: str
    commit: str | None
    diff: str | None = None  # in a dry run


class Improved(Message, frozen=True, kw_only=True):
    outcome: Outcome
    task: str | None  # of the last commit
    branch: str
    commit: str | None
    reason: str | None  # why the run stopped early
    phase: Phase
    commits: list[Landed]
    left: dict[str, int]  # tasks that are not done, by status
    plan: dict[str, list[Task]] | None = None  # in a dry run


class Improve(Request[Improved], frozen=True):
    """Do one run."""
