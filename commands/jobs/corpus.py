"""The corpus commands that run no program."""

import json
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from actors.corpus.upkeep import ancestry, subsumed
from commands.jobs.workdir import holding, open_corpus, open_findings
from messages.records import Recipe
from supervisor.errors import BadInput

ENTRY_DIGITS = 7  # a finding's id has 8


class Step(NamedTuple):
    id: str
    strategy: str
    steps: list[str]
    seed: int
    donor: int | None = None
    lines: int | None = None
    new_features: int | None = None


def prune_corpus(workdir: Path, target: str | None, *, apply: bool) -> tuple[int, int]:
    with open_corpus(workdir, target) as store:
        total, needless = store.size(), subsumed(store)
        if apply:
            with holding(workdir):
                store.prune(needless)
    return total, len(needless)


def _step(name: str, recipe: Recipe, *more: int | None) -> Step:
    return Step(
        name, recipe.strategy, [":".join(filter(None, step)) for step in recipe.steps], recipe.seed, *more
    )


def lineage_of(workdir: Path, subject: str) -> list[Step]:
    with open_corpus(workdir) as store, open_findings(workdir) as findings:
        start: int | None
        if subject.isdecimal() and len(subject) <= ENTRY_DIGITS and store.ancestor(int(subject)):
            last, start = [], int(subject)
        elif not findings.all(subject):
            raise BadInput(f"{workdir} has no entry or finding {subject}")
        else:
            finding = findings.get(subject)
            last, start = [_step(f"finding {finding.id}", finding.recipe)], finding.parent
        steps = [
            _step(str(each.id), each.recipe, each.donor, each.lines, len(each.novel))
            for each in ancestry(store, start)
        ]
    return steps[::-1] + last


def as_graphviz(steps: list[Step]) -> str:
    lines = ["digraph lineage {", "  node [shape=box];"]
    for step in steps:
        label = "\n".join([step.id, step.strategy, *dict.fromkeys(step.steps)])
        lines.append(f'  "{step.id}" [label={json.dumps(label)}];')
        if step.donor:
            lines.append(f'  "{step.donor}" -> "{step.id}" [style=dashed];')
    lines += [f'  "{parent.id}" -> "{child.id}";' for parent, child in pairwise(steps)]
    return "\n".join([*lines, "}"])
