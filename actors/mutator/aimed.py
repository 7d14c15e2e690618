"""The mutations behind splicing and the snipers, which aim at a donor or at what the traces rely on."""

import ast
import re
from collections.abc import Callable

from actors.mutator.builder import HOT, SETUP, TOP, Builder
from actors.mutator.draft import CannotAct, Draft
from actors.mutator.grammar import MODULE_USE
from actors.mutator.mutations import insert
from actors.mutator.parsed import WORD, Parsed, Site
from syntax.bindings import names_bound, sole_name_bound

KEEP_DONORS = 0.5  # how often a definition comes along although the recipient has a variable of its kind


def splice(draft: Draft) -> None:
    """Copy hot statements from a second parent, with their variables matched by kind or brought along."""
    donor = draft.donor
    if not donor or not (statements := donor.in_lines("steady", range(len(donor.lines) + 1))):
        raise CannotAct
    taken = donor.with_suppliers(draft.random.choice(donor.probed(statements)))

    def write(builder: Builder) -> str:
        renamed: dict[str, str] = {}
        pieces = []
        for statement in taken:
            pieces.append(_transplant(donor, statement, builder, renamed))
            for name in names_bound(statement):
                renamed.setdefault(name, name)
        return "\n".join(pieces)

    insert(draft, "hot", write)


def _transplant(donor: Parsed, statement: ast.stmt, builder: Builder, renamed: dict[str, str]) -> str:
    text = donor.lines_of(statement)
    builder.modules.update(MODULE_USE.findall(text))
    site = donor.site(statement)
    outside = {name: kind for level in site.visible for kind, names in level.items() for name in names}

    def match(found: re.Match[str]) -> str:
        name = found[0]
        if name not in renamed:
            if name == "i":
                return name if "i" in builder.visible[-1].get("int", ()) else builder.variable("int")
            if name in outside:
                renamed[name] = counterpart(name, outside[name])
            elif name in donor.variables and (helper := _definition(donor, name, site)):
                renamed[name] = bring(name, "tmp", helper)
        return renamed.get(name, name)

    def counterpart(name: str, kind: str) -> str:
        definition = _definition(donor, name, site)
        if definition and (
            builder.chance() < KEEP_DONORS or not any(kind in level for level in builder.visible)
        ):
            return bring(name, kind, definition)
        is_hot = statement in donor.hot
        return builder.variable(kind, level=HOT if is_hot else level_of(statement))

    def level_of(definition: ast.stmt) -> int:
        return SETUP if builder.has_locals and definition not in donor.tree.body else TOP

    def bring(name: str, kind: str, definition: ast.stmt) -> str:
        renamed[name] = builder.fresh(kind)
        builder.definitions[level_of(definition)].append(_transplant(donor, definition, builder, renamed))
        return renamed[name]

    return WORD.sub(match, text)


def _definition(donor: Parsed, name: str, user: Site) -> ast.stmt | None:
    """The donor's definition of a name, at the top or before the loop, if it stands before its user."""
    around = (
        donor.block_of(user.loop or user.statement) if user.loop or user.statement not in donor.hot else []
    )
    for statement in (*donor.tree.body, *around):
        ends_earlier = (statement.end_lineno or 0) < user.statement.lineno
        if ends_earlier and sole_name_bound(statement) == name and donor.has_own_lines(statement):
            return statement
    return None


def snipe(draft: Draft) -> None:
    """After the warm-up, change a global, builtin, class or function that the parent's traces depend on."""
    parent = draft.parent
    marks = [
        (name, parent.kind_of_name(name) or kind)
        for name, kind in draft.dependencies
        if (
            name in parent.builtins
            if kind == "builtin"
            else parent.kind_of_name(name) not in (None, "ticker")
        )
    ]
    if not marks:
        raise CannotAct

    def write(builder: Builder) -> str:
        name, kind = builder.pick(marks)
        change = builder.timed(builder.change((name, kind)))
        if kind not in draft.grammar.users:
            return change
        # What is stale shows only where it is used, and a use of another shape relies on other guards.
        builder.visible[TOP].setdefault(kind, []).append(name)
        uses = [builder.use_of(name, kind) for _ in range(2)]
        return "\n".join([uses[0], change, uses[1]])

    insert(draft, "hot", write)


def snipe_helper(draft: Draft) -> None:
    """Add a helper, call it from the hot loop so that it is inlined, then change it."""

    def write(builder: Builder) -> str:
        kind = builder.pick(("fn", "fn", "fn", "obj", "obj", "cls", "gen", "seq"))
        helper = builder.define(kind)
        return f"{builder.use_of(helper, kind)}\n{builder.timed(builder.change((helper, kind)))}"

    insert(draft, "hot", write)


AIMED: dict[str, Callable[[Draft], None]] = {each.__name__: each for each in (splice, snipe, snipe_helper)}
