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
DECISIONS = BRANCHES | {ast.BoolOp, ast.comprehension}
FROM_ENTRY = [(0, "next")]
JUMPS = {ast.Return: "return", ast.Raise: "raise", ast.Break: "break", ast.Continue: "continue"}
LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPOUND = frozenset({ast.Try, ast.TryStar, ast.With, ast.AsyncWith, ast.Match, *LOOPS})


def complexity(scope: Namespace) -> int:
    """One, plus one for each branch, loop, handler, case, comprehension clause, `and` and `or`."""
    nodes, total = scope.nodes, 1
    for kind in DECISIONS.intersection(nodes):
        if kind is ast.BoolOp:
            for node in nodes[kind]:
                total += len(node.values) - 1
        elif kind is ast.comprehension:
            for node in nodes[kind]:
                total += 1 + len(node.ifs)
        else:
            total += len(nodes[kind])
    return total


class Graph:
    """Each of `blocks` is its kind, its first and last line, and the ends that lead to it."""

    __slots__ = ("_jumps", "blocks")

    def __init__(self, function: Any) -> None:
        first, last = function.lineno, function.end_lineno
        self.blocks: list[list[Any]] = [["entry", first, first, ()], ["exit", last, last, ()]]
        self._jumps: Ends = []  # on their way out to the statement that takes them
        self.blocks[EXIT][3] = self._suite(function.body, FROM_ENTRY) + self._jumps

    def _block(self, kind: str, first: int, last: int, ends: Ends) -> int:
        self.blocks.append([kind, first, last, ends])
        return len(self.blocks) - 1

    def _take(self, since: int, *kinds: str) -> Ends:
        if not (pending := self._jumps[since:]):
            return pending
        self._jumps[since:] = [jump for jump in pending if jump[1] not in kinds]
        return [jump for jump in pending if jump[1] in kinds]

    def _suite(self, statements: list[Any], ends: Ends) -> Ends:
        blocks, block = self.blocks, None
        for node in statements:
            kind = type(node)
            if kind is ast.If:
                test, block = len(blocks), None
                blocks.append(["if", node.lineno, node.test.end_lineno, ends])
                otherwise = node.orelse
                ends = self._suite(node.body, [(test, "true")])
                ends += self._suite(otherwise, [(test, "false")]) if otherwise else [(test, "false")]
            elif kind in COMPOUND:
                ends, block = self._compound(node, ends), None
            else:
                if block:
                    block[2] = node.end_lineno
                else:
                    number = len(blocks)
                    blocks.append(block := ["basic", node.lineno, node.end_lineno, ends])
                    ends = [(number, "next")]
                if kind in JUMPS:
                    self._jumps.append((number, JUMPS[kind]))
                    ends, block = [], None
        return ends

    def _compound(self, node: Any, ends: Ends) -> Ends:
        kind = type(node)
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
        back = [(block, "back" if kind == "next" else kind) for block, kind in body]
        self.blocks[head][3] = ends + back + self._take(since, "continue")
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


@packed_table("scope blocks")
def cfgs(file: SourceFile) -> Rows:
    """Each function's graph, as JSON. The views `cfg_blocks` and `cfg_edges` spell it out."""
    return [(scope.node.lineno, scope.number, Graph(scope.node).blocks) for scope in file.functions]
