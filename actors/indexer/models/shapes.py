"""A model, whatever its framework."""

from typing import NamedTuple

from actors.indexer.vocabulary import Definition


class Field(NamedTuple):
    place: Definition
    name: str
    type: str  # empty for a relationship that is no column
    relation: str = ""
    target: str | None = None


class Model(NamedTuple):
    place: Definition
    table: str | None
    framework: str
    fields: list[Field]
