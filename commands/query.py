"""`query`: questions to the index. They read the database directly, without the actor runtime."""

import gc
import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from commands.index import DbOption, chosen
from commands.options import ConfigOption, JsonOption
from commands.output import print_json, print_table, say

app = typer.Typer(help="Ask the index a question.", no_args_is_help=True, rich_markup_mode=None)

Name = Annotated[
    str, typer.Argument(help="A dotted name, or its last parts: shop.models.Order, Order.total.")
]
Pattern = Annotated[str, typer.Argument(help="Only rows with this text, or that match this * pattern.")]
Run = Callable[..., None]

LISTINGS = {
    "routes": "Web routes, with their full paths, methods and handlers.",
    "models": "Database models, with their tables and fields.",
    "tasks": "Celery tasks.",
    "tests": "Tests, as pytest and unittest collect them.",
    "security": "Places for a security review; the pattern picks a kind, such as sql or shell.",
    "unused": "Functions, methods and classes that nothing uses.",
}
RELATIONS = {
    "callers": "Where a function is called, or a class is constructed; Depends(f) counts.",
    "callees": "What a function calls.",
    "references": "Each place that names a symbol, called or not.",
    "imports": "What a module or file imports.",
    "importers": "The modules that import a module, or a name.",
    "subclasses": "A class's subclasses, direct or not.",
}


def ask(config: Path | None, db: Path | None, query: str, *arguments: object) -> Any:
    from actors.indexer.database import reading

    gc.disable()  # the rows live until the process ends
    gc.freeze()
    module, _, function = query.partition(".")
    with reading(chosen(config, Path(), db)[1]) as index:
        return getattr(import_module(f"actors.indexer.queries.{module}"), function)(index, *arguments)


def show(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        say("nothing found")
    else:
        plain = not any(isinstance(cell, list | bool) for cell in rows[0].values())
        print_table(
            list(rows[0]), (list(row.values() if plain else map(_cell, row.values())) for row in rows)
        )


def _cell(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(": ".join(item.values()) if isinstance(item, dict) else item for item in value)
    return ("yes" if value else "") if isinstance(value, bool) else value


def _listing(query: str) -> Run:
    def run(
        pattern: Pattern = "", db: DbOption = None, config: ConfigOption = None, as_json: JsonOption = False
    ) -> None:
        show(ask(config, db, f"listings.{query}", pattern), as_json)

    return run


def _relation(query: str) -> Run:
    def run(
        name: Name,
        certain: Annotated[bool, typer.Option("--certain", help="Leave out guesses.")] = False,
        db: DbOption = None,
        config: ConfigOption = None,
        as_json: JsonOption = False,
    ) -> None:
        rows = ask(config, db, f"graph.{query}", name)
        show([row for row in rows if not (certain and row.get("guess"))], as_json)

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
    if as_json:
        sys.stdout.buffer.writelines([ask(config, db, "listings.symbols_json", pattern, kind), b"\n"])
        sys.stdout.flush()
    else:
        show(ask(config, db, "listings.symbols", pattern, kind), as_json)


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
    show(ask(config, db, "graph.impact", name, depth), as_json)


@app.command("complex")
def complex_functions(
    lines: Annotated[int, typer.Option(min=1, help="At least this long, or...")] = 60,
    complexity: Annotated[int, typer.Option(min=1, help="...at least this complex.")] = 12,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Long or complex functions."""
    show(ask(config, db, "listings.complex_functions", lines, complexity), as_json)


@app.command()
def duplicates(
    lines: Annotated[int, typer.Option(min=3, help="Of at least this many lines of code.")] = 6,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Functions with the same body."""
    groups = ask(config, db, "listings.duplicate_groups", lines)
    show([{"group": number} | row for number, group in enumerate(groups, 1) for row in group], as_json)


@app.command()
def cfg(
    name: Name,
    dot: Annotated[bool, typer.Option("--dot", "--graphviz", help="Print Graphviz source.")] = False,
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """A function's control-flow graph."""
    graphs = ask(config, db, "listings.cfg", name)
    if as_json:
        print_json(graphs)
        return
    for graph in graphs:
        if dot:
            print(_graphviz(graph))
            continue
        leaving: dict[int, list[str]] = {block["block"]: [] for block in graph["blocks"]}
        for edge in graph["edges"]:
            leaving[edge["source"]].append(f"{edge['target']} ({edge['kind']})")
        say(f"{graph['name']} has complexity {graph['complexity']}")
        show([block | {"to": leaving[block["block"]]} for block in graph["blocks"]], as_json=False)


def _graphviz(graph: dict[str, Any]) -> str:
    lines = [f"digraph {json.dumps(graph['name'], ensure_ascii=False)} {{", "  node [shape=box];"]
    lines += [
        '  {block} [label="{kind}\\n{line}-{end_line}"];'.format_map(block) for block in graph["blocks"]
    ]
    lines += ['  {source} -> {target} [label="{kind}"];'.format_map(edge) for edge in graph["edges"]]
    return "\n".join([*lines, "}"])


@app.command()
def sql(
    statement: Annotated[str, typer.Argument(help="One SELECT. docs/index-schema.md lists the tables.")],
    db: DbOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run read-only SQL."""
    columns, rows = ask(config, db, "listings.sql", statement)
    if as_json:
        keys = [f"{name}:{place}" if name in columns[:place] else name for place, name in enumerate(columns)]
        print_json([dict(zip(keys, row, strict=True)) for row in rows])
    else:
        print_table(columns, rows)
