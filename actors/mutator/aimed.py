"""The mutations behind splicing and the snipers, which aim at a donor or at what the traces rely on."""

import ast
import re
from collections.abc import Callable

from actors.mutator.builder import TOP, Builder
from actors.mutator.draft import CannotAct, Draft
from actors.mutator.grammar import MODULE_USE
from actors.mutator.mutations import insert
from actors.mutator.parsed import Parsed

WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
KEEP_DONORS = 0.5  # how often a definition comes along although the recipient has a variable of its kind


def splice(draft: Draft) -> None:
    """Copy a hot statement from a second parent, with its variables matched by kind or brought along."""
    donor = draft.donor
    if not donor or not (statements := donor.in_lines("hot", range(len(donor.lines) + 1))):
        raise CannotAct
    statement: ast.stmt = draft.random.choice(statements)
    insert(draft, "hot", lambda builder: _transplant(donor, statement, builder, {}))


def _transplant(donor: Parsed, statement: ast.stmt, builder: Builder, renamed: dict[str, str]) -> str:
    text = donor.lines_of(statement)
    builder.modules.update(MODULE_USE.findall(text))
    outside = {
        name: kind
        for level in donor.site(statement).visible
        for kind, names in level.items()
        for name in names
    }

    def match(found: re.Match[str]) -> str:
        name = found[0]
        if name not in renamed:
            if name == "i":
                return name if "i" in builder.visible[-1].get("int", ()) else builder.variable("int")
            if name in outside:
                renamed[name] = counterpart(name, outside[name])
            elif name.startswith("tmp_") and (helper := _definition(donor, name, statement)):
                renamed[name] = bring(name, "tmp", helper)
        return renamed.get(name, name)

    def counterpart(name: str, kind: str) -> str:
        definition = _definition(donor, name, statement)
        if definition and (
            builder.chance() < KEEP_DONORS or not any(kind in level for level in builder.visible)
        ):
            return bring(name, kind, definition)
        return builder.variable(kind, level=TOP if statement in donor.tree.body else len(builder.visible) - 1)

    def bring(name: str, kind: str, definition: ast.stmt) -> str:
        renamed[name] = builder.fresh(kind)
        builder.definitions[TOP].append(_transplant(donor, definition, builder, renamed))
        return renamed[name]

    return WORD.sub(match, text)


def _definition(donor: Parsed, name: str, user: ast.stmt) -> ast.stmt | None:
    """The donor's global definition of a name, if it stands before its user."""
    for statement in donor.tree.body:
        if statement.lineno >= user.lineno:
            break
        match statement:
            case (
                ast.Assign(targets=[ast.Name(bound)])
                | ast.ClassDef(bound)
                | ast.FunctionDef(bound)
                | ast.AsyncFunctionDef(bound)
            ):
                if (
                    bound == name
                    and user.lineno > (statement.end_lineno or 0)
                    and donor.has_own_lines(statement)
                ):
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
    insert(draft, "hot", lambda builder: builder.timed(builder.change(builder.pick(marks))))


def snipe_helper(draft: Draft) -> None:
    """Add a helper, call it from the hot loop so that it is inlined, then change it."""

    def write(builder: Builder) -> str:
        kind = builder.pick(("fn", "fn", "fn", "obj", "obj", "cls", "gen", "seq"))
        helper = builder.define(kind)
        return f"{builder.use_of(helper, kind)}\n{builder.timed(builder.change((helper, kind)))}"

    insert(draft, "hot", write)


AIMED: dict[str, Callable[[Draft], None]] = {each.__name__: each for each in (splice, snipe, snipe_helper)}
