"""The edits that make one child of a parent."""

from collections.abc import Sequence
from random import Random
from typing import Any

from actors.mutator.builder import Builder, Variable
from actors.mutator.grammar import Grammar
from actors.mutator.parsed import Parsed, Site
from syntax.edits import Edit, Located, apply

WINDOW_LINES = 80  # a larger program is mutated a slice at a time, so that a child's cost stays flat


class CannotAct(Exception):
    """The program has nothing that this mutation works on."""


def _conflict(a: Edit, b: Edit) -> bool:
    """Lines that are inserted at the end of replaced ones may have been meant for a block inside them."""
    return a.overlaps(b) or a.start < a.end == b.start == b.end or b.start < b.end == a.start == a.end


class Draft:
    """Edits of the parent's text that do not overlap, so a stack of them needs no second parse."""

    def __init__(self, parent: Parsed, grammar: Grammar, random: Random, lines: int = WINDOW_LINES) -> None:
        self.parent = parent
        self.grammar = grammar
        self.random = random
        self.generator = ""  # the one that the current step draws on
        self.dependencies: Sequence[Variable] = ()
        self.donor: Parsed | None = None
        self.new_locals: list[str] = []
        self._edits: list[Edit] = []
        self._modules: set[str] = set()
        self.window = range(len(parent.lines) + 1)
        if len(parent.lines) > lines and (anchors := parent.in_lines("hot", self.window)):
            centre = random.choice(anchors).lineno
            self.window = range(centre - lines // 2, centre + lines // 2)

    def choose(self, group: type[Located] | str) -> Any:
        if not (nodes := self.parent.in_lines(group, self.window)):
            raise CannotAct
        return self.random.choice(nodes)

    def builder_at(self, site: Site) -> Builder:
        builder = Builder(self.grammar, self.random, has_locals=site.loop is not None, clock=site.clock)
        builder.visible = [{kind: names[-8:] for kind, names in level.items()} for level in site.visible]
        builder.unassignable = site.unassignable
        builder.used = self.parent.used[-100:]
        builder.attributes, builder.builtins = self.parent.attributes, self.parent.builtins
        return builder

    def commit(self, *edits: Edit, built: tuple[Builder, Site] | None = None) -> None:
        """Make all of these edits, with the definitions that a builder made for them, or none."""
        new = list(edits)
        if built:
            builder, site = built
            for anchor, definitions in zip((site.top, site.loop), builder.definitions, strict=True):
                if anchor and definitions:
                    new.insert(0, self.parent.insert(anchor, "\n".join(definitions)))
        if any(_conflict(edit, other) for edit in new for other in self._edits):
            raise CannotAct
        if all(self.parent.text[edit.start : edit.end] == edit.text for edit in new):
            raise CannotAct
        self._edits += new
        self._modules.update(built[0].modules if built else ())

    def text(self) -> str:
        imports = "".join(f"import {module}\n" for module in sorted(self._modules - self.parent.modules))
        return imports + apply(self.parent.text, self._edits)
