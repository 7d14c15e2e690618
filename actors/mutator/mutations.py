"""General mutations. Each edits a draft, or raises `CannotAct`; its docstring is what `mutate` lists."""

import ast
from collections.abc import Callable

from actors.mutator.builder import Builder
from actors.mutator.draft import CannotAct, Draft
from actors.mutator.generate import guarded
from actors.mutator.grammar import KINDS
from syntax.edits import Located

ARITHMETIC = ("+", "-", "*", "/", "//", "%", "&", "|", "^", ">>")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
REPEATS = (2, 2, 3, 8, 30, 120)  # the larger ones reach the limit on a trace's length


def insert(draft: Draft, group: str, write: Callable[[Builder], str]) -> None:
    site = draft.parent.site(draft.choose(group))
    builder = draft.builder_at(site)
    edit = draft.parent.insert(site.statement, write(builder), after=builder.chance() < 0.4)
    draft.commit(edit, built=(builder, site))


def _rewrite(draft: Draft, write: Callable[[Builder, str, str], str]) -> None:
    """Replace an expression with what `write` makes of its text and kind."""
    node: ast.expr = draft.choose("typed")
    site = draft.parent.site(node)
    builder = draft.builder_at(site)
    text = write(builder, draft.parent.text_of(node), draft.parent.kind_of(node) or "any")
    draft.commit(draft.parent.replace(node, text), built=(builder, site))


def add_statement(draft: Draft) -> None:
    """Put a generator's statement into the hot loop."""
    insert(
        draft,
        "hot",
        lambda builder: builder.statement(builder.pick(draft.grammar.generators[draft.generator])),
    )


def add_use(draft: Draft) -> None:
    """Use one of the program's variables in another way."""

    def write(builder: Builder) -> str:
        known = [(name, kind) for level in builder.visible for kind, names in level.items() for name in names]
        if not (known := [each for each in known if each[1] in draft.grammar.users]):
            raise CannotAct
        return builder.use_of(*builder.pick(known))

    insert(draft, "hot", write)


def add_change(draft: Draft) -> None:
    """After the warm-up, change something that the program uses."""
    insert(draft, "hot", lambda builder: builder.timed(builder.change()))


def add_reentry(draft: Draft) -> None:
    """Make a callee change something behind the hot loop's back."""
    insert(draft, "in_callees", lambda builder: builder.timed(builder.change()))


def add_probe(draft: Draft) -> None:
    """Observe a variable at another place."""
    insert(draft, "hot", lambda builder: f"seen.append({builder.variable(builder.pick(KINDS[:5]))})")


def wrap_in_block(draft: Draft) -> None:
    """Put a hot statement inside a branch, loop, handler or context manager."""
    site = draft.parent.site(draft.choose("hot"))
    builder = draft.builder_at(site)
    body = draft.parent.lines_of(site.statement)
    text = guarded(body) if builder.chance() < 0.15 else builder.expand(builder.rule("block"), body=body)
    draft.commit(draft.parent.replace_lines(site.statement, text), built=(builder, site))


def delete_statement(draft: Draft) -> None:
    """Remove a hot statement."""
    statement: ast.stmt = draft.choose("hot")
    if draft.parent.bound_by(statement):
        raise CannotAct
    draft.commit(draft.parent.delete(statement))


def repeat_statement(draft: Draft) -> None:
    """Repeat a hot statement, up to many times."""
    statement: ast.stmt = draft.choose("hot")
    text = draft.parent.lines_of(statement)
    times = draft.random.choice(REPEATS if len(text) < 50 else REPEATS[:3])
    draft.commit(draft.parent.insert(statement, "\n".join([text] * (times - 1)), after=True))


def swap_statements(draft: Draft) -> None:
    """Exchange a hot statement with another in its block."""
    parent = draft.parent
    first: ast.stmt = draft.choose("hot")
    second = draft.random.choice(parent.block_of(first))
    if (
        first is second
        or not parent.has_own_lines(second)
        or parent.bound_by(first)
        or parent.bound_by(second)
    ):
        raise CannotAct
    draft.commit(
        *(parent.replace_lines(a, parent.lines_of(b)) for a, b in ((first, second), (second, first)))
    )


def redefine(draft: Draft) -> None:
    """Give a variable another definition of its kind: another class, callable, iterator or value."""
    site = draft.parent.site(draft.choose("bindings"))
    name, kind = draft.parent.bound_by(site.statement) or ("", "")
    if name == "i" or isinstance(draft.parent.nodes.parent(site.statement), ast.ClassDef):
        raise CannotAct
    builder = draft.builder_at(site)
    builder.leave_loop()
    text = builder.definition(name, kind)
    draft.commit(draft.parent.replace_lines(site.statement, text), built=(builder, site))


def replace_expression(draft: Draft) -> None:
    """Replace an expression with another of its kind."""
    _rewrite(draft, lambda builder, _, kind: f"({builder.expression(kind)})")


def odd_value(draft: Draft) -> None:
    """Replace an expression with a boundary value, a subclass's instance or another type."""
    _rewrite(draft, lambda builder, _, kind: f"({builder.odd(kind)})")


def switch_late(draft: Draft) -> None:
    """Let an expression turn into an unexpected value after the warm-up."""

    def write(builder: Builder, text: str, kind: str) -> str:
        odd, late = builder.odd(kind), builder.expression("late")
        return builder.pick((f"(({text}), {odd})[{late}]", f"(({odd}) if {late} else ({text}))"))

    _rewrite(draft, write)


def pass_through(draft: Draft) -> None:
    """Send a value through a call, container or assignment, which changes what the optimizer knows of it."""
    forms = (
        "(lambda a: a)({})",
        "[{}][0]",
        "({}, 0)[0]",
        "(lambda: {})()",
        "(lambda *a: a[0])({})",
        "next(iter([{}]))",
    )
    _rewrite(draft, lambda builder, text, _: builder.pick(forms).format(f"({text})"))


def swap_operator(draft: Draft) -> None:
    """Change an arithmetic or comparison operator."""
    node: Located = draft.choose(draft.random.choice((ast.BinOp, ast.BinOp, ast.Compare)))
    match node:
        case ast.BinOp(left, _, right):
            operator = draft.random.choice(ARITHMETIC)
        case ast.Compare(left, _, [right, *_]):
            operator = draft.random.choice(COMPARISONS)
    text = f"({draft.parent.text_of(left)}) {operator} ({draft.parent.text_of(right)})"
    draft.commit(draft.parent.replace(node, f"({text})"))


def retime(draft: Draft) -> None:
    """Move a change to another moment: while a trace is recorded, soon after, or much later."""
    branch = draft.choose(ast.If)
    if "WARMUP" not in draft.parent.text_of(branch.test):
        raise CannotAct
    site = draft.parent.site(branch)
    builder = draft.builder_at(site)
    draft.commit(
        draft.parent.replace(branch.test, f"{builder.expression('clock')} == {builder.expression('moment')}"),
        built=(builder, site),
    )


GENERAL: dict[str, Callable[[Draft], None]] = {
    mutation.__name__: mutation
    for mutation in (
        *(add_statement, add_use, add_change, add_reentry, add_probe, wrap_in_block, delete_statement),
        *(repeat_statement, swap_statements, redefine, replace_expression, odd_value, switch_late),
        *(pass_through, swap_operator, retime),
    )
}
