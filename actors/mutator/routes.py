"""Mutations that keep a parent's operations, and change how values travel to them.

An entry is in the corpus because one of its operations compiled to something rare. What the JIT makes of an
operation depends on where each operand comes from: a constant, a global or a local, and in which slot; owned
or borrowed; of a known type or not. So these try the parent's own operations with operands from elsewhere.
"""

import ast
from collections.abc import Callable, Iterator, Sequence

from actors.mutator.builder import SETUP, TOP, Builder
from actors.mutator.draft import CannotAct, Draft
from actors.mutator.operands import Operand, operands_of
from actors.mutator.parsed import FUNCTIONS, WORD
from syntax.edits import Edit, apply
from syntax.scripts import SLOT_ORDER, is_timed

REROUTED = (0.2, 0.35, 0.6)  # the share of a statement's operands
PROBES_REROUTED = 0.7  # inside a probe's call, too much is on the stack for operands to stay in registers
SCALARS = ("int", "float", "str", "bool")
NUMBERED_SLOTS = 8  # locals in the first slots have uops of their own
MOST_COPIES, UNROLLED_CHARACTERS = 4, 400  # a child should cost little more than its parent


def reroute(draft: Draft) -> None:
    """Let many operands in the hot loop come another way: by a local, a global, a branch or a call."""
    body = _body(draft)
    site = draft.parent.site(body[0])
    builder = draft.builder_at(site)
    edits = [edit for statement in body for edit in _detours(draft, builder, statement)]
    draft.commit(*edits, built=(builder, site))


def unroll(draft: Draft) -> None:
    """Fill the hot loop with copies of one of its statements, each with its operands rerouted anew."""
    parent, body = draft.parent, _body(draft)
    chosen = draft.random.choice(parent.probed(body))
    core = parent.with_suppliers(chosen)
    site = parent.site(body[0])
    builder = draft.builder_at(site)
    builder.used = []
    pieces: list[str] = []
    if builder.chance() < 0.3:  # an earlier statement may be what left the optimizer in a rare state
        earlier = builder.pick(body[: body.index(chosen) + 1])
        pieces += map(parent.lines_of, parent.with_suppliers(earlier))
    is_slow = any(isinstance(each, ast.ClassDef) for each in core)
    for _ in range(1 if is_slow else MOST_COPIES):
        pieces += [parent.lines_of(each, _detours(draft, builder, each)) for each in core]
        if sum(map(len, pieces)) > UNROLLED_CHARACTERS:
            break
    dropped = body[1:]
    if builder.chance() < 0.5:  # a change that aims at what is left takes the place of the old ones
        words = set(WORD.findall("\n".join(pieces)))
        builder.used = [variable for variable in parent.used if variable[0] in words]
        pieces.insert(builder.pick((0, len(pieces))), builder.timed(builder.change()))
        timed = filter(is_timed, parent.block_of(chosen))
        dropped += [each for each in timed if each.lineno in draft.window and parent.has_own_lines(each)]
    filled = parent.replace_lines(body[0], "\n".join(pieces))
    draft.commit(filled, *map(parent.delete, dropped), built=(builder, site))


def renumber_locals(draft: Draft) -> None:
    """Move the hot function's locals to other slots."""
    parent = draft.parent
    loop = parent.site(draft.choose("hot")).loop
    if not loop or not isinstance(function := parent.nodes.scope(loop), FUNCTIONS):
        raise CannotAct
    if not (names := parent.locals_of(function)):
        raise CannotAct
    first = function.body[0]
    old_order = parent.text_of(first) if parent.text_of(first).startswith(SLOT_ORDER) else ""
    in_use = set(WORD.findall(draft.text().replace(old_order, "")))
    names = [name for name in dict.fromkeys([*names, *draft.new_locals]) if name in in_use]
    names += [f"slot_{number}" for number in range(len(names), NUMBERED_SLOTS + 1)]
    order = f"{SLOT_ORDER}{' = '.join(draft.random.sample(names, NUMBERED_SLOTS))} = 0"
    if old_order:
        draft.commit(parent.replace(first, order))
    else:
        end_of_head = parent.line_span(first)[0] - 1  # so that it comes before all that is inserted
        draft.commit(Edit(end_of_head, end_of_head, f"\n{parent.margin(first)}{order}"))


def _body(draft: Draft) -> list[ast.stmt]:
    """The statements of one hot loop that run in every iteration, within the window."""
    block = set(draft.parent.block_of(draft.choose("steady")))
    return [each for each in draft.parent.in_lines("steady", draft.window) if each in block]


def _detours(draft: Draft, builder: Builder, statement: ast.stmt) -> Sequence[Edit]:
    share = builder.pick(REROUTED)
    ahead: list[Edit] = []
    in_place: list[Edit] = []
    for operand in operands_of(draft.parent, statement):
        if builder.chance() < (
            PROBES_REROUTED if operand.is_probed else share if operand.is_leaf else share / 2
        ):
            inner = [edit for edit in in_place if edit.start >= operand.start]
            del in_place[len(in_place) - len(inner) :]
            text = apply(draft.parent.text, inner, operand.start, operand.end)
            *stores, replacement = _detour(draft, builder, operand, text)
            ahead += stores
            in_place.append(replacement)
    return ahead + in_place


def _detour(draft: Draft, builder: Builder, operand: Operand, text: str) -> Iterator[Edit]:
    """Perhaps a statement that stores the operand, and then what takes its place."""
    parent, node = draft.parent, operand.node
    kind = parent.kind_of(node) or "tmp"
    text = text if isinstance(node, ast.Name) else f"({text})"
    if node in parent.replaceable and builder.chance() < 0.15:
        yield parent.replace(node, f"({builder.expression(kind)})")
        return
    name, roll = builder.fresh(kind), builder.chance()
    can_store = operand.before and builder.has_locals
    if isinstance(node, ast.Constant) and roll < 0.3:
        level = SETUP if builder.has_locals and roll < 0.24 else TOP
        builder.definitions[level].append(f"{name} = {text}")
        draft.new_locals += [name] if level == SETUP else []
        text = name
    elif operand.before and can_store and roll < 0.7:
        yield parent.insert(operand.before, builder.expand(builder.rule("expression", "store"), name, text))
        draft.new_locals.append(name)
        text = name
    elif can_store and roll < 0.75:
        draft.new_locals.append(name)
        text = f"({name} := {text})"
    roll = builder.chance()
    if operand.is_probed and builder.chance() < 0.5:
        way = "sink"
    elif text == name:
        way = "owned" if roll < 0.35 else ""
    else:
        way = f"route_of_{kind}" if kind in SCALARS and roll < 0.4 else "route"
    yield parent.replace(node, f"({builder.expand(builder.rule('expression', way), text)})" if way else text)


ROUTING: dict[str, Callable[[Draft], None]] = {
    each.__name__: each for each in (reroute, unroll, renumber_locals)
}
