"""The walk-once node cache: every node of a tree by type, with its parent and its scope.

One breadth-first pass visits each scope in turn. What is evaluated outside a definition (decorators,
bases, defaults, annotations) belongs to the scope around it, as it does in Python. The tree is left
untouched and nothing points back at the cache, so both are freed without the cycle collector.
"""

import ast
from ast import Assign, Call, Constant, If, Name
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, TypeVar, overload

N = TypeVar("N", bound=ast.AST)
N2 = TypeVar("N2", bound=ast.AST)

Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
ByType = dict[type, list[Any]]

SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef})
WRAPPERS = frozenset({ast.Attribute, ast.Expr, ast.keyword, ast.Starred, ast.Await})  # of one `value`
DISPLAYS = frozenset({ast.Tuple, ast.List, ast.Set})
# The parser shares one instance of each of these, and they are a third of all nodes: found on demand.
SHARED = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
SHARED_FIELDS = ("ctx", "op", "ops")
PLAIN_FIELDS = frozenset(
    {"id", "attr", "arg", "asname", "module", "level", "kind", "type_comment", "conversion", "is_async"}
    | {"simple", "rest", "kwd_attrs", "tag", "lineno", "is_lazy", "str", *SHARED_FIELDS}
)
NOT_NODES = frozenset({str, bool, type(None)})  # what else the remaining fields hold
CHILD_FIELDS = {
    kind: tuple(field for field in kind._fields if field not in PLAIN_FIELDS)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and kind is not ast.alias
}


def parameters(signature: ast.arguments) -> list[ast.arg]:
    """All the parameters, in the order in which they are written."""
    listed = signature.posonlyargs + signature.args
    if signature.vararg:
        listed.append(signature.vararg)
    listed += signature.kwonlyargs
    if signature.kwarg:
        listed.append(signature.kwarg)
    return listed


class NodeCache:
    """A snapshot: build a new one after changing the tree."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.scopes: dict[Scope, ByType] = {}  # each scope's own nodes; outer scopes come first
        # For each scope: its nodes, and where among them each inner node's children end.
        self._visits: list[tuple[list[Any], list[int]]] = []
        self._in_signatures: dict[ast.AST, ast.AST] = {}  # the parents of defaults and of annotations
        body = [*tree.body, *tree.type_ignores]
        pending: list[tuple[Any, list[Any], ByType]] = [(tree, body, {})]
        for scope, nodes, by_type in pending:
            self._visit(scope, nodes, by_type, pending)

    def _visit(self, scope: Scope, nodes: list[Any], by_type: ByType, pending: list[Any]) -> None:
        """The commonest types are spelt out, which saves a third of the time.

        The few children that are not nodes are dropped at the end, since checking each costs more.
        """
        ends = [len(nodes)]
        for node in nodes:  # the list grows as children are found
            kind = type(node)
            if kind in by_type:
                by_type[kind].append(node)
            else:
                by_type[kind] = [node]
            if kind is Name or kind is Constant:
                continue
            if kind in WRAPPERS:
                nodes.append(node.value)
            elif kind is Call:
                nodes.append(node.func)
                nodes += node.args
                nodes += node.keywords
            elif kind is Assign:
                nodes += node.targets
                nodes.append(node.value)
            elif kind is If:
                nodes.append(node.test)
                nodes += node.body
                nodes += node.orelse
            elif kind in DISPLAYS:
                nodes += node.elts
            elif kind in SCOPES:
                pending.append(self._split_definition(node, nodes))
            elif kind in CHILD_FIELDS:
                for field in CHILD_FIELDS[kind]:
                    child = getattr(node, field, None)
                    if type(child) is list:
                        nodes += child
                    elif child is not None:
                        nodes.append(child)
            ends.append(len(nodes))
        if not NOT_NODES.isdisjoint(by_type):
            by_type = {kind: found for kind, found in by_type.items() if kind not in NOT_NODES}
        self.scopes[scope] = by_type
        self._visits.append((nodes, ends))

    def _split_definition(self, node: Any, outer: list[Any]) -> tuple[Any, list[Any], ByType]:
        """Add a definition's head to the outer scope's nodes, and return the start of its own scope."""
        by_type: ByType = {}
        kind = type(node)
        if kind is not ast.ClassDef:
            signature = node.args
            by_type[ast.arguments] = [signature]
            by_type[ast.arg] = listed = parameters(signature)
            for parameter in listed:
                if parameter.annotation:
                    outer.append(parameter.annotation)
                    self._in_signatures[parameter.annotation] = parameter
            for default in signature.defaults + signature.kw_defaults:
                if default:
                    outer.append(default)
                    self._in_signatures[default] = signature
            if kind is ast.Lambda:
                return node, [node.body], by_type
        outer += node.decorator_list
        outer += getattr(node, "type_params", ())
        if kind is ast.ClassDef:
            outer += node.bases + node.keywords
        elif node.returns:
            outer.append(node.returns)
        return node, node.body[:], by_type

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
        found: dict[ast.AST, ast.AST] = {}
        for (scope, by_type), (nodes, ends) in zip(self.scopes.items(), self._visits, strict=True):
            inner = [node for node in nodes if type(node) is not ast.Name and type(node) is not ast.Constant]
            for parent, (start, end) in zip([scope, *inner], pairwise([0, *ends]), strict=True):
                for child in nodes[start:end]:
                    if isinstance(child, ast.AST):
                        found[child] = parent
            for signature in by_type.get(ast.arguments, ()):
                found[signature] = scope
                found |= dict.fromkeys(by_type[ast.arg], signature)
        return found | self._in_signatures

    @cached_property
    def _scopes(self) -> dict[ast.AST, Scope]:
        return {
            node: scope
            for scope, by_type in self.scopes.items()
            if scope is not self.tree
            for nodes in by_type.values()
            for node in nodes
        }
