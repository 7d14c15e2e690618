"""Coroutines, and the places where they can be suspended."""

import ast

from actors.indexer.source import SourceFile
from actors.indexer.tables import Rows, file_table, packed_table


@file_table("name is_generator awaits")
def async_functions(file: SourceFile) -> Rows:
    """Each `async def`, with its number of `await` expressions."""
    return [
        (scope.node.lineno, scope.name, ast.Yield in scope.nodes, len(scope.of(ast.Await)))
        for scope in file.functions
        if type(scope.node) is ast.AsyncFunctionDef
    ]


@packed_table("scope kind expression target")
def suspensions(file: SourceFile) -> Rows:
    """Each `await`, `async for` (in comprehensions too) and `async with`; `target` is what it calls."""
    found = [("await", scope, node.value) for scope, node in file.all(ast.Await)]
    for scope, node in file.all(ast.AsyncFor, ast.comprehension):
        if type(node) is ast.AsyncFor or node.is_async:
            found.append(("async for", scope, node.iter))
    for scope, node in file.all(ast.AsyncWith):
        found += [("async with", scope, item.context_expr) for item in node.items]
    return [
        (node.lineno, scope.number, kind, file.text(node), file.refs[scope.ref(getattr(node, "func", node))])
        for kind, scope, node in found
    ]
