"""What a triage worker process can be asked to do. It runs no program itself: it asks its actor."""

from collections.abc import Sequence
from typing import Any, cast

from actors.crash import triage as steps
from actors.crash.ingredients import ingredients_of
from messages.records import Laboratory, Sample, Setup, Suspect, Target, Verdict
from supervisor.worker_main import ask_actor

USER_REDUCTION_SECONDS = 600.0


class _RemoteLab:
    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: ask_actor((name, arguments))


lab = cast(Laboratory, _RemoteLab())


def ingredients(sources: Sequence[str]) -> list[frozenset[str]]:
    return [ingredients_of(source) for source in sources]


def triage(setup: Setup, suspect: Suspect, others: Sequence[Target]) -> Sample | str:
    return steps.triage(lab, setup, suspect, others)


def reduce_script(setup: Setup, script: str) -> Verdict:
    return steps.reduce_script(
        lab, setup, script, USER_REDUCTION_SECONDS, lambda best: ask_actor(("save", [best]))
    )


def is_affected(setup: Setup, target: Target, kind: str, program: str) -> bool | None:
    return steps.is_affected(lab, steps.on_target(setup, target), kind, program)
