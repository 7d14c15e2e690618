"""Reduction passes. Each is a plain function from a parsed program to smaller ones, the boldest first."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache

from syntax.bindings import DEFINITIONS, names_bound
from syntax.edits import Edit, Source, apply, indented

Pass = Callable[[Source], Iterator[str]]

WORD = re.compile(r"\w+")
SIMPLEST = ("0", "1", "i")


def _statements(source: Source) -> list[ast.stmt]:
    """Outer ones first, and among those later ones first: they are the users of the earlier ones."""
    return sorted(
        filter(source.has_own_lines, source.nodes.of(ast.stmt)),
        key=lambda each: (each.col_offset, -each.lineno),
    )


@lru_cache(maxsize=4)
def _unbound(text: str) -> set[str]:
    """The names that a program reads but never binds: its builtins, and its mistakes."""
    nodes = Source(text).nodes
    bound = {name.id for name in nodes.of(ast.Name) if not isinstance(name.ctx, ast.Load)}
    bound |= {name for statement in nodes.of(ast.stmt) for name in names_bound(statement)}
    bound |= {parameter.arg for parameter in nodes.of(ast.arg)} | {
        each.name or "" for each in nodes.of(ast.ExceptHandler)
    }
    return {name.id for name in nodes.of(ast.Name)} - bound


def is_sound(candidate: str, current: str) -> bool:
    """Whether a candidate compiles, and has lost no definition that it still uses."""
    try:
        compile(candidate, "candidate", "exec", dont_inherit=True)
        return _unbound(candidate) <= _unbound(current) | {"range", "print", "len", "WARMUP"}
    except (SyntaxError, ValueError):
        return False


def drop_unused(source: Source) -> Iterator[str]:
    mentions = Counter(WORD.findall(source.text))
    edits: list[Edit] = []
    for statement in sorted(_statements(source), key=lambda each: -each.lineno):
        names, edit = names_bound(statement), source.delete(statement)
        inside = Counter(WORD.findall(source.text[edit.start : edit.end]))
        in_class = isinstance(source.nodes.parent(statement), ast.ClassDef)
        unused = names and not in_class and all(mentions[name] <= inside[name] for name in names)
        if unused and not any(map(edit.overlaps, edits)):
            edits.append(edit)
            mentions.subtract(inside)
    yield apply(source.text, edits)


def drop_statements(source: Source) -> Iterator[str]:
    """Runs of statements in each block: halves, then quarters, down to single ones."""
    blocks = {id(block := source.block_of(statement)): block for statement in _statements(source)}
    for block in blocks.values():
        size = len(block)
        while size:
            for end in range(len(block), 0, -size):
                run = block[max(end - size, 0) : end]
                start, stop = source.line_span(run[0])[0], source.line_span(run[-1])[1]
                filler = indented("pass", source.margin(run[0])) if len(run) == len(block) else ""
                yield apply(source.text, [Edit(start, stop, filler)])
            size //= 2


def drop_with_users(source: Source) -> Iterator[str]:
    """A definition together with the simple statements that mention it."""
    simple = [each for each in _statements(source) if not hasattr(each, "body")]
    for statement in _statements(source):
        for name in names_bound(statement)[:1]:
            whole = source.delete(statement)
            users = [source.delete(each) for each in simple if name in WORD.findall(source.text_of(each))]
            yield apply(source.text, [whole, *(edit for edit in users if not edit.overlaps(whole))])


def unwrap_blocks(source: Source) -> Iterator[str]:
    for statement in _statements(source):
        if isinstance(statement, DEFINITIONS):
            continue
        clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
        bodies = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
        for body in filter(None, [*bodies, *(clause.body for clause in clauses)]):
            yield apply(source.text, [source.replace_lines(statement, ast.unparse(ast.Module(body, [])))])
        for field in ("orelse", "finalbody", "handlers", "cases", "items"):
            for index in range(len(parts := getattr(statement, field, []))):
                yield _with_field(source, statement, field, parts[:index] + parts[index + 1 :])


def _with_field(source: Source, node: ast.AST, field: str, value: object) -> str:
    original = getattr(node, field)
    setattr(node, field, value)
    try:
        return ast.unparse(source.tree) + "\n"
    finally:
        setattr(node, field, original)


def plain_frame(source: Source) -> Iterator[str]:
    """Whatever held the hot loop as a plain `main`, and the loop as a plain `for`."""
    for loop in source.nodes.of(ast.For, ast.While):
        function = source.nodes.scope(loop)
        if isinstance(loop, ast.While) and (
            bound := re.fullmatch(r"(\w+) < (.*)", source.text_of(loop.test))
        ):
            body = ast.unparse(ast.Module(loop.body[1:], [])) or "pass"
            header = f"for {bound[1]} in range({bound[2]}):\n"
            yield apply(source.text, [source.replace_lines(loop, header + indented(body, "    ").rstrip())])
        if "WARMUP" in source.lines[loop.lineno - 1] and isinstance(
            function, ast.FunctionDef | ast.AsyncFunctionDef
        ):
            top = next(each for each in source.tree.body if (each.end_lineno or 0) >= loop.lineno)
            body = ast.unparse(
                ast.Module([each for each in function.body if ast.unparse(each) != "yield"], [])
            )
            ending = "print(seen)\n" * source.text.endswith("print(seen)\n")
            before = source.text[: source.line_span(top)[0]]
            yield f"{before}def main():\n{indented(body, '    ')}main()\n{ending}"


def _expressions(source: Source) -> list[ast.expr]:
    loaded = [
        each for each in source.nodes.of(ast.expr) if isinstance(getattr(each, "ctx", ast.Load()), ast.Load)
    ]
    return sorted(loaded, key=lambda each: (each.lineno, each.col_offset, -(each.end_col_offset or 0)))


def hoist_operands(source: Source) -> Iterator[str]:
    """An expression as one of its parts, though never as a module, which a program should leave alone."""
    modules = {name for statement in source.nodes.of(ast.Import) for name in names_bound(statement)}
    for node in _expressions(source):
        if source.text_of(node) == "print(seen)" or _is_probe(source.nodes.parent(node), node):
            continue
        if _is_callback(source, node):
            continue
        parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Tuple | ast.List):
            parts = node.value.elts + parts
        elif isinstance(node, ast.Call):
            parts = [*node.args, *([node.func.body] if isinstance(node.func, ast.Lambda) else [])]
            parts += [node.func.value] if isinstance(node.func, ast.Attribute) else []
        for text in map(ast.unparse, parts):
            if text not in modules:
                yield apply(source.text, [source.replace(node, f"({text})")])


def _is_callback(source: Source, node: ast.expr) -> bool:
    """A method that becomes a number shows the same bug through an exception, which only confuses."""
    is_stored = isinstance(source.nodes.parent(node), ast.Assign | ast.Dict)
    return isinstance(node, ast.Lambda) and is_stored


def _is_probe(parent: ast.AST | None, node: ast.expr) -> bool:
    return (
        isinstance(parent, ast.Call) and parent.func is node and ast.unparse(node) in ("seen.append", "print")
    )


def simplify_values(source: Source) -> Iterator[str]:
    for node in _expressions(source):
        parent = source.nodes.parent(node)
        if isinstance(parent, ast.Expr) or (isinstance(parent, ast.Call) and parent.func is node):
            continue
        if _is_callback(source, node):
            continue
        if isinstance(node, ast.Constant) and not isinstance(node.value, int):
            options: tuple[str, ...] = ("0", "1.0") if isinstance(node.value, float) else ("0", "''")
        elif isinstance(node, ast.Name) and node.id in ("WARMUP", "seen"):
            continue
        else:
            options = (*SIMPLEST, "1.0", "object")
        yield from (apply(source.text, [source.replace(node, f"({option})")]) for option in options)


def drop_parts(source: Source) -> Iterator[str]:
    """One argument, element, parameter, base, decorator or target."""
    fields = ("args", "keywords", "elts", "bases", "decorator_list", "targets", "values", "ifs", "kwonlyargs")
    for node in source.nodes.of(ast.expr, ast.stmt, ast.comprehension, ast.arguments):
        if isinstance(node, ast.Dict):
            continue
        for field in ("vararg", "kwarg", "returns"):
            if getattr(node, field, None):
                yield _with_field(source, node, field, None)
        if isinstance(node, ast.arguments):
            yield from _drop_parameters(source, node)
            continue
        for field in fields:
            parts = getattr(node, field, None)
            if isinstance(parts, list) and not (field in ("targets", "values") and len(parts) < 2):
                yield from (
                    _with_field(source, node, field, parts[:n] + parts[n + 1 :]) for n in range(len(parts))
                )


def _drop_parameters(source: Source, signature: ast.arguments) -> Iterator[str]:
    defaults = signature.defaults
    if defaults:
        yield _with_field(source, signature, "defaults", defaults[1:])
    if signature.args and signature.args[-1].arg != "self":
        signature.defaults = defaults[:-1]
        candidate = _with_field(source, signature, "args", signature.args[:-1])
        signature.defaults = defaults
        yield candidate


def inline(source: Source) -> Iterator[str]:
    """A variable that is assigned once, or a helper that only returns a value, where it is used."""
    names = source.nodes.of(ast.Name)
    for statement in _statements(source):
        parameters: list[str] = []
        match statement:
            case ast.Assign([ast.Name(name)], value) if name != "seen":
                uses: list[ast.expr] = [
                    each for each in names if each.id == name and isinstance(each.ctx, ast.Load)
                ]
            case ast.FunctionDef(name=name, body=[ast.Return(ast.expr() as value)]):
                uses = [call for call in source.nodes.of(ast.Call) if getattr(call.func, "id", "") == name]
                parameters = [parameter.arg for parameter in statement.args.args]
            case ast.ClassDef(name=name, bases=[value]):
                uses = [each for each in names if each.id == name]
            case _:
                continue
        removal = source.delete(statement)
        edits = [
            source.replace(use, _substituted(value, parameters, getattr(use, "args", []))) for use in uses
        ]
        if not any(a.overlaps(b) for n, a in enumerate(edits) for b in (removal, *edits[:n])):
            yield apply(source.text, [removal, *edits])


def _substituted(value: ast.expr, parameters: list[str], arguments: list[ast.expr]) -> str:
    given = {name: f"({ast.unparse(each)})" for name, each in zip(parameters, arguments, strict=False)}
    return "(" + WORD.sub(lambda word: given.get(word[0], word[0]), ast.unparse(value)) + ")"


def shorten_loops(source: Source) -> Iterator[str]:
    for node in source.nodes.of(ast.Constant):
        if type(node.value) is int and node.value > 2:
            options = (node.value // 10, node.value // 2, round(node.value, 1 - len(str(node.value))), 2)
            yield from (
                apply(source.text, [source.replace(node, str(each))]) for each in options if each < node.value
            )


PASSES: tuple[Pass, ...] = (
    *(drop_unused, drop_statements, drop_unused, drop_with_users, unwrap_blocks, plain_frame, hoist_operands),
    *(inline, drop_parts, simplify_values, shorten_loops),
)
