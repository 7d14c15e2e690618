"""The database's schema, made from the extractors' tables."""

from actors.indexer.tables import TABLES, Table

BOOKKEEPING = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value)",
    "CREATE TABLE files (path TEXT PRIMARY KEY, module TEXT, skipped TEXT, stamp, imported, variables)",
    "CREATE TABLE packed (kind TEXT, file TEXT, rows TEXT)",
    "CREATE UNIQUE INDEX packed_by_file ON packed (file, kind)",
    "CREATE TABLE targets (file TEXT PRIMARY KEY, rows TEXT)",
    "CREATE TABLE steps (name TEXT PRIMARY KEY, inputs TEXT, failures TEXT)",
    "CREATE TABLE notes (kind TEXT, step TEXT, value TEXT, PRIMARY KEY (kind, step))",
    "CREATE VIEW guesses AS SELECT '?.' || key AS name, member.value || '.' || key AS target "
    "FROM notes, json_each(notes.value) AS member WHERE kind = 'member_owners' "
    "GROUP BY key HAVING count(*) = 1 AND member.value <> ''",
)
VIEWS = {
    "functions": (
        "Each function and method.",
        "SELECT * FROM symbols WHERE kind IN ('function', 'method')",
    ),
    "classes": ("Each class.", "SELECT file, line, end_line, name FROM symbols WHERE kind = 'class'"),
    "cfg_blocks": (
        "The blocks of the function `scope` that starts on `function_line`. 0 is the entry and 1 the exit.",
        "SELECT file, json_extract(value, '$[1]') AS line, json_extract(value, '$[2]') AS end_line, "
        "scope, "
        "line AS function_line, key AS block, "
        "json_extract(value, '$[0]') AS kind FROM cfgs, json_each(blocks)",
    ),
    "cfg_edges": (
        "`kind` is `next`, `true`, `false`, `back`, `break`, `continue`, `return`, `raise` or `exception`.",
        "SELECT file, line, scope, json_extract(edge.value, '$[0]') AS source, block.key AS target, "
        "json_extract(edge.value, '$[1]') AS kind "
        "FROM cfgs, json_each(blocks) AS block, json_each(block.value, '$[3]') AS edge",
    ),
}


def statements() -> list[str]:
    found = list(BOOKKEEPING)
    for table in TABLES.values():
        if table.stage == "packed":
            found.append(_view(table))
        else:
            columns = ", ".join(f'"{column}"' for column in table.columns) + ", step" * table.is_linked
            found.append(f"CREATE TABLE {table.name} (file TEXT, line INTEGER, {columns})")
            if table.indexed:  # a file's rows come together, so this one is cheap to keep up
                found.append(f"CREATE INDEX {table.name}_by_place ON {table.name} (file, line)")
    return found + [f"CREATE VIEW {name} AS {select}" for name, (_, select) in VIEWS.items()]


def indexes() -> list[str]:
    """Made after the first rows are in, which is faster."""
    return [
        f"CREATE INDEX IF NOT EXISTS {table.name}_by_{table.indexed} ON {table.name} ({table.indexed})"
        for table in TABLES.values()
        if table.indexed
    ]


def _view(table: Table) -> str:
    columns, joins, guesses = ["packed.file AS file", "line.value AS line"], "", ""
    for position, name in enumerate(table.columns, 1):
        cell = f"json_extract(item.value, '$[{position}]')"
        if name == "scope":
            joins += " CROSS JOIN packed AS scopes ON scopes.file = packed.file AND scopes.kind = 'scopes'"
            cell = f"json_extract(scopes.rows, '$[' || {cell} || ']')"
        elif name == "target":
            joins += " CROSS JOIN targets ON targets.file = packed.file"
            marked = f"json_extract(targets.rows, '$[' || {cell} || ']')"
            guesses = f" LEFT JOIN guesses ON guesses.name = {marked}"
            columns.append(
                f"CASE WHEN {marked} GLOB '[?]*' THEN guesses.target ELSE nullif({marked}, '') END AS target"
            )
            cell, name = f"{marked} GLOB '[?]*'", "guess"
        columns.append(f'{cell} AS "{name}"')
    return (
        f"CREATE VIEW {table.name} AS SELECT {', '.join(columns)} FROM packed{joins} "
        f"CROSS JOIN json_each(packed.rows) AS item{guesses} "
        f"CROSS JOIN json_each(item.value, '$[0]') AS line WHERE packed.kind = '{table.name}'"
    )
