"""What each name in a file refers to, as far as that file alone can tell.

A *ref* is a module, with slashes, and then the steps taken from it: `shop/models.Order.().total` is the
attribute `total` of what calling `Order` gives. The step `^` is `super()`, and `?.save` is the attribute
`save` of something unknown. The empty ref is a local value. `resolver` follows refs across files.
"""

import ast
import builtins
from ast import Attribute, Load, Name
from collections.abc import Sequence
from typing import Any

from syntax.nodes import ByType

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
CAPTURES = (ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
DECLARATIONS = (ast.Global, ast.Nonlocal)
RARE_BINDERS = frozenset((*CAPTURES, *DECLARATIONS))
# With those of other platforms and newer versions.
BUILTINS = frozenset(dir(builtins)) | {"WindowsError", "PythonFinalizationError", "frozendict", "sentinel"}
TRANSPARENT_TYPES = ("Optional", "Annotated", "Final", "ClassVar", "Mapped")
IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
MAX_REF_LENGTH = 400  # each link of a fluent chain repeats the ones before it

Assignment = tuple[Any, ast.expr | None, ast.expr | None]  # statement, value, annotation


def _made_in_pairs(target: ast.Tuple, value: Any) -> list[tuple[str, ast.expr]]:
    """For `a, b = A(), B()`."""
    if type(value) is not ast.Tuple or any(type(each) is ast.Starred for each in (*target.elts, *value.elts)):
        return []
    pairs = zip(target.elts, value.elts, strict=False)
    return [
        (name.id, made) for name, made in pairs if type(name) is Name and type(made) in (ast.Call, ast.List)
    ]


class Namespace(dict[str, str]):
    """One scope, and the ref of each name that is read in it."""

    __slots__ = (
        *("_inferred", "_shadowed", "assigned", "is_class", "key", "local", "name"),
        *("node", "nodes", "number", "outer", "parent", "reads", "writes"),
    )
    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]

    def __init__(self, node: Any, nodes: ByType, key: str, number: int, parent: "Namespace | None") -> None:
        self.node, self.nodes, self.key, self.number, self.parent = node, nodes, key, number, parent
        self.name = key.replace("/", ".")
        self.is_class: bool = type(node) is ast.ClassDef
        self.outer: Namespace | None = parent.outer if parent is not None and parent.is_class else parent
        self.local: list[str] = []  # a name appears once for each time that it is bound
        self._inferred: dict[str, str] = {}
        reads: dict[str, list[int]] = {}  # the lines on which each name is read
        writes: list[ast.Name] = []
        assigned: dict[str, list[Assignment]] = {}  # what is assigned to each plain name
        self.reads, self.writes, self.assigned = reads, writes, assigned
        if Name in nodes:
            for each in nodes[Name]:
                if type(each.ctx) is not Load:
                    writes.append(each)
                elif (name := each.id) in reads:
                    reads[name].append(each.lineno)
                else:
                    reads[name] = [each.lineno]
        if writes:
            for each in nodes.get(ast.Assign, ()):
                for target in each.targets:
                    if type(target) is Name:
                        assigned.setdefault(target.id, []).append((each, each.value, None))
                    elif type(target) is ast.Tuple:
                        for name, made in _made_in_pairs(target, each.value):
                            assigned.setdefault(name, []).append((each, made, None))
            for each in nodes.get(ast.AnnAssign, ()):
                if type(each.target) is Name:
                    assigned.setdefault(each.target.id, []).append((each, each.value, each.annotation))

    def __missing__(self, name: str) -> str:
        if self.outer is not None:
            ref = self.outer[name]
        else:  # settling the built-ins here leaves a fifth fewer refs to link
            is_built_in = name in BUILTINS and name not in self._shadowed and "*" not in self
            ref = f"builtins.{name}" if is_built_in else f"{self.key}.{name}"
        self[name] = ref
        return ref

    def __bool__(self) -> bool:
        return True

    def of(self, kind: type) -> Sequence[Any]:
        return self.nodes.get(kind, ())

    def bind(self, imported: dict[str, str]) -> None:
        """Record the names that this scope binds. Those of a module are left for the resolver."""
        if self.parent is None:
            self.update(imported)
            self._shadowed = BUILTINS.intersection(name.id for name in self.writes)
            return
        get = self.nodes.get
        local = [name.id for name in self.writes]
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
            for name in local:
                self[name] = ""
            if self.parent.is_class and self.nodes[ast.arg] and type(self.node) is not ast.Lambda:
                self._bind_receiver(self.parent)
        if imported:
            self.update(imported)

    def _is_imported(self, name: str) -> bool:
        outer = self.outer
        return outer is not None and not outer.get(name, outer.key).startswith((outer.key, "builtins."))

    def _bind_receiver(self, owner: "Namespace") -> None:
        first = self.nodes[ast.arg][0].arg
        decorators = [owner.ref(each).rpartition(".")[2] for each in self.node.decorator_list]
        if "staticmethod" not in decorators:
            on_class = (
                first == "cls" or "classmethod" in decorators or self.node.name in IMPLICIT_CLASS_METHODS
            )
            self[first] = owner.key if on_class else f"{owner.key}.()"

    def owner(self, name: str) -> "Namespace | None":
        """The function of which `name` is a local variable."""
        scope: Namespace | None = self
        while scope is not None and name not in scope.local:
            scope = scope.outer
        return scope

    def ref(self, node: Any) -> str:
        kind = type(node)
        if kind is Name:
            return self[node.id] or self._infer(node.id)
        if kind is Attribute:
            inner = node.value  # mostly a name, which is worth saving a call for
            base = self[inner.id] or self._infer(inner.id) if type(inner) is Name else self.ref(inner)
            known = base and base[0] != "?" and len(base) < MAX_REF_LENGTH
            return f"{base}.{node.attr}" if known else f"?.{node.attr}"
        if kind is ast.Call:
            if type(node.func) is Name and node.func.id == "super" and self.parent and self.parent.is_class:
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
