"""Making a new corpus entry small. This is one cheap round, not a reduction: it runs for most entries."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Sequence

from syntax.edits import Edit, Source, apply

SMALL_LINES = 24  # below this, a program costs little more than an empty one
MAX_TRIALS = 10
NAME = re.compile(r"\w+")
PADDING = re.compile(r"^( *)pass\n(?=\1\S)", re.MULTILINE)
TO_KEEP = ("print(", "seen = ")  # what lets children be compared adds no coverage


def minimised(text: str, still_covers: Callable[[Sequence[str]], list[bool]] | None) -> str:
    """The program without the statements that it seems not to need. The caller checks the result."""
    source = Source(text)
    if still_covers and len(source.lines) > SMALL_LINES:
        deletions = _largest_deletions(source)
        verdicts = still_covers([apply(source.text, [deletion]) for deletion in deletions])
        needless: list[Edit] = []
        for deletion, covers in zip(deletions, verdicts, strict=True):
            if covers and not any(map(deletion.overlaps, needless)):
                needless.append(deletion)
        if needless:
            source = Source(apply(source.text, needless))
    return PADDING.sub("", _without_unused_definitions(source))


def _largest_deletions(source: Source) -> list[Edit]:
    """Of the statements in loops, which are what makes a program slow and keeps definitions in use."""
    in_loops = []
    pending = [statement for loop in source.nodes.of(ast.For, ast.While) for statement in loop.body]
    for statement in pending:
        if isinstance(statement, ast.Try):
            pending += statement.body
        elif source.has_own_lines(statement) and not source.text_of(statement).startswith(TO_KEEP):
            in_loops.append(source.delete(statement))
    return sorted(set(in_loops), key=lambda edit: (edit.start - edit.end, edit.start))[:MAX_TRIALS]


def _without_unused_definitions(source: Source) -> str:
    mentions = Counter(NAME.findall(source.text))
    deletions: list[Edit] = []
    definitions = source.nodes.of(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.Import)
    for statement in sorted(definitions, key=lambda node: -node.lineno):
        owner = source.nodes.parent(statement)
        if not isinstance(owner, ast.Module | ast.FunctionDef) or not source.has_own_lines(statement):
            continue
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)])
                | ast.Import(names=[ast.alias(name=name, asname=None)])
            ):
                pass
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                pass
            case _:
                continue
        if mentions[name] == 1:
            deletion = source.delete(statement)
            deletions = [other for other in deletions if not other.overlaps(deletion)] + [deletion]
            mentions.subtract(NAME.findall(source.text[deletion.start : deletion.end]))
    return apply(source.text, deletions)
