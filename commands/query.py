"""`query`: questions to the index."""

from collections.abc import Callable
from typing import Annotated

import typer

from commands.index import DbOption
from commands.jobs.queries import DUPLICATE_LINES, HIGH_COMPLEXITY, LISTINGS, LONG_LINES, RELATIONS, Queries
from commands.options import ConfigOption, JsonOption

app = typer.Typer(help="Ask the index a question.", no_args_is_help=True, rich_markup_mode=None)

Name = Annotated[
    str, typer.Argument(help="A dotted name, or its last parts: shop.models.Order, Order.total.")
]
Pattern = Annotated[str, typer.Argument(help="Only rows with this text, or that match this * pattern.")]
Run = Callable[..., None]


def _listing(query: str) -> Run:
    def run(
        pattern: Pattern = "", db: DbOption = None, config: ConfigOption = None, as_json: JsonOption = False
    ) -> None:
        Queries(db, config, as_json).listing(query, pattern)

    return run


def _relation(query: str) -> Run:
    def run(
        name: Name,
        certain: Annotated[bool, typer.Option("--certain", help="Leave out guesses.")] = False,
        db: DbOption = None,
        config: ConfigOption = None,
        as_json: JsonOption = False,
    ) -> None:
        Queries(db, config, as_json).relation(query, name, certain=certain)

    return run


@app.command()
def symbols(
    pattern: Pattern = "",
    kind: Annotated[str, typer.Option(help="module, class, function, method or variable.")] = "",
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Modules, classes, functions, methods and variables."""
    if kind not in ("", "module", "class", "function", "method", "variable"):
        raise typer.BadParameter("it is module, class, function, method or variable", param_hint="--kind")
    Queries(db, config, as_json).symbols(pattern, kind)


for _build, _queries in ((_relation, RELATIONS), (_listing, LISTINGS)):
    for _query, _help in _queries.items():
        app.command(_query, help=_help)(_build(_query))


@app.command()
def impact(
    name: Name,
    depth: Annotated[int | None, typer.Option(min=1, help="Stop after this many steps.")] = None,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """What may break if a symbol changes: its users, theirs, and the routes, tasks and tests among them."""
    Queries(db, config, as_json).impact(name, depth)


@app.command("complex")
def complex_functions(
    lines: Annotated[int, typer.Option(min=1, help="At least this long, or...")] = LONG_LINES,
    complexity: Annotated[int, typer.Option(min=1, help="...at least this complex.")] = HIGH_COMPLEXITY,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Long or complex functions."""
    Queries(db, config, as_json).complex(lines, complexity)


@app.command()
def duplicates(
    lines: Annotated[int, typer.Option(min=3, help="Of at least this many lines of code.")] = DUPLICATE_LINES,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Functions with the same body."""
    Queries(db, config, as_json).duplicates(lines)


@app.command()
def cfg(
    name: Name,
    dot: Annotated[bool, typer.Option("--dot", "--graphviz", help="Print Graphviz source.")] = False,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """A function's control-flow graph."""
    Queries(db, config, as_json).cfg(name, dot=dot)


@app.command()
def sql(
    statement: Annotated[str, typer.Argument(help="One SELECT. docs/index-schema.md lists the tables.")],
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run read-only SQL."""
    Queries(db, config, as_json).sql(statement)
