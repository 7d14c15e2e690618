"""Core: what a file defines, imports and exports."""

import ast
from typing import Any
from zlib import adler32, crc32

from actors.indexer.extractors.cfg import complexity
from actors.indexer.namespaces import Namespace
from actors.indexer.project import Project
from actors.indexer.source import SourceFile
from actors.indexer.tables import Rows, file_table, local_table, note, packed_table
from actors.indexer.values import defaults

# On a receiver of unknown type, these are far more likely a built-in's than a method of the project.
COMMON_METHODS = frozenset(name for kind in (dict, list, set, str, bytes, object) for name in dir(kind))
HASH = ord("#")
MIN_FINGERPRINT_LINES = 3  # shorter bodies repeat by chance


def _kind(scope: Namespace) -> str:
    if scope.is_class:
        return "class"
    return "method" if scope.parent is not None and scope.parent.is_class else "function"


@file_table("end_line name kind complexity body_lines fingerprint", indexed="name")
def symbols(file: SourceFile) -> Rows:
    """Each `module`, `class`, `function`, `method`, and `variable` of a module or class. Functions and
    methods have McCabe's `complexity`, and share a `fingerprint` if their bodies are the same."""
    module = file.scopes[0]
    last = len(file.lines) - (not file.lines[-1])
    rows: list[tuple[object, ...]] = [(1, last or 1, module.name, "module", None, None, None)]
    for scope in (module, *file.classes):
        name = scope.name
        if scope is not module:
            rows.append((scope.node.lineno, scope.node.end_lineno, name, "class", None, None, None))
        for variable, ((node, _, _), *_) in scope.assigned.items():
            rows.append((node.lineno, node.end_lineno, f"{name}.{variable}", "variable", None, None, None))
    for scope in file.functions:
        node = scope.node
        rows.append(
            (node.lineno, node.end_lineno, scope.name, _kind(scope), complexity(scope), *_body(file, node))
        )
    return rows


def _body(file: SourceFile, node: ast.FunctionDef) -> tuple[int, int | None]:
    first, end = node.body[0], node.end_lineno or 0
    documented = type(first) is ast.Expr and type(first.value) is ast.Constant
    lines = file.lines[first.end_lineno if documented else first.lineno - 1 : end]
    if len(lines) < MIN_FINGERPRINT_LINES:
        return len(lines), None
    content = "\n".join(lines).encode().translate(None, b" \t")
    code = content.split()
    if b"#" in content:
        code = [line for line in code if line[0] != HASH]
    content = b"".join(code)
    return len(code), crc32(content) << 31 ^ adler32(content)


@packed_table("scope position name kind annotation default_value")
def parameters(file: SourceFile) -> Rows:
    """The parameters of the function `scope`. `kind` is `positional`, `either`, `*`, `keyword` or `**`."""
    rows: list[Any] = []
    text = file.text
    for scope in file.functions:
        signature, number = scope.node.args, scope.number
        either, given = signature.args, defaults(signature)
        for position, each in enumerate(scope.nodes[ast.arg]):
            if each in either:
                kind = "either"
            elif each is signature.vararg or each is signature.kwarg:
                kind = "*" if each is signature.vararg else "**"
            else:
                kind = "keyword" if each in signature.kwonlyargs else "positional"
            row: tuple[object, ...] = (each.lineno, number, position, each.arg, kind)
            if (annotation := each.annotation) or each in given:  # a row may leave out its last nulls
                row += (annotation and text(annotation), text(given[each]) if each in given else None)
            rows.append(row)
    return rows


@packed_table("scope expression target")
def decorators(file: SourceFile) -> Rows:
    """The decorators of the function or class `scope`."""
    return [
        (node.lineno, scope.number, file.text(node), file.refs[scope.parent.ref(getattr(node, "func", node))])
        for scope in (*file.functions, *file.classes)
        for node in scope.node.decorator_list
        if scope.parent
    ]


@packed_table("scope name annotation")
def annotations(file: SourceFile) -> Rows:
    """Annotated variables, and under the name `return`, results. Those of parameters are in `parameters`."""
    text = file.text
    results = [(scope, scope.node.returns) for scope in file.functions if scope.node.returns]
    return [(node.lineno, scope.number, "return", text(node)) for scope, node in results] + [
        (node.lineno, scope.number, text(node.target), text(node.annotation))
        for scope, node in file.all(ast.AnnAssign)
    ]


@packed_table("scope module name alias target")
def imports(file: SourceFile) -> Rows:
    """`import module` (`name` is null) and `from module import name`, made absolute; it binds `alias`."""
    return [
        (
            line,
            scope.number,
            module.replace("/", "."),
            name,
            alias,
            file.refs[ref if name and name != "*" else module],
        )
        for line, scope, module, name, alias, ref in file.imports
    ]


@local_table("name base position")
def bases(project: Project) -> Rows:
    """The direct bases of each class."""
    for each in project.classes:
        for position, base in enumerate(project.bases(each.key)):
            yield each, each.name, project.display(base), position


@local_table("module name target")
def exports(project: Project) -> Rows:
    """The names in each module's `__all__`."""
    for listing in project.variables_named("__all__"):
        module = listing.key.rpartition(".")[0]
        for name in project.items(listing.value):
            if isinstance(name, str) and name.isidentifier():
                yield listing, project.display(module), name, project.name_of({"ref": f"{module}.{name}"})


@note
def member_owners(project: Project) -> dict[str, str]:
    """The one class that has a member of each name, or nothing. The view `guesses` joins the shards'."""
    owners: dict[str, str] = {}
    for each in project.classes:
        owner = each.name
        for name in each.members:
            owners[name] = "" if name in owners or name in COMMON_METHODS else owner
    return owners
