"""Edits to source text, placed by the nodes of a tree that was parsed once."""

import ast
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from syntax.nodes import NodeCache

Located = ast.stmt | ast.expr


class Edit(NamedTuple):
    start: int
    end: int
    text: str

    def overlaps(self, other: "Edit") -> bool:
        return self.start < other.end and other.start < self.end


def indented(text: str, margin: str) -> str:
    """Whole lines, each behind the margin."""
    return margin + text.replace("\n", "\n" + margin) + "\n"


def apply(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with edits that do not overlap. At one place, inner insertions go first."""
    pieces = []
    for edit in sorted(
        edits, key=lambda edit: (edit.start, edit.end, len(edit.text.lstrip(" ")) - len(edit.text))
    ):
        pieces += [text[start : edit.start], edit.text]
        start = edit.end
    return "".join([*pieces, text[start:end]])


class Source:
    def __init__(self, text: str) -> None:
        self.text = text if text.endswith("\n") else text + "\n"
        self.tree = ast.parse(self.text)
        self.nodes = NodeCache(self.tree)
        self.lines = self.text.split("\n")[:-1]
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def _offset(self, line: int, column: int) -> int:
        if not (text := self.lines[line - 1]).isascii():
            column = len(text.encode()[:column].decode())  # the parser counts bytes
        return self._starts[line - 1] + column

    def span(self, node: Located) -> tuple[int, int]:
        start = self._offset(node.lineno, node.col_offset)
        return start, self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def text_of(self, node: Located) -> str:
        return self.text[slice(*self.span(node))]

    def replace(self, node: Located, text: str) -> Edit:
        return Edit(*self.span(node), text)

    def has_own_lines(self, statement: ast.stmt) -> bool:
        """Whether whole lines can be put before, after or in place of the statement."""
        line = self.lines[statement.lineno - 1]
        if line[: statement.col_offset].strip() or line.startswith("elif ", statement.col_offset):
            return False
        return self.text[self.span(statement)[1]] == "\n"

    def margin(self, statement: ast.stmt) -> str:
        return self.lines[statement.lineno - 1][: statement.col_offset]

    def line_span(self, statement: ast.stmt) -> tuple[int, int]:
        first = (getattr(statement, "decorator_list", None) or [statement])[0].lineno
        return self._starts[first - 1], self._starts[statement.end_lineno or 0]

    def lines_of(self, statement: ast.stmt, edits: Iterable[Edit] = ()) -> str:
        """The statement without its margin, with these edits inside it."""
        margin = self.margin(statement)
        text = apply(self.text, edits, *self.line_span(statement))
        return text[len(margin) : -1].replace("\n" + margin, "\n")

    def insert(self, statement: ast.stmt, lines: str, *, after: bool = False) -> Edit:
        at = self.line_span(statement)[after]
        return Edit(at, at, indented(lines, self.margin(statement)))

    def replace_lines(self, statement: ast.stmt, lines: str) -> Edit:
        return Edit(*self.line_span(statement), indented(lines, self.margin(statement)))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        parent = self.nodes.parent(statement)
        blocks: list[list[ast.stmt]] = [getattr(parent, name, []) for name in ("body", "orelse", "finalbody")]
        return next(block for block in blocks if statement in block)

    def delete(self, statement: ast.stmt) -> Edit:
        if self.block_of(statement)[0] is statement:  # so that no set of deletions leaves a block empty
            return self.replace_lines(statement, "pass")
        return Edit(*self.line_span(statement), "")
