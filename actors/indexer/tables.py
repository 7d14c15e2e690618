"""How an extractor declares a table: by decorating the function that gives its rows.

The function's name is the table's, and its docstring goes into the schema's manual.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

Rows = Iterable[Sequence[Any]]
T = TypeVar("T")
F = TypeVar("F", bound=Callable[[Any], Rows])


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]  # after `file` and `line`
    rows: Callable[[Any], Rows]
    stage: str  # "file", "packed", "local" or "project"
    indexed: str = ""

    @property
    def extractor(self) -> str:
        return self.rows.__module__.rpartition(".")[2]

    @property
    def is_linked(self) -> bool:
        return self.stage in ("local", "project")


TABLES: dict[str, Table] = {}
NOTES: dict[str, Callable[[Any], object]] = {}
WATCHED_METHODS: dict[str, set[str]] = {}  # each with the keywords that make a call matter; "" for any call


def _declare(stage: str, columns: str, indexed: str = "") -> Callable[[F], F]:
    def register(rows: F) -> F:
        TABLES[rows.__name__] = Table(rows.__name__, tuple(columns.split()), rows, stage, indexed)
        return rows

    return register


def file_table(columns: str, indexed: str = "") -> Callable[[F], F]:
    """The function takes a `SourceFile` and gives a list of `(line, *columns)`."""
    return _declare("file", columns, indexed)


def packed_table(columns: str) -> Callable[[F], F]:
    """Like `file_table`, for rows that come by the thousand: a file's are one JSON array behind a view.

    A column `scope` holds a `Namespace.number` and a column `target` a number from `SourceFile.refs`.
    The view shows both as dotted names. A row that has a list for its line stands for one on each.
    """
    return _declare("packed", columns)


def project_table(columns: str, methods: Iterable[str] = ()) -> Callable[[F], F]:
    """The function takes the `Project` and yields `(place, *columns)`; a place has a `file` and a `line`.

    Lists are stored as JSON. `methods` are those whose calls it will ask `Project.method_calls` for. A common
    one is narrowed to the calls with a keyword or on an attribute, as in `update:beat_schedule` and
    `extend:registry`, which keeps the facts small.
    """
    _watch(methods)
    return _declare("project", columns)


def local_table(columns: str, methods: Iterable[str] = ()) -> Callable[[F], F]:
    """Like `project_table`, but the function is called for each shard of files, and again only if it changed.

    The project then lists only the shard's definitions and calls, while lookups still reach every file. Use
    it if a definition's rows do not depend on what other files do with that definition.
    """
    _watch(methods)
    return _declare("local", columns)


def note(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """The function takes a shard's `Project`. What it gives is stored as JSON, for `Library.notes`."""
    NOTES[function.__name__] = function
    return function


def _watch(methods: Iterable[str]) -> None:
    for method, _, keyword in (each.partition(":") for each in methods):
        WATCHED_METHODS.setdefault(method, set()).add(keyword)
