"""What each name in a file refers to, as far as that file alone can tell.

A *ref* is a module, with slashes, and then the steps taken from it: `shop/models.Order.().total` is the
attribute `total` of what calling `Order` gives. The step `^` is `super()`, and `?.save` is the attribute
`save` of something unknown. The empty ref is a local value. `resolver` follows refs across files.
"""

import ast
from collections.abc import Sequence
from typing import Any

from syntax.nodes import ByType

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
CAPTURES = (ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
DECLARATIONS = (ast.Global, ast.Nonlocal)
RARE_BINDERS = frozenset((*CAPTURES, *DECLARATIONS))
TRANSPARENT_TYPES = ("Optional", "Annotated", "Final", "ClassVar", "Mapped")
IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
MAX_REF_LENGTH = 400  # each link of a fluent chain repeats the ones before it

Assignment = tuple[Any, ast.expr | None, ast.expr | None]  # statement, value, annotation


class Namespace(dict[str, str]):
    """One scope, and the ref of each name that is read in it."""

    __slots__ = (
        *("_assigned", "_inferred", "is_class", "key", "local"),
        *("name", "node", "nodes", "number", "outer", "parent"),
    )
    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]

    def __init__(self, node: Any, nodes: ByType, key: str, number: int, parent: "Namespace | None") -> None:
        self.node, self.nodes, self.key, self.number, self.parent = node, nodes, key, number, parent
        self.name = key.replace("/", ".")
        self.is_class: bool = type(node) is ast.ClassDef
        self.outer: Namespace | None = parent.outer if parent is not None and parent.is_class else parent
        self.local: list[str] = []  # a name appears once for each time that it is bound
        self._assigned: dict[str, list[Assignment]] | None = None
        self._inferred: dict[str, str] = {}

    def __missing__(self, name: str) -> str:
        ref = self[name] = f"{self.key}.{name}" if self.outer is None else self.outer[name]
        return ref

    def __bool__(self) -> bool:
        return True

    def of(self, kind: type) -> Sequence[Any]:
        return self.nodes.get(kind, ())

    def bind(self, imported: dict[str, str]) -> None:
        """Record the names that this scope binds. Those of a module are left for the resolver."""
        if self.parent is None:
            self.update(imported)
            return
        get, load = self.nodes.get, ast.Load
        local = [name.id for name in get(ast.Name, ()) if type(name.ctx) is not load]
        if self.is_class:
            # In `date: date = None`, the type is the outer one.
            self.update({name: f"{self.key}.{name}" for name in local if not self._is_imported(name)})
        else:
            local += [parameter.arg for parameter in get(ast.arg, ())]
            if not RARE_BINDERS.isdisjoint(self.nodes):
                local += [capture.name for kind in CAPTURES for capture in get(kind, ()) if capture.name]
                elsewhere = {name for kind in DECLARATIONS for each in get(kind, ()) for name in each.names}
                local = [name for name in local if name not in elsewhere]
            self.local = local
            self.update(dict.fromkeys(local, ""))
            self._bind_receiver()
        self.update(imported)

    def _is_imported(self, name: str) -> bool:
        return self.outer is not None and not self.outer.get(name, self.outer.key).startswith(self.outer.key)

    def _bind_receiver(self) -> None:
        assert self.parent is not None
        if not self.parent.is_class or type(self.node) is ast.Lambda or not self.nodes[ast.arg]:
            return
        first = self.nodes[ast.arg][0].arg
        decorators = [self.parent.ref(each).rpartition(".")[2] for each in self.node.decorator_list]
        if "staticmethod" not in decorators:
            on_class = (
                first == "cls" or "classmethod" in decorators or self.node.name in IMPLICIT_CLASS_METHODS
            )
            self[first] = self.parent.key if on_class else f"{self.parent.key}.()"

    @property
    def assigned(self) -> dict[str, list[Assignment]]:
        """What is assigned to each plain name here."""
        if self._assigned is None:
            found: dict[str, list[Assignment]] = {}
            self._assigned = found
            for node in self.nodes.get(ast.Assign, ()):
                for target in node.targets:
                    if type(target) is ast.Name:
                        found.setdefault(target.id, []).append((node, node.value, None))
            for node in self.nodes.get(ast.AnnAssign, ()):
                if type(node.target) is ast.Name:
                    found.setdefault(node.target.id, []).append((node, node.value, node.annotation))
        return self._assigned

    def owner(self, name: str) -> "Namespace | None":
        """The function of which `name` is a local variable."""
        scope: Namespace | None = self
        while scope is not None and name not in scope.local:
            scope = scope.outer
        return scope

    def ref(self, node: Any) -> str:
        kind = type(node)
        if kind is ast.Name:
            return self[node.id] or self._infer(node.id)
        if kind is ast.Attribute:
            inner = node.value  # mostly a name, which is worth saving a call for
            base = self[inner.id] or self._infer(inner.id) if type(inner) is ast.Name else self.ref(inner)
            return f"{base}.{node.attr}" if base and len(base) < MAX_REF_LENGTH else f"?.{node.attr}"
        if kind is ast.Call:
            if (
                type(node.func) is ast.Name
                and node.func.id == "super"
                and self.parent
                and self.parent.is_class
            ):
                return f"{self.parent.key}.^"
            callee = self.ref(node.func)
            return f"{callee}.()" if callee and callee[0] != "?" else ""
        if kind is ast.Await:
            return self.ref(node.value)
        if kind is ast.Constant or kind is ast.JoinedStr:
            return "builtins.str.()" if kind is ast.JoinedStr or type(node.value) is str else ""
        return ""

    def instance_of(self, annotation: Any) -> str:
        """The ref of a value that has this annotation."""
        kind = type(annotation)
        if kind is ast.Constant:
            quoted = annotation.value
            return (
                f"{self[quoted]}.()" if type(quoted) is str and quoted.isidentifier() and self[quoted] else ""
            )
        if kind is ast.BinOp:
            optional = type(annotation.right) is ast.Constant and annotation.right.value is None
            return self.instance_of(annotation.left) if optional else ""
        if kind is ast.Subscript:
            if self.ref(annotation.value).rpartition(".")[2] not in TRANSPARENT_TYPES:
                return self.instance_of(annotation.value)
            inner = annotation.slice
            return self.instance_of(inner.elts[0] if type(inner) is ast.Tuple and inner.elts else inner)
        ref = self.ref(annotation)
        return f"{ref}.()" if ref and ref[0] != "?" and not ref.startswith("typing.") else ""

    def _infer(self, name: str) -> str:
        """A local variable has a ref if it is annotated, or bound just once."""
        ref = self._inferred.get(name)
        if ref is None:
            self._inferred[name] = ""  # for `node = node.parent`
            if name not in self.local:
                ref = self.outer._infer(name) if self.outer is not None else ""
            elif assignments := self.assigned.get(name):
                _, value, annotation = assignments[-1]
                if annotation:
                    ref = self.instance_of(annotation)
                else:
                    ref = self.ref(value) if self.local.count(name) == 1 else ""
            else:
                ref = ""
                for parameter in self.nodes[ast.arg]:
                    if parameter.annotation and parameter.arg == name and self.parent:
                        packs = parameter is self.node.args.vararg or parameter is self.node.args.kwarg
                        ref = "" if packs else self.parent.instance_of(parameter.annotation)
            self._inferred[name] = ref
        return ref
