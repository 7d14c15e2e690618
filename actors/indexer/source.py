"""One parsed file, as the extractors see it."""

import ast
from ast import Name
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from actors.indexer.namespaces import DEFINITIONS, Namespace
from syntax.nodes import SCOPES, NodeCache

MAX_TEXT = 200  # characters of source quoted in a row
MAX_LINES = 9
BINDERS = SCOPES | {ast.Import, ast.ImportFrom}


class Module(NamedTuple):
    path: str  # relative to the indexed folder
    key: str  # the module's name, with slashes
    renames: dict[str, str]  # imported top-level names that mean a module of another name here

    def key_of(self, dotted: str) -> str:
        """The module that importing this name here leads to."""
        top = dotted.partition(".")[0]
        return (self.renames.get(top, top) + dotted[len(top) :].replace(".", "/")).lstrip("/")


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
        # By line number, for the usual file, whose columns are characters and whose lines need no cutting.
        self._plain = ["", *self.lines] if text.isascii() and max(map(len, self.lines)) <= MAX_TEXT else []
        self.refs = defaultdict(count(1).__next__, {"": 0})  # packed rows hold refs by number
        self.imports: list[Import] = []
        self.top_names: set[str] = set()  # imported by absolute name
        self.scopes: list[Namespace] = []
        self.functions: list[Namespace] = []
        self.classes: list[Namespace] = []
        self._kinds: set[type] = set().union(*self.nodes.scopes.values())
        self._each: dict[type, list[tuple[Namespace, list[Any]]]] = {}
        self._add_scopes()

    def each(self, kind: type) -> Sequence[tuple[Namespace, list[Any]]]:
        """The nodes of one type, grouped by scope."""
        if kind not in self._kinds:
            return ()
        if kind not in self._each:
            self._each[kind] = [(scope, scope.nodes[kind]) for scope in self.scopes if kind in scope.nodes]
        return self._each[kind]

    def all(self, *kinds: type) -> Sequence[tuple[Namespace, Any]]:
        if self._kinds.isdisjoint(kinds):
            return ()
        return [(scope, node) for kind in kinds for scope, nodes in self.each(kind) for node in nodes]

    def text(self, node: Any) -> str:
        """The node's source on one line, cut short if it is long."""
        if type(node) is Name:
            return node.id
        first, last = node.lineno, node.end_lineno
        if self._plain:
            if first == last:
                line: str = self._plain[first]
                return line[node.col_offset : node.end_col_offset]
            lines = self._plain[first : first + MAX_LINES if last - first >= MAX_LINES else last + 1]
            lines[0] = lines[0][node.col_offset :]
            if whole := last - first < MAX_LINES:
                lines[-1] = lines[-1][: node.end_col_offset]
        else:
            start, end = node.col_offset, node.end_col_offset
            if first == last:
                text = self._cut(self.lines[first - 1], start, end)
                return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}..."
            lines = self.lines[first - 1 : min(last, first + MAX_LINES - 1)]
            lines[0] = self._cut(lines[0], start, None)
            if whole := last - first < MAX_LINES:
                lines[-1] = self._cut(lines[-1], 0, end)
        text = " ".join(map(str.strip, lines))
        return text if whole and len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}..."

    def _cut(self, line: str, start: int, end: int | None) -> str:
        """Columns count bytes. Encoding a very long line for each of its nodes would take quadratic time."""
        if line.isascii():
            return line[start : min(end or len(line), start + 2 * MAX_TEXT)]
        return line.encode()[start:end].decode() if len(line) < 10_000 else "..."

    def _add_scopes(self) -> None:
        places: dict[ast.AST, tuple[Namespace | None, str]] = {self.nodes.tree: (None, self.module.key)}
        for node, nodes in self.nodes.scopes.items():
            parent, key = places[node]
            if parent is not None and type(node) is ast.Lambda:  # it counts as the definition around it
                scope = Namespace(node, nodes, key, parent.number, parent)
            else:
                scope = Namespace(node, nodes, key, len(self.scopes), parent)
                if parent is not None:
                    (self.classes if scope.is_class else self.functions).append(scope)
            self.scopes.append(scope)
            bound: dict[str, str] = {}
            if not BINDERS.isdisjoint(nodes):
                for kind in DEFINITIONS:
                    for member in nodes.get(kind, ()):
                        bound[member.name] = inner = f"{key}.{member.name}"
                        places[member] = scope, inner
                for member in nodes.get(ast.Lambda, ()):
                    places[member] = scope, key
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
        self.top_names.add(dotted.partition(".")[0])
        return self.module.key_of(dotted)

    def _relative(self, level: int, dotted: str | None) -> str:
        parts = self.module.key.split("/")
        climb = level - (self.module.path.rpartition("/")[2] == "__init__.py")
        return "/".join(parts[: max(len(parts) - climb, 0)] + (dotted.split(".") if dotted else []))
