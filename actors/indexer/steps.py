"""One step of linking: a shard's targets, notes and local tables, or one extractor's project tables.

A step starts with nothing resolved, so its rows depend only on what it reads, in whichever process it runs.
"""

from typing import Any, NamedTuple

from actors.indexer.library import Inputs, Library
from actors.indexer.project import Project
from actors.indexer.reader import to_json
from actors.indexer.tables import NOTES, TABLES, Table

# What code that misuses a framework in a way that nobody foresaw may raise. It costs one table, and says so.
BUGS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Step(NamedTuple):
    name: str  # a shard's first file, or an extractor's name
    own: list[str] | None = None  # a shard's files

    def tables(self) -> list[Table]:
        if self.own is not None:
            return [table for table in TABLES.values() if table.stage == "local"]
        return [each for each in TABLES.values() if each.stage == "project" and each.extractor == self.name]


class Linked(NamedTuple):
    step: str
    targets: dict[str, str]  # by file
    rows: dict[str, list[Any]]  # by table, with `notes` and `steps`


def shard_step(own: list[str]) -> Step:
    """A script without a suffix could have an extractor's name."""
    return Step(own[0] if "." in own[0] else f"./{own[0]}", own)


def extractor_steps() -> list[Step]:
    return list(map(Step, {table.extractor: 0 for table in TABLES.values() if table.stage == "project"}))


def run_step(library: Library, step: Step) -> Linked:
    name, own = step
    project = Project(inputs := Inputs(library, own))
    targets = {file: to_json(project.targets(file)) for file in own or ()}
    notes = project.postings() | {kind: note(project) for kind, note in NOTES.items()} if own else {}
    rows: dict[str, list[Any]] = {"notes": [(kind, name, to_json(value)) for kind, value in notes.items()]}
    failures = {}
    for table in step.tables():
        try:
            found = [(at.file, at.line, *map(_cell, cells), name) for at, *cells in table.rows(project)]
        except BUGS as error:
            failures[f"(table {table.name})"] = f"left incomplete by a bug in backedge: {error!r}"
        else:
            rows[table.name] = found
            inputs.files.update(row[0] for row in rows[table.name])  # whose lines the rows have
    rows["steps"] = [(name, to_json(inputs.record(project.entities.names_sought())), to_json(failures))]
    return Linked(name, targets, rows)


def _cell(value: object) -> object:
    return to_json(value) if type(value) is list or type(value) is dict else value
