"""The queries that follow uses. Only the rows of files that name a target are unpacked."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from actors.indexer.queries.names import Row, column, find, select

CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
FEW_TARGETS = 4  # each is one search of all files; more are searched for by their package
IN_LIST = "IN (SELECT value FROM json_each(?))"


class _Graph:
    def __init__(self, index: sqlite3.Connection) -> None:
        self.index = index
        self._searched: set[str] = set()
        self._named: dict[str, set[str]] = {}
        self._unpacked: dict[tuple[str, str], dict[str, list[Any]]] = {}

    def by_target(self, kind: str, file: str) -> dict[str, list[Any]]:
        """A file's rows of a packed table, each as its line, its scope's name, and the row."""
        if (kind, file) not in self._unpacked:
            found = self._unpacked[kind, file] = defaultdict(list)
            packed = "SELECT rows FROM packed WHERE file = ?1 AND kind ="
            statement = f"SELECT ({packed} ?2), ({packed} 'scopes'), rows FROM targets WHERE file = ?1"
            rows, scopes, targets = (
                json.loads(each or "[]") for each in self.index.execute(statement, (file, kind)).fetchone()
            )
            for row in rows:
                if target := targets[row[-1]]:
                    found[target].append((row[0], scopes[row[1]], row))
        return self._unpacked[kind, file]

    def sites(self, targets: Iterable[str], *kinds: str) -> Iterator[tuple[str, str, int, str]]:
        """The target, file, line and scope of each row that has one of the targets."""
        wanted = set(targets)
        # Unpacking a file's targets is only worth it if their text holds one that might be wanted.
        packages = {each: json.dumps("".join(each.partition(".")[:2]))[:-1] for each in wanted}
        pending = [each for each in wanted if packages[each] not in self._searched]
        starts = {json.dumps(each) if len(pending) <= FEW_TARGETS else packages[each] for each in pending}
        for start in starts - self._searched:
            for file, rows in self.index.execute(
                "SELECT file, rows FROM targets WHERE instr(rows, ?)", [start]
            ):
                if file not in self._named:
                    self._named[file] = set(json.loads(rows))
        self._searched |= starts
        for file, named in self._named.items():
            for target in wanted & named:
                for kind in kinds:
                    for lines, scope, _ in self.by_target(kind, file).get(target, ()):
                        for line in lines if type(lines) is list else [lines]:
                            yield target, file, line, scope

    @cached_property
    def bases(self) -> list[tuple[str, str, str, int]]:
        return self.index.execute("SELECT name, base, file, line FROM bases").fetchall()

    @cached_property
    def guesses(self) -> dict[str, str]:
        return dict(self.index.execute("SELECT name, target FROM guesses"))

    def relatives(self, names: Iterable[str], *, up: bool) -> dict[str, tuple[str, str, int]]:
        """Each ancestor or descendant, with the class it is reached from and the subclass's place."""
        steps = defaultdict(list)
        for name, base, file, line in self.bases:
            steps[name if up else base].append((base if up else name, file, line))
        found, pending = {}, list(names)
        for name in pending:
            for relative, file, line in steps[name]:
                if relative not in found:
                    found[relative] = (name, file, line)
                    pending.append(relative)
        return found

    def aliases(self, names: list[str]) -> dict[str, bool]:
        """The targets through which the names may be reached, and whether each is only a guess."""
        found = dict.fromkeys(names, False)
        members = column(
            self.index,
            f"SELECT name FROM symbols WHERE kind = 'method' AND name {IN_LIST}",
            json.dumps(names),
        )
        for name in members:
            owner, _, method = name.rpartition(".")
            if method in CONSTRUCTORS:
                heirs = self.relatives([owner], up=False)
                overriding = column(
                    self.index,
                    f"SELECT name FROM symbols WHERE name {IN_LIST}",
                    json.dumps([f"{heir}.{method}" for heir in heirs]),
                )
                others = [each.rpartition(".")[0] for each in overriding]
                found |= dict.fromkeys({owner, *heirs} - {*others, *self.relatives(others, up=False)}, False)
                continue
            guesses = [f"{each}.{method}" for each in self.relatives([owner], up=True)]
            if not any(hasattr(kind, method) for kind in (dict, list, set, str)):
                guesses.append(f"?.{method}")
            found = dict.fromkeys(guesses, True) | found
        return found

    def dependents(self, targets: Iterable[str]) -> list[tuple[str, str, int, str]]:
        statement = f"SELECT target, file, line, scope FROM dependencies WHERE target {IN_LIST}"
        return self.index.execute(statement, [json.dumps(list(targets))]).fetchall()


def _in_order(rows: Iterable[Row]) -> list[Row]:
    distinct = {tuple(row.values()): row for row in rows}
    return sorted(distinct.values(), key=lambda row: (row["file"], row["line"], row["name"]))


def _users(graph: _Graph, typed: str, *kinds: str) -> list[Row]:
    guessed = graph.aliases(find(graph.index, typed))
    sites = (*graph.sites(guessed, *kinds), *(graph.dependents(guessed) if "calls" in kinds else ()))
    return _in_order(
        {"name": scope, "file": file, "line": line, "guess": guessed[target]}
        for target, file, line, scope in sites
    )


def callers(index: sqlite3.Connection, typed: str) -> list[Row]:
    graph = _Graph(index)
    called = _users(graph, typed, "calls")
    places = {(row["file"], row["line"]) for row in called}
    bare = [row for row in _users(graph, typed, "decorators") if (row["file"], row["line"]) not in places]
    return _in_order(called + bare)


def references(index: sqlite3.Connection, typed: str) -> list[Row]:
    return _users(_Graph(index), typed, "uses", "imports")


def callees(index: sqlite3.Connection, typed: str) -> list[Row]:
    graph, names, rows = _Graph(index), find(index, typed), []
    for file in column(index, f"SELECT DISTINCT file FROM symbols WHERE name {IN_LIST}", json.dumps(names)):
        for target, calls in graph.by_target("calls", file).items():
            for line, scope, row in calls:
                if scope in names:
                    name = graph.guesses.get(target, row[3]) if target[0] == "?" else target
                    rows.append({"name": name, "file": file, "line": line, "guess": target[0] == "?"})
    depends = f"SELECT target AS name, file, line FROM dependencies WHERE target NOT NULL AND scope {IN_LIST}"
    return _in_order(rows + [row | {"guess": False} for row in select(index, depends, json.dumps(names))])


def _modules(index: sqlite3.Connection, typed: str) -> list[str]:
    return column(
        index, "SELECT module FROM files WHERE path = ? AND module NOT NULL", typed.removeprefix("./")
    ) or find(index, typed)


def imports(index: sqlite3.Connection, typed: str) -> list[Row]:
    rows = []
    for file in column(
        index, f"SELECT DISTINCT file FROM symbols WHERE name {IN_LIST}", json.dumps(_modules(index, typed))
    ):
        rows += select(
            index,
            "SELECT module || coalesce('.' || name, '') AS name, target, file, line "
            "FROM imports WHERE file = ?",
            file,
        )
    return _in_order(rows)


def importers(index: sqlite3.Connection, typed: str) -> list[Row]:
    """The modules that import a name, or anything from inside it."""
    graph, rows = _Graph(index), []
    for name in _modules(index, typed):
        holders = "SELECT file FROM packed WHERE kind = 'imports' AND instr(rows, ?)"
        files = set(column(index, holders, json.dumps(name)[:-1]))
        files.update(file for _, file, _, _ in graph.sites([name], "imports"))
        for file in files:
            for target, found in graph.by_target("imports", file).items():
                for line, _, (_, _, module, member, *_) in found:
                    written = f"{module}.{member}" if member else module
                    if name == target or f"{written}.".startswith(f"{name}."):
                        rows.append({"name": "", "imports": written, "file": file, "line": line})
    modules = dict(index.execute("SELECT path, module FROM files"))
    return _in_order(row | {"name": modules[row["file"]]} for row in rows)


def subclasses(index: sqlite3.Connection, typed: str) -> list[Row]:
    found = _Graph(index).relatives(find(index, typed), up=False)
    return _in_order(
        {"name": name, "base": base, "file": file, "line": line} for name, (base, file, line) in found.items()
    )


def impact(index: sqlite3.Connection, typed: str, max_depth: int | None = None) -> list[Row]:
    """What uses the symbol, what uses those, and so on. Only the first step may be a guess."""
    graph, names = _Graph(index), find(index, typed)
    inside = "SELECT name FROM symbols WHERE name > ? AND name < ?"
    names += [member for name in names for member in column(index, inside, f"{name}.", f"{name}/")]
    frontier = graph.aliases(names) if len(names) == 1 else dict.fromkeys(names, False)
    modules = set(column(index, "SELECT module FROM files"))
    seen, rows, depth = set(names), [], 0
    while frontier and depth != max_depth:
        depth += 1
        sites = [*graph.sites(frontier, "uses", "decorators"), *graph.dependents(frontier)]
        sites += [(base, file, line, name) for name, base, file, line in graph.bases if base in frontier]
        reached = {}
        for target, file, line, scope in sorted(
            sites, key=lambda site: (frontier[site[0]], site[1:], site[0])
        ):
            if scope not in seen:
                seen.add(scope)
                guess = frontier[target]
                rows.append(
                    {
                        "name": scope,
                        "depth": depth,
                        "via": target.lstrip("?."),
                        "guess": guess,
                        "file": file,
                        "line": line,
                    }
                )
                if not guess and scope not in modules:
                    reached[scope] = False
        frontier = reached
    roles = dict(
        index.execute(
            "SELECT handler, 'route' FROM routes UNION ALL SELECT name, 'test' FROM tests "
            "UNION ALL SELECT name, 'task' FROM tasks"
        )
    )
    return [row | {"role": roles.get(row["name"])} for row in rows]
