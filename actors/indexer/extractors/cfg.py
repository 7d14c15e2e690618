"""Each function's control-flow graph, from one pass over its statements, and its complexity.

Block 0 is the entry and block 1 the exit. The builder carries the *loose ends*: the edges that will lead to
whatever runs next. An exception is drawn from the start of a `try` body and from each `raise`.
"""

import ast
from typing import Any

from actors.indexer.namespaces import Namespace
from actors.indexer.source import SourceFile
from actors.indexer.tables import Rows, packed_table

Ends = list[tuple[int, str]]  # a block, and the kind of the edge that leaves it

EXIT = 1
BRANCHES = frozenset({ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.match_case})
JUMPS = {ast.Return: "return", ast.Raise: "raise", ast.Break: "break", ast.Continue: "continue"}
LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPOUND = frozenset({ast.If, ast.Try, ast.TryStar, ast.With, ast.AsyncWith, ast.Match, *LOOPS})


def complexity(scope: Namespace) -> int:
    """One, plus one for each branch, loop, handler, case, comprehension clause, `and` and `or`."""
    get = scope.nodes.get
    total = 1
    for kind in BRANCHES.intersection(scope.nodes):
        total += len(scope.nodes[kind])
    for node in get(ast.BoolOp, ()):
        total += len(node.values) - 1
    for node in get(ast.comprehension, ()):
        total += 1 + len(node.ifs)
    return total


class Graph:
    def __init__(self, function: Any) -> None:
        first, last = function.lineno, function.end_lineno
        self.blocks: list[list[Any]] = [["entry", first, first], ["exit", last, last]]
        self.edges: list[tuple[int, int, str]] = []
        self._jumps: Ends = []  # on their way out to the statement that takes them
        ends = self._suite(function.body, [(0, "next")])
        self._join(ends + self._jumps, EXIT)

    def _join(self, ends: Ends, block: int) -> None:
        for source, kind in ends:
            self.edges.append((source, block, kind))

    def _block(self, kind: str, first: int, last: int, ends: Ends) -> int:
        block = len(self.blocks)
        self.blocks.append([kind, first, last])
        self._join(ends, block)
        return block

    def _take(self, since: int, *kinds: str) -> Ends:
        pending = self._jumps[since:]
        self._jumps[since:] = [jump for jump in pending if jump[1] not in kinds]
        return [jump for jump in pending if jump[1] in kinds]

    def _suite(self, statements: list[Any], ends: Ends) -> Ends:
        block = 0
        for node in statements:
            kind = type(node)
            if kind in COMPOUND:
                ends, block = self._compound(node, ends), 0
                continue
            if block:
                self.blocks[block][2] = node.end_lineno
            else:
                block = self._block("basic", node.lineno, node.end_lineno, ends)
                ends = [(block, "next")]
            if kind in JUMPS:
                self._jumps.append((block, JUMPS[kind]))
                ends, block = [], 0
        return ends

    def _compound(self, node: Any, ends: Ends) -> Ends:
        kind = type(node)
        if kind is ast.If:
            test = self._block("if", node.lineno, node.test.end_lineno, ends)
            return self._suite(node.body, [(test, "true")]) + self._suite(node.orelse, [(test, "false")])
        if kind in LOOPS:
            return self._loop(node, ends)
        if kind is ast.Match:
            return self._match(node, ends)
        if kind is ast.With or kind is ast.AsyncWith:
            head = self._block("with", node.lineno, node.items[-1].context_expr.end_lineno, ends)
            return self._suite(node.body, [(head, "next")])
        return self._try(node, ends)

    def _loop(self, node: Any, ends: Ends) -> Ends:
        control: Any = node.test if type(node) is ast.While else node.iter
        head, since = self._block("loop", node.lineno, control.end_lineno, ends), len(self._jumps)
        body = self._suite(node.body, [(head, "true")])
        self._join([(block, "back" if kind == "next" else kind) for block, kind in body], head)
        self._join(self._take(since, "continue"), head)
        breaks = self._take(since, "break")
        endless = type(node) is ast.While and type(control) is ast.Constant and control.value
        return self._suite(node.orelse, [] if endless else [(head, "false")]) + breaks

    def _match(self, node: Any, ends: Ends) -> Ends:
        untried, done = [(self._block("match", node.lineno, node.subject.end_lineno, ends), "next")], []
        for case in node.cases:
            test = self._block("case", case.pattern.lineno, (case.guard or case.pattern).end_lineno, untried)
            done += self._suite(case.body, [(test, "true")])
            always = type(case.pattern) is ast.MatchAs and not case.pattern.pattern and not case.guard
            untried = [] if always else [(test, "false")]
        return done + untried

    def _try(self, node: Any, ends: Ends) -> Ends:
        head, since = self._block("try", node.lineno, node.lineno, ends), len(self._jumps)
        ends = self._suite(node.body, [(head, "next")])
        thrown = [(head, "exception")]
        if node.handlers:
            catches_all = node.handlers[-1].type is None
            raises = [jump for jump in self._jumps[since:] if jump[1] == "raise"]
            thrown += self._take(since, "raise") if catches_all else raises
        ends = self._suite(node.orelse, ends)
        for handler in node.handlers:
            caught = self._block("except", handler.lineno, handler.lineno, thrown)
            ends = ends + self._suite(handler.body, [(caught, "next")])
        if not node.finalbody:
            return ends
        jumps = self._take(since, *JUMPS.values())
        line = node.finalbody[0].lineno
        cleanup = self._block("finally", line, line, ends + jumps + ([] if node.handlers else thrown))
        after = self._suite(node.finalbody, [(cleanup, "next")])
        resumed = dict.fromkeys([kind for _, kind in jumps] + ([] if node.handlers else ["raise"]))
        self._jumps += [(block, kind) for block, _ in after for kind in resumed]
        return after if ends else []


@packed_table("scope blocks edges")
def cfgs(file: SourceFile) -> Rows:
    """Each function's graph, as JSON. The views `cfg_blocks` and `cfg_edges` spell it out."""
    return [
        (scope.node.lineno, scope.number, graph.blocks, graph.edges)
        for scope in file.functions
        for graph in [Graph(scope.node)]
    ]
