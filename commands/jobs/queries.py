"""Answers each query, and prints the answer. It reads the database directly, without the actor runtime."""

import gc
import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from commands.jobs.index_start import chosen
from commands.output import print_json, print_table, say

LONG_LINES, HIGH_COMPLEXITY, DUPLICATE_LINES = 60, 12, 6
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


class Queries:
    def __init__(self, db: Path | None = None, config: Path | None = None, as_json: bool = False) -> None:
        self._database, self._as_json = chosen(config, Path(), db)[1], as_json

    def _ask(self, query: str, *arguments: object) -> Any:
        from actors.indexer.database import reading

        gc.disable()  # the rows live until the process ends
        gc.freeze()
        module, _, function = query.partition(".")
        with reading(self._database) as index:
            return getattr(import_module(f"actors.indexer.queries.{module}"), function)(index, *arguments)

    def _show(self, rows: list[dict[str, Any]]) -> None:
        if self._as_json:
            print_json(rows)
        elif not rows:
            say("nothing found")
        else:
            plain = not any(isinstance(cell, list | bool) for cell in rows[0].values())
            cells = (list(row.values() if plain else map(_cell, row.values())) for row in rows)
            print_table(list(rows[0]), cells)

    def listing(self, query: str, pattern: str = "") -> None:
        self._show(self._ask(f"listings.{query}", pattern))

    def relation(self, query: str, name: str, *, certain: bool = False) -> None:
        self._show([row for row in self._ask(f"graph.{query}", name) if not (certain and row.get("guess"))])

    def symbols(self, pattern: str = "", kind: str = "") -> None:
        if self._as_json:
            sys.stdout.buffer.writelines([self._ask("listings.symbols_json", pattern, kind), b"\n"])
            sys.stdout.flush()
        else:
            self._show(self._ask("listings.symbols", pattern, kind))

    def impact(self, name: str, depth: int | None = None) -> None:
        self._show(self._ask("graph.impact", name, depth))

    def complex(self, lines: int = LONG_LINES, complexity: int = HIGH_COMPLEXITY) -> None:
        self._show(self._ask("listings.complex_functions", lines, complexity))

    def duplicates(self, lines: int = DUPLICATE_LINES) -> None:
        groups = self._ask("listings.duplicate_groups", lines)
        self._show([{"group": number} | row for number, group in enumerate(groups, 1) for row in group])

    def cfg(self, name: str, *, dot: bool = False) -> None:
        graphs = self._ask("listings.cfg", name)
        if self._as_json:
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
            self._show([block | {"to": leaving[block["block"]]} for block in graph["blocks"]])

    def sql(self, statement: str) -> None:
        columns, rows = self._ask("listings.sql", statement)
        if self._as_json:
            keys = [f"{name}:{at}" if name in columns[:at] else name for at, name in enumerate(columns)]
            print_json([dict(zip(keys, row, strict=True)) for row in rows])
        else:
            print_table(columns, rows)


def _cell(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(": ".join(item.values()) if isinstance(item, dict) else item for item in value)
    return ("yes" if value else "") if isinstance(value, bool) else value


def _graphviz(graph: dict[str, Any]) -> str:
    lines = [f"digraph {json.dumps(graph['name'], ensure_ascii=False)} {{", "  node [shape=box];"]
    lines += [
        '  {block} [label="{kind}\\n{line}-{end_line}"];'.format_map(block) for block in graph["blocks"]
    ]
    lines += ['  {source} -> {target} [label="{kind}"];'.format_map(edge) for edge in graph["edges"]]
    return "\n".join([*lines, "}"])
