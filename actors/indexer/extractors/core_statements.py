"""Core: what the code does. These are most of the index's rows, so they are built in comprehensions."""

import ast
from typing import Any

from actors.indexer.namespaces import Namespace
from actors.indexer.source import SourceFile
from actors.indexer.tables import Rows, packed_table

ACCESS = {ast.Load: "read", ast.Store: "write", ast.Del: "delete"}
PLAIN_KINDS = {ast.Constant: "constant", ast.Attribute: "name"}
INTERPOLATING = frozenset({ast.JoinedStr, ast.Call, ast.BinOp})
MAX_KEYS = 32


@packed_table("scope name access target")
def uses(file: SourceFile) -> Rows:
    """Each variable or attribute that is `read`, written (`write`), deleted (`delete`), or named in a
    `string`: a quoted annotation, or a dotted path in a module's settings. A local has no `target`."""
    refs = file.refs
    rows: list[Any] = []
    for scope in file.scopes:
        number = scope.number
        for read, lines in scope.reads.items():
            rows.append((lines, number, read, "read", refs[scope[read]]))
        for node in scope.writes:
            rows.append((node.lineno, number, node.id, ACCESS[type(node.ctx)], refs[scope[node.id]]))
        for node in scope.nodes.get(ast.Attribute, ()):
            rows.append((node.end_lineno, number, node.attr, ACCESS[type(node.ctx)], refs[scope.ref(node)]))
    for node in file.scopes[0].of(ast.Constant):
        text = node.value
        if type(text) is str and "." in text and all(map(str.isidentifier, text.split("."))):
            rows.append((node.lineno, 0, text, "string", refs[text]))
    for scope, annotation in _annotations(file):
        quoted = annotation.slice if type(annotation) is ast.Subscript else annotation
        if type(quoted) is ast.Constant and type(name := quoted.value) is str and name.isidentifier():
            rows.append((quoted.lineno, scope.number, name, "string", refs[scope[name]]))
    return rows


def _annotations(file: SourceFile) -> list[tuple[Namespace, Any]]:
    found = [(scope, node.annotation) for scope, node in file.all(ast.AnnAssign)]
    found += [(scope, scope.node.returns) for scope in file.functions if scope.node.returns]
    return found + [
        (scope, node.annotation) for scope, nodes in file.each(ast.arg) for node in nodes if node.annotation
    ]


@packed_table("scope col callee target")
def calls(file: SourceFile) -> Rows:
    """Each call. `line` and `col` are where `callee` ends, which no other call shares."""
    refs, text = file.refs, file.text
    return [
        (callee.end_lineno, scope.number, callee.end_col_offset, text(callee), refs[scope.ref(callee)])
        for scope, nodes in file.each(ast.Call)
        for node in nodes
        for callee in [node.func]
    ]


@packed_table("col keyword kind value")
def arguments(file: SourceFile) -> Rows:
    """The arguments, in order, of the call at `line` and `col`. `kind` is `constant`, `name`, `call`,
    `interpolated` (a string built from other values, here or in a local variable, or a list with one) or
    `other`."""
    rows: list[Any] = []
    text = file.text
    for scope, nodes in file.each(ast.Call):
        for call in nodes:
            callee = call.func
            line, col = callee.end_lineno, callee.end_col_offset
            for node in call.args:
                if (kind := type(node)) is ast.Name and node.id not in scope.assigned:
                    rows.append((line, col, None, "name", node.id))
                elif kind in PLAIN_KINDS:
                    rows.append((line, col, None, PLAIN_KINDS[kind], text(node)))
                else:
                    rows.append((line, col, None, _kind(scope, node), text(node)))
            for each in call.keywords:
                rows.append((line, col, each.arg or "**", _kind(scope, each.value), text(each.value)))
    return rows


def _kind(scope: Namespace, node: Any) -> str:
    kind = type(node)
    if kind in PLAIN_KINDS:
        return PLAIN_KINDS[kind]
    if kind is ast.Name:
        for _, value, _ in scope.assigned.get(node.id, ()):
            if type(value) in INTERPOLATING and _is_interpolated(value):
                return "interpolated"
        return "name"
    return "interpolated" if _is_interpolated(node) else "call" if kind is ast.Call else "other"


def _is_interpolated(node: Any) -> bool:
    kind = type(node)
    if kind is ast.JoinedStr:
        return any(type(part) is not ast.Constant for part in node.values)
    if kind is ast.Call:
        callee = node.func
        return type(callee) is ast.Attribute and callee.attr == "format" and _is_text(callee.value)
    if kind is ast.BinOp and type(node.op) in (ast.Mod, ast.Add):
        if type(node.left) is ast.Constant and type(node.right) is ast.Constant:
            return False
        return _is_text(node.left) or _is_text(node.right) or _is_interpolated(node.left)
    return kind is ast.List and any(map(_is_interpolated, node.elts))


def _is_text(node: Any) -> bool:
    return type(node) is ast.JoinedStr or (type(node) is ast.Constant and type(node.value) is str)


@packed_table("scope name value kind")
def assignments(file: SourceFile) -> Rows:
    """`name` is the target as written. `kind` is `plain`, `annotated`, `augmented` or `walrus`."""
    text = file.text
    rows = [
        (node.lineno, scope.number, text(target), text(node.value), "plain")
        for scope, nodes in file.each(ast.Assign)
        for node in nodes
        for target in node.targets
    ]
    for kind, label in (
        (ast.AnnAssign, "annotated"),
        (ast.AugAssign, "augmented"),
        (ast.NamedExpr, "walrus"),
    ):
        rows += [
            (node.lineno, scope.number, text(node.target), text(node.value), label)
            for scope, node in file.all(kind)
            if node.value
        ]
    return rows


@packed_table("scope value")
def returns(file: SourceFile) -> Rows:
    """Each `return`."""
    return _values(file, ast.Return)


@packed_table("scope value delegates")
def yields(file: SourceFile) -> Rows:
    """Each `yield`, which makes `scope` a generator; `delegates` for `yield from`."""
    return [
        (*row, kind is ast.YieldFrom) for kind in (ast.Yield, ast.YieldFrom) for row in _values(file, kind)
    ]


@packed_table("scope value")
def generator_expressions(file: SourceFile) -> Rows:
    """Each generator expression."""
    return [(node.lineno, scope.number, file.text(node)) for scope, node in file.all(ast.GeneratorExp)]


def _values(file: SourceFile, kind: type) -> Rows:
    return [
        (node.lineno, scope.number, node.value and file.text(node.value)) for scope, node in file.all(kind)
    ]


@packed_table("scope size keys")
def dict_literals(file: SourceFile) -> Rows:
    """Each dict display, with its first 32 `keys` as a JSON list of source texts."""
    return [
        (
            node.lineno,
            scope.number,
            len(node.keys),
            [file.text(key) if key else "**" for key in node.keys[:MAX_KEYS]],
        )
        for scope, node in file.all(ast.Dict)
    ]


@packed_table("scope expression alias is_async target")
def context_managers(file: SourceFile) -> Rows:
    """Each item of a `with` statement; `target` is what it calls or names."""
    return [
        (
            *(entered.lineno, scope.number, file.text(entered)),
            item.optional_vars and file.text(item.optional_vars),
            type(node) is ast.AsyncWith,
            file.refs[scope.ref(getattr(entered, "func", entered))],
        )
        for scope, node in file.all(ast.With, ast.AsyncWith)
        for item in node.items
        for entered in [item.context_expr]
    ]
