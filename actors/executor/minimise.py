"""Making a new corpus entry small. This is one cheap round, not a reduction: it runs for most entries."""

import ast
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from syntax.bindings import DEFINITIONS, sole_name_bound
from syntax.edits import Edit, Source, apply
from syntax.scripts import PROBE, SLOT_ORDER, is_timed

SMALL_LINES = 20  # below this, a program costs little more than an empty one
MAX_TRIALS = 6
NAME = re.compile(r"\w+")
PADDING = re.compile(r"^( *)pass\n(?=\1\S)", re.MULTILINE)
SLOT_LINE = re.compile(rf"^ +{SLOT_ORDER}.*", re.MULTILINE)

Part = tuple[ast.stmt, ...]


class Minimiser:
    """Offers `trials`, each with one part of the hot loop, and keeps the parts that turn out to matter."""

    def __init__(self, text: str, *, with_trials: bool) -> None:
        self._source = source = Source(text)
        parts = _parts(source) if with_trials and len(source.lines) > SMALL_LINES else []
        self._parts = parts if len(parts) > 1 else []
        self.trials = [_keeping(source, self._parts, [part]) for part in self._parts]

    def smallest(self, wanted: set[str], coverages: Sequence[set[str]]) -> str:
        """From each trial's coverage, a program that seems to cover what is wanted. The caller checks it."""
        source, offers = self._source, dict(zip(self._parts, coverages, strict=True))
        if offers and wanted <= set().union(*coverages):
            kept, missing = [], set(wanted)
            while missing:
                kept.append(max(offers, key=lambda part: len(offers[part] & missing)))
                missing -= offers[kept[-1]]
            source = Source(_keeping(source, self._parts, kept))
        return PADDING.sub("", _without_unused_definitions(source))


def _keeping(source: Source, parts: Sequence[Part], kept: Sequence[Part]) -> str:
    return apply(source.text, [source.delete(each) for part in parts if part not in kept for each in part])


def _parts(source: Source) -> list[Part]:
    """The longest loop's statements, in runs that end in a probe and so can mostly do without each other."""
    loops = source.nodes.of(ast.For, ast.While)
    body = max(loops, key=lambda loop: (loop.end_lineno or 0) - loop.lineno).body if loops else []
    if body and isinstance(body[-1], ast.Try):
        body = body[-1].body
    # Timed changes stay, since they are what finds bugs.
    body = [each for each in body if source.has_own_lines(each) and not is_timed(each)]
    ends = [n for n, each in enumerate(body, 1) if PROBE in source.text_of(each) or n == len(body)]
    ends = ends[:: -math.ceil(len(ends) / MAX_TRIALS) or 1][::-1]
    return [tuple(body[start:end]) for start, end in pairwise([0, *ends])]


def _without_unused_definitions(source: Source) -> str:
    mentions = Counter(NAME.findall(SLOT_LINE.sub("", source.text)))
    deletions: list[Edit] = []
    definitions = source.nodes.of(*DEFINITIONS, ast.Assign, ast.Import)
    for statement in sorted(definitions, key=lambda node: -node.lineno):
        owner = source.nodes.parent(statement)
        if not isinstance(owner, ast.Module | ast.FunctionDef) or not source.has_own_lines(statement):
            continue
        if (name := sole_name_bound(statement)) and mentions[name] == 1:
            deletion = source.delete(statement)
            deletions = [other for other in deletions if not other.overlaps(deletion)] + [deletion]
            mentions.subtract(NAME.findall(source.text[deletion.start : deletion.end]))
    return apply(source.text, deletions)
