"""The queries that list rows. A `pattern` is a substring, or a glob if it has `*`."""

import json
import sqlite3
from collections import defaultdict
from itertools import groupby
from operator import itemgetter

from actors.indexer.queries.names import Row, column, find, select
from supervisor.errors import BadInput

FUNCTION = "name, file, line, end_line, complexity"
READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
HARMLESS_PRAGMAS = ("table_info", "table_xinfo", "table_list", "index_list", "index_info")


def _matches(field: str, pattern: str) -> tuple[str, str]:
    """An SQL condition, and its one parameter."""
    if "*" in pattern:
        return f"{field} GLOB ?", pattern.replace("[", "[[]")
    return f"instr(coalesce({field}, ''), ?)", pattern


def _matching(index: sqlite3.Connection, columns: str, source: str, field: str, pattern: str) -> list[Row]:
    test, parameter = _matches(field, pattern)
    return select(index, f"SELECT {columns} FROM {source} WHERE {test} ORDER BY file, line", parameter)


def symbols_json(index: sqlite3.Connection, pattern: str = "", kind: str = "") -> bytes:
    """There can be hundreds of thousands, which SQLite encodes in a third of the time of fetching them."""
    test, parameter = _matches("name", pattern)
    encoded = "group_concat(json_object('name', name, 'kind', kind, 'file', file, 'line', line))"
    rows = f"symbols INDEXED BY symbols_by_place WHERE {test} AND ? IN ('', kind)"  # so in order of line
    by_file = column(index, f"SELECT CAST({encoded} AS BLOB) FROM {rows} GROUP BY file", parameter, kind)
    return b"[%b]" % b",".join(by_file)


def symbols(index: sqlite3.Connection, pattern: str = "", kind: str = "") -> list[Row]:
    return list(json.loads(symbols_json(index, pattern, kind)))


def routes(index: sqlite3.Connection, pattern: str = "") -> list[Row]:
    rows = _matching(index, "path, methods, handler, file, line", "routes", "path", pattern)
    return [row | {"methods": json.loads(row["methods"])} for row in rows]


def models(index: sqlite3.Connection, pattern: str = "") -> list[Row]:
    fields = defaultdict(list)
    for model, name, kind in index.execute("SELECT model, name, type FROM model_fields"):
        fields[model].append({"name": name, "type": kind})
    concrete = "(SELECT * FROM models WHERE table_name NOT NULL)"
    rows = _matching(
        index, 'name, table_name AS "table", NULL AS fields, file, line', concrete, "name", pattern
    )
    return [row | {"fields": fields[row["name"]]} for row in rows]


def tasks(index: sqlite3.Connection, pattern: str = "") -> list[Row]:
    return _matching(index, "task AS name, name AS function, file, line", "tasks", "task", pattern)


def tests(index: sqlite3.Connection, pattern: str) -> list[Row]:
    return _matching(index, "name, node_id, file, line", "tests", "name", pattern)


def security(index: sqlite3.Connection, pattern: str = "") -> list[Row]:
    rows = _matching(index, "kind, name, detail, guess, file, line", "security", "kind", pattern)
    return [row | {"guess": bool(row["guess"])} for row in rows]


def unused(index: sqlite3.Connection, pattern: str = "") -> list[Row]:
    end = "(SELECT end_line FROM symbols WHERE name = unused.name AND line = unused.line) AS end_line"
    return _matching(index, f"name, kind, file, line, {end}", "unused", "name", pattern)


def complex_functions(index: sqlite3.Connection, min_lines: int, min_complexity: int) -> list[Row]:
    where = "end_line - line + 1 >= ? OR complexity >= ?"
    statement = f"SELECT {FUNCTION} FROM functions WHERE {where} ORDER BY complexity DESC, file, line"
    return select(index, statement, min_lines, min_complexity)


def duplicate_groups(index: sqlite3.Connection, min_lines: int) -> list[list[Row]]:
    long_enough = f"SELECT fingerprint, {FUNCTION} FROM symbols WHERE body_lines >= ? ORDER BY 1, file, line"
    runs = (list(run) for _, run in groupby(index.execute(long_enough, [min_lines]), key=itemgetter(0)))
    groups = [
        [
            {"name": name, "file": file, "line": line, "end_line": end, "complexity": complexity}
            for _, name, file, line, end, complexity in run
        ]
        for run in runs
        if len(run) > 1 and run[0][0] is not None
    ]
    return sorted(groups, key=lambda g: g[0]["line"] - g[0]["end_line"])


def cfg(index: sqlite3.Connection, typed: str) -> list[Row]:
    """One graph for each definition of the function."""
    names = find(index, typed)
    if len(names) > 1:
        raise BadInput(f"{typed} may be {', '.join(names[:8])}{', ...' * (len(names) > 8)}. Name one.")
    graphs = select(index, f"SELECT {FUNCTION} FROM functions WHERE name = ?", names[0])
    if not graphs:
        raise BadInput(f"{names[0]} is not a function of the indexed code")
    for graph in graphs:
        stored = "SELECT blocks FROM cfgs WHERE file = ? AND line = ? AND scope = ?"
        blocks = json.loads(column(index, stored, graph["file"], graph["line"], graph["name"])[0])
        graph["blocks"] = [
            {"block": number, "kind": kind, "line": line, "end_line": end}
            for number, (kind, line, end, _) in enumerate(blocks)
        ]
        edges = sorted(
            (source, target, kind) for target, block in enumerate(blocks) for source, kind in block[3]
        )
        graph["edges"] = [
            {"source": source, "target": target, "kind": kind} for source, target, kind in edges
        ]
    return graphs


def sql(index: sqlite3.Connection, statement: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """The columns and rows of a user's statement, which may only read."""

    def authorize(action: int, first: str | None, *_: str | None) -> int:
        # The first use of json_each asks to update sqlite_master. `query_only` stops any real write.
        harmless = first in HARMLESS_PRAGMAS or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
        return (
            sqlite3.SQLITE_OK
            if action in READS or (harmless and action != sqlite3.SQLITE_ATTACH)
            else sqlite3.SQLITE_DENY
        )

    index.set_authorizer(authorize)
    index.set_progress_handler(lambda: 0, 100_000)  # lets Ctrl-C through
    try:
        cursor = index.execute(statement)
        return [each[0] for each in cursor.description or ()], cursor.fetchall()
    except (sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY) or "authorized" in str(error):
            raise BadInput("SQL: the index is read-only, so only SELECT is allowed") from None
        if code == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR):
            raise
        raise BadInput(f"SQL: {error}") from None
