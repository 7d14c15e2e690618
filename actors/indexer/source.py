"""One parsed file, as the extractors see it."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from actors.indexer.namespaces import DEFINITIONS, FUNCTIONS, Namespace
from syntax.nodes import SCOPES, NodeCache

MAX_TEXT = 200  # characters of source quoted in a row


class Module(NamedTuple):
    path: str  # relative to the indexed folder
    key: str  # the module's name, with slashes
    renames: dict[str, str]  # imported top-level names that mean a module of another name here


class Import(NamedTuple):
    line: int
    scope: Namespace
    module: str
    name: str | None
    alias: str  # the name that it binds
    ref: str


class SourceFile:
    def __init__(self, module: Module, text: str) -> None:
        self.module = module
        self.nodes = NodeCache(ast.parse(text))
        self.lines = text.split("\n")
        self.refs = defaultdict(count(1).__next__, {"": 0})  # packed rows hold refs by number
        self.imports: list[Import] = []
        self.top_names: set[str] = set()  # imported by absolute name
        self.scopes: list[Namespace] = []
        self.functions: list[Namespace] = []
        self.classes: list[Namespace] = []
        self._holders: dict[type, list[Namespace]] = defaultdict(list)  # the scopes with nodes of a type
        self._add_scopes()

    def each(self, kind: type) -> Sequence[tuple[Namespace, list[Any]]]:
        """The nodes of one type, grouped by scope."""
        return [(scope, scope.nodes[kind]) for scope in self._holders[kind]]

    def all(self, *kinds: type) -> list[tuple[Namespace, Any]]:
        return [
            (scope, node) for kind in kinds for scope in self._holders[kind] for node in scope.nodes[kind]
        ]

    def text(self, node: Any) -> str:
        """The node's source on one line, cut short if it is long."""
        if type(node) is ast.Name:
            name: str = node.id
            return name
        first, last, start, end = node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
        if first == last and end - start <= MAX_TEXT:
            line: str = self.lines[first - 1]
            if line.isascii():
                return line[start:end]
        lines = self.lines[first - 1 : min(last, first + 8)]
        if whole := len(lines) == last - first + 1:
            lines[-1] = self._cut(lines[-1], 0 if len(lines) > 1 else start, end)
        if len(lines) > 1:
            lines[0] = self._cut(lines[0], start, None)
        text = " ".join(map(str.strip, lines))
        return text if whole and len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}..."

    def _cut(self, line: str, start: int, end: int | None) -> str:
        """Columns count bytes. Encoding a very long line for each of its nodes would take quadratic time."""
        if line.isascii():
            return line[start : min(end or len(line), start + 2 * MAX_TEXT)]
        return line.encode()[start:end].decode() if len(line) < 10_000 else "..."

    def _add_scopes(self) -> None:
        parents: dict[ast.AST, Namespace] = {}
        holders = self._holders
        for node, nodes in self.nodes.scopes.items():
            parent = parents.get(node)
            if parent is None:
                scope = Namespace(node, nodes, self.module.key, 0, None)
            elif isinstance(node, DEFINITIONS):
                scope = Namespace(node, nodes, f"{parent.key}.{node.name}", len(self.scopes), parent)
                (self.functions if isinstance(node, FUNCTIONS) else self.classes).append(scope)
            else:  # what a lambda does is put down to the definition around it
                scope = Namespace(node, nodes, parent.key, parent.number, parent)
            self.scopes.append(scope)
            bound = {}
            for kind in nodes:
                holders[kind].append(scope)
                if kind in SCOPES:
                    for member in nodes[kind]:
                        parents[member] = scope
                        if kind is not ast.Lambda:
                            bound[member.name] = f"{scope.key}.{member.name}"
            if ast.Import in nodes or ast.ImportFrom in nodes:
                bound = self._read_imports(scope, bound)
            scope.bind(bound)

    def _read_imports(self, scope: Namespace, defined: dict[str, str]) -> dict[str, str]:
        found = []
        for node in scope.of(ast.Import):
            for alias in node.names:
                module, top = self._absolute(alias.name), alias.name.partition(".")[0]
                ref = module if alias.asname else self._absolute(top)
                found.append(Import(node.lineno, scope, module, None, alias.asname or top, ref))
        for node in scope.of(ast.ImportFrom):
            module = self._relative(node.level, node.module) if node.level else self._absolute(node.module)
            for alias in node.names:
                ref = f"{module}.{alias.name}" if module else alias.name
                found.append(Import(node.lineno, scope, module, alias.name, alias.asname or alias.name, ref))
        found.sort(key=lambda each: each.line)
        self.imports += found
        # The first import wins, as in `try: import fast; except ImportError: import slow`.
        bound = {each.alias: each.ref for each in reversed(found)} | defined
        if scope.parent is None:  # `facts` weighs an import against an assignment
            for name in bound.keys() & scope.assigned.keys():
                del bound[name]
        return bound

    def _absolute(self, dotted: str) -> str:
        top, *rest = dotted.split(".")
        self.top_names.add(top)
        return "/".join(filter(None, [self.module.renames.get(top, top), *rest]))

    def _relative(self, level: int, dotted: str | None) -> str:
        parts = self.module.key.split("/")
        climb = level - (self.module.path.rpartition("/")[2] == "__init__.py")
        return "/".join(parts[: max(len(parts) - climb, 0)] + (dotted.split(".") if dotted else []))
