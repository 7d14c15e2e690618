"""The walk-once node cache: every node of a tree by type, with its parent and its scope.

One breadth-first pass visits each scope in turn. What is evaluated outside a definition (decorators,
bases, defaults, annotations) belongs to the scope around it, as it does in Python. The tree is left
untouched and nothing points back at the cache, so both are freed without the cycle collector.
"""

import ast
from collections import defaultdict
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar, overload

N = TypeVar("N", bound=ast.AST)
N2 = TypeVar("N2", bound=ast.AST)

Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
ByType = dict[type, list[Any]]

SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef})
# The parser shares one instance of each of these, and they are a third of all nodes: found on demand.
SHARED = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
SHARED_FIELDS = ("ctx", "op", "ops")
PLAIN_FIELDS = frozenset(
    {"id", "attr", "arg", "asname", "module", "level", "kind", "type_comment", "conversion", "is_async"}
    | {"simple", "rest", "kwd_attrs", "tag", "lineno", "is_lazy", "str", *SHARED_FIELDS}
)


class _ChildFields(dict[type, tuple[str, ...]]):
    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        self[kind] = tuple(field for field in kind._fields if field not in PLAIN_FIELDS)
        return self[kind]


_CHILD_FIELDS = _ChildFields()


def parameters(signature: ast.arguments) -> list[ast.arg]:
    """All the parameters, in the order in which they are written."""
    listed = (*signature.posonlyargs, *signature.args, signature.vararg, *signature.kwonlyargs)
    return [parameter for parameter in (*listed, signature.kwarg) if parameter]


class NodeCache:
    """A snapshot: build a new one after changing the tree."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.scopes: dict[Scope, ByType] = {}  # each scope's own nodes; outer scopes come first
        self._visits: list[tuple[list[Any], list[Any]]] = []  # for each scope: nodes, and their parents
        body = [*tree.body, *tree.type_ignores]
        pending: list[tuple[Any, list[Any], ByType]] = [(tree, body, defaultdict(list))]
        for scope, nodes, by_type in pending:
            self._visit(scope, nodes, by_type, pending)

    def _visit(self, scope: Scope, nodes: list[Any], by_type: ByType, pending: list[Any]) -> None:
        parents: list[Any] = [scope] * len(nodes)
        name, constant, attribute, base = ast.Name, ast.Constant, ast.Attribute, ast.AST
        for node in nodes:  # the list grows as children are found
            kind = type(node)
            by_type[kind].append(node)
            if kind is name or kind is constant:
                continue
            if kind is attribute:
                nodes.append(node.value)
                parents.append(node)
            elif kind in SCOPES:
                pending.append(_split_definition(node, nodes, parents))
            else:
                for field in _CHILD_FIELDS[kind]:
                    child = getattr(node, field, None)
                    if type(child) is list:
                        for item in child:
                            if isinstance(item, base):
                                nodes.append(item)
                                parents.append(node)
                    elif child is not None and isinstance(child, base):
                        nodes.append(child)
                        parents.append(node)
        for signature in by_type.get(ast.arguments, ()):
            listed = by_type.get(ast.arg, [])
            nodes += [signature, *listed]
            parents += [scope, *[signature] * len(listed)]
        self.scopes[scope] = dict(by_type)
        self._visits.append((nodes, parents))

    @overload
    def of(self, kind: type[N], /) -> list[N]: ...
    @overload
    def of(self, kind: type[N], other: type[N2], /) -> list[N | N2]: ...
    @overload
    def of(self, *kinds: type[N]) -> list[N]: ...
    def of(self, *kinds: type[ast.AST]) -> list[Any]:
        """The nodes of these types or their subtypes (`ast.stmt`): by type, then outer ones first."""
        found = [node for kind, nodes in self._by_type.items() if issubclass(kind, kinds) for node in nodes]
        if any(kind is ast.AST or issubclass(kind, SHARED) for kind in kinds):
            found += [node for node in self._shared if isinstance(node, kinds)]
        return found

    def parent(self, node: ast.AST) -> ast.AST | None:
        """None for the module, and for operators and contexts, which are shared."""
        return self._parents.get(node)

    def scope(self, node: ast.AST) -> Scope:
        """The scope in which the node is evaluated. A definition's is the one around it."""
        return self._scopes.get(node, self.tree)

    @cached_property
    def _by_type(self) -> ByType:
        merged: ByType = {ast.Module: [self.tree]}
        for by_type in self.scopes.values():
            for kind, nodes in by_type.items():
                merged.setdefault(kind, []).extend(nodes)
        return merged

    @cached_property
    def _shared(self) -> list[ast.AST]:
        everything = chain.from_iterable(self._by_type.values())
        held = (getattr(node, field, []) for node in everything for field in SHARED_FIELDS)
        return [node for each in held for node in (each if isinstance(each, list) else [each])]

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return dict(chain.from_iterable(zip(*visit, strict=True) for visit in self._visits))

    @cached_property
    def _scopes(self) -> dict[ast.AST, Scope]:
        pairs = zip(self.scopes, self._visits, strict=True)
        return {node: scope for scope, (nodes, _) in pairs if scope is not self.tree for node in nodes}


def _split_definition(node: Any, outer: list[Any], parents: list[Any]) -> tuple[Any, list[Any], ByType]:
    """Add a definition's head to the outer scope's nodes, and return the start of its own scope."""
    by_type: ByType = defaultdict(list)
    kind = type(node)
    head = [] if kind is ast.Lambda else [*node.decorator_list, *getattr(node, "type_params", ())]
    if kind is ast.ClassDef:
        head += node.bases + node.keywords
    else:
        signature = node.args
        by_type[ast.arguments] = [signature]
        by_type[ast.arg] = parameters(signature)
        for parameter in by_type[ast.arg]:
            if parameter.annotation:
                outer.append(parameter.annotation)
                parents.append(parameter)
        for default in signature.defaults + signature.kw_defaults:
            if default:
                outer.append(default)
                parents.append(signature)
        if kind is not ast.Lambda and node.returns:
            head.append(node.returns)
    if head:
        outer += head
        parents += [node] * len(head)
    return node, [node.body] if kind is ast.Lambda else node.body[:], by_type
