"""The operands of a statement: the expressions in it that any other with the same value can replace."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from actors.mutator.parsed import Parsed
from syntax.bindings import DEFINITIONS
from syntax.scripts import is_timed

# Their insides have another scope or syntax, or are cold. By name, since the newest are not in every `ast`.
CLOSED = {"JoinedStr", "TemplateStr", "Lambda", "GeneratorExp", "Yield", "YieldFrom", "Await"}
CLOSED |= {"TypeAlias", "While"}
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
# A generator expression's text may include the parentheses of the call around it.
NO_OPERANDS = (ast.Starred, ast.Slice, ast.GeneratorExp)
HARNESS = ("seen", "checkpoint", "super")


class Operand(NamedTuple):
    node: ast.expr
    start: int
    end: int
    is_leaf: bool
    is_probed: bool
    before: ast.stmt | None  # the statement before which it can be worked out instead


@lru_cache(maxsize=256)
def operands_of(parent: Parsed, statement: ast.stmt) -> list[Operand]:
    """In the order of the text, inner ones first."""
    return sorted(_walk(parent, statement, statement, None), key=lambda each: (each.end, -each.start))


def _walk(parent: Parsed, node: ast.AST, outer: ast.AST, before: ast.stmt | None) -> Iterator[Operand]:
    if isinstance(node, (*DEFINITIONS, ast.pattern)) or is_timed(node):
        return
    if isinstance(node, ast.stmt):
        binds_midway = ":=" in parent.lines[node.lineno - 1]
        before = node if parent.has_own_lines(node) and not binds_midway else None
    elif isinstance(node, ast.expr):
        text = parent.text_of(node)
        is_clock = "WARMUP" in text and isinstance(node, ast.Compare | ast.Name | ast.BinOp)
        if is_clock or text in HARNESS or parent.sets_a_size(node):
            return
        if _is_operand(node, outer):
            is_probed = isinstance(outer, ast.Call) and parent.text_of(outer.func) == "seen.append"
            is_leaf = isinstance(node, ast.Constant | ast.Name)
            yield Operand(node, *parent.span(node), is_leaf, is_probed, before)
    if isinstance(node, (*COMPREHENSIONS, ast.match_case, ast.ExceptHandler)):
        before = None  # what follows may read names that these bind
    if type(node).__name__ not in CLOSED:
        for child in ast.iter_child_nodes(node):
            yield from _walk(parent, child, node, before)


def _is_operand(node: ast.expr, outer: ast.AST) -> bool:
    if isinstance(node, NO_OPERANDS) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return False
    if isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts):
        return False
    is_method = isinstance(node, ast.Attribute) and isinstance(outer, ast.Call) and outer.func is node
    return not is_method and not isinstance(outer, ast.Expr)
