"""Expressions and variables as JSON.

A *value* is an expression boiled down to what can be known without running it:

    a constant, or a list of values        {"ref": ref}
    {"dict": [[key, value], ...]}          {"ref": ref, "index": [value, ...]}, for `Mapped[int]`
    {"sum": [value, ...]}, for + and f""   {"call": ref, "args": [...], "kw": {...}, "line": n}
    {"union": [value, ...]}, for |         {"each": value}, for a loop variable
    {"map": value, "names": [ref, ...], "over": value}, for what a loop or a comprehension repeats
    {"either": [[test, value], ...]}, for branches: the first whose test holds
    {"op": name, "args": [value, ...]}, for a test: `And`, `Or`, `Not`, `Eq`, `In` and the like
    {}, for anything else
"""

import ast
from typing import Any, NamedTuple

from actors.indexer.namespaces import MAX_REF_LENGTH, Assignment, Namespace
from actors.indexer.source import Import, SourceFile

Value = Any

MAX_DEPTH = 16  # nested `include([...])` lists take four levels each
MAX_STRING = 500
MAX_PLAIN_ITEMS = 64  # a longer display that starts with a number or a display is data, not configuration
UNKNOWN: Value = {}
GROWERS = ("append", "extend", "insert")
TEXT_METHODS = frozenset(
    {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "lower", "replace", "split", "join"}
)
ON_VALUES = TEXT_METHODS | {"format", "items", "keys", "values"}  # their receiver is kept, under "on"
GET_ITEM = "?.__getitem__"
AS_PASSED = "~"  # ends the key of a parameter that its function assigns to, for the value that it was given
MAX_BRANCHES = 4  # of assignments to one name, each of which may repeat all those before it
OWN_NAMES = frozenset({"builtins.__name__", "builtins.__package__"})
URL_MODULES = ("django/urls", "django/conf/urls", "django.urls", "django/conf.urls")
URL_BUILDERS = (".path", ".re_path", ".url", ".include", "urls")


class Binding(NamedTuple):
    """A name in a module or class, or a local variable that a fact mentions. An import is just its ref."""

    kind: str  # function, class, variable, attribute (set on self), local, parameter
    line: int
    value: Value = UNKNOWN  # a class's bases and a function's parameters are held like a call's arguments
    annotation: Value = None  # for a function, the ref of its result
    decorators: list[Value] = []  # noqa: RUF012 - never changed
    members: list[str] = []  # noqa: RUF012


class Values:
    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._bindings: dict[str, Any] = {}
        self._changed: dict[Namespace, dict[str, list[Assignment]]] = {}
        self._rebinding: tuple[str, Value] = ("", None)
        self._builds_urls = "django" in file.top_names and any(
            each.ref.startswith(URL_MODULES) and each.ref.endswith(URL_BUILDERS) for each in file.imports
        )
        self._reimported = _reimported(file.imports)

    def value(self, scope: Namespace, node: Any, depth: int = 0) -> Value:
        kind = type(node)
        if kind is ast.Constant:
            constant = node.value
            if type(constant) is str:
                text = constant[:MAX_STRING]
                return text if text.isascii() else text.encode(errors="backslashreplace").decode()
            small = type(constant) is int and -(1 << 63) < constant < 1 << 63
            plain = (
                constant is None or type(constant) is bool or (type(constant) is float and constant < 1e300)
            )
            return constant if small or plain else UNKNOWN
        if kind is ast.Name or kind is ast.Attribute:
            ref = self._path(scope, node)
            if ref in OWN_NAMES:
                return self._own_name(ref)
            return self._rebinding[1] if ref == self._rebinding[0] and ref else {"ref": ref}
        depth += 1
        if depth > MAX_DEPTH:
            return UNKNOWN
        if kind is ast.Call:
            call = self._arguments(scope, node.args, node.keywords, depth)
            call["call"], call["line"] = self._path(scope, node.func), node.lineno
            if type(node.func) is ast.Attribute and node.func.attr in ON_VALUES:
                call["on"] = self.value(scope, node.func.value, depth)
            elif self._builds_urls and node.args and call["call"].endswith(".include"):
                call["args"][0] = self._as_imported(call["args"][0])
            return call
        if kind is ast.List or kind is ast.Tuple or kind is ast.Set:
            if len(node.elts) > MAX_PLAIN_ITEMS and _is_data(node.elts[0]):
                return UNKNOWN
            return [self.value(scope, item, depth) for item in node.elts]
        return self._compound(scope, node, depth)

    def _compound(self, scope: Namespace, node: Any, depth: int) -> Value:
        def values(*nodes: Any) -> list[Value]:
            return [self.value(scope, each, depth) for each in nodes]

        match node:
            case ast.Subscript(value=ast.Call() | ast.Subscript() as base, slice=index):
                is_slice = isinstance(index, ast.Slice) and not index.step
                bounds = [index.lower, index.upper] if is_slice else [index]  # type: ignore[attr-defined]
                args = [self.value(scope, each, depth) if each else None for each in bounds]
                return {"call": GET_ITEM, "on": values(base)[0], "args": args}
            case ast.Subscript(value=base, slice=index):
                items = index.elts if isinstance(index, ast.Tuple) else [index]
                return {"ref": self._path(scope, base), "index": values(*items)}
            case ast.Dict() if len(node.keys) <= MAX_PLAIN_ITEMS * 4:
                return {"dict": [values(*pair) for pair in zip(node.keys, node.values, strict=True)]}
            case ast.BinOp(op=ast.Add() | ast.BitOr() as operator):
                terms: list[ast.expr] = []
                left: ast.expr = node
                while type(left) is ast.BinOp and type(left.op) is type(operator):
                    terms.append(left.right)
                    left = left.left
                return {"sum" if isinstance(operator, ast.Add) else "union": values(left, *terms[::-1])}
            case ast.BinOp(op=ast.Mod()):
                return {
                    "call": "builtins.str.__mod__",
                    "on": values(node.left)[0],
                    "args": values(node.right),
                }
            case ast.ListComp() | ast.GeneratorExp():
                repeated = self.value(scope, node.elt, depth)
                for loop in reversed(node.generators):
                    for test in loop.ifs if self._builds_urls else ():
                        repeated = {"either": [[self._test(scope, test, depth), repeated]]}
                    repeated = {"map": repeated, **self._loop(scope, loop, depth)}
                return repeated
            case ast.JoinedStr():
                return {"sum": values(*node.values)}
            case ast.IfExp(body=ast.List() | ast.Name()) | ast.IfExp(orelse=ast.List()):
                return self._choice(scope, node, depth)
            case ast.BoolOp(op=ast.Or()):
                return {"op": "Or", "args": values(*node.values)}
            case ast.FormattedValue(value=inner) | ast.Starred(value=inner) | ast.IfExp(body=inner):
                return self.value(scope, inner, depth)
        return UNKNOWN

    def _as_imported(self, included: Value) -> Value:
        """`include` takes a module's name, alone or before its application's."""
        if type(included) is list and included:
            return [self._as_imported(included[0]), *included[1:]]
        return self._file.module.key_of(included).replace("/", ".") if type(included) is str else included

    def _own_name(self, ref: str) -> str:
        path, key, _ = self._file.module
        is_whole = ref.endswith("__name__") or path.endswith("__init__.py")
        return (key if is_whole else key.rpartition("/")[0]).replace("/", ".")

    def _arguments(self, scope: Namespace, args: list[Any], keywords: list[Any], depth: int) -> Value:
        call: Value = {}
        if args:
            call["args"] = [self.value(scope, each, depth) for each in args]
        if keywords:
            call["kw"] = {each.arg or "**": self.value(scope, each.value, depth) for each in keywords}
        return call

    def _choice(self, scope: Namespace, node: Any, depth: int) -> Value:
        chosen, other = self.value(scope, node.body, depth), self.value(scope, node.orelse, depth)
        alias = (
            chosen if type(node.body) is ast.Name and type(chosen) is dict else {}
        )  # what the resolver follows
        return alias | {"either": [[self._test(scope, node.test, depth), chosen], [True, other]]}

    def _test(self, scope: Namespace, node: Any, depth: int) -> Value:
        match node:
            case ast.BoolOp(op=operator, values=operands):
                pass
            case ast.UnaryOp(op=ast.Not() as operator):
                operands = [node.operand]
            case ast.Compare(ops=[operator]):
                operands = [node.left, *node.comparators]
            case _:
                return UNKNOWN if type(node) is ast.Call else self.value(scope, node, depth)
        tests = [self._test(scope, each, depth + 1) for each in operands if depth < MAX_DEPTH]
        return {"op": type(operator).__name__, "args": tests} if tests else UNKNOWN

    def _guard(self, scope: Namespace, node: Any) -> Value:
        """The test that holds where a statement runs."""
        tests = []
        for branch in scope.of(ast.If):
            if branch.lineno <= node.lineno <= branch.end_lineno:
                test = self._test(scope, branch.test, 0)
                is_taken = node.lineno <= branch.body[-1].end_lineno
                tests.append(test if is_taken else {"op": "Not", "args": [test]})
        for block in (*scope.of(ast.ExceptHandler), *scope.of(ast.For), *scope.of(ast.Match)):
            if block.lineno <= node.lineno <= block.end_lineno:
                tests.append(UNKNOWN)
        return {"op": "And", "args": tests} if tests else True

    def _loops(self, scope: Namespace, node: Any) -> list[Value]:
        """The `for` statements and clauses around a node, the innermost first."""
        around = [each for each in scope.of(ast.For) if each.lineno <= node.lineno <= each.end_lineno]
        around += [loop for each in scope.of(ast.ListComp) if each.elt is node for loop in each.generators]
        return [self._loop(scope, each, 0) for each in reversed(around)]

    def _loop(self, scope: Namespace, loop: Any, depth: int) -> Value:
        targets = getattr(loop.target, "elts", [loop.target])
        names = [self._path(scope, each) for each in targets]
        return {"names": names, "over": self.value(scope, loop.iter, depth)}

    def _path(self, scope: Namespace, node: Any) -> str:
        """Like `Namespace.ref`, but a local variable keeps its identity, and gets a binding."""
        kind = type(node)
        if kind is ast.Name:
            for again in self._reimported.get(node.id, ()):
                if again.scope is scope and again.line < node.lineno:
                    return again.ref
            if (ref := scope[node.id]) or (owner := scope.owner(node.id)) is None:
                if node.id in scope.local and (assignments := scope.assigned.get(node.id)):
                    statement, made, _ = assignments[0]  # an import that is replaced: `router = router()`
                    if type(made) is ast.Call and statement.end_lineno < node.lineno:
                        is_wrapped = any(getattr(each, "id", "") == node.id for each in made.args)
                        return ref if is_wrapped else self._path(scope, made)
                return ref
            key = f"{owner.key}.{node.id}"
            if key not in self._bindings and type(owner.node) is not ast.Lambda:
                self._bind(owner, node.id, "local")
            if key + AS_PASSED in self._bindings and owner is scope:
                assignments = scope.assigned.get(node.id)
                if assignments and node.lineno < assignments[0][0].lineno:
                    return key + AS_PASSED
            return key
        if kind is ast.Attribute or (kind is ast.Call and getattr(node.func, "id", "") != "super"):
            base = self._path(scope, node.value if kind is ast.Attribute else node.func)
            step = node.attr if kind is ast.Attribute else "()"
            return f"{base if 0 < len(base) < MAX_REF_LENGTH else '?'}.{step}"
        return scope.ref(node)

    def _bind(self, scope: Namespace, name: str, kind: str) -> None:
        key = f"{scope.key}.{name}"
        earlier = self._bindings.get(key)
        value = {"ref": earlier} if type(earlier) is str else UNKNOWN
        self._bindings[key] = (kind, 0)  # so that a local that mentions itself ends the recursion
        steps = [*scope.assigned.get(name, ()), *self._changes(scope).get(name, ())]
        if len(steps) > 1:
            steps.sort(key=lambda step: step[0].lineno)
        if steps and self._bind_parameter(scope, name, key + AS_PASSED):
            value = {"ref": key + AS_PASSED}
        annotation, interrupted, branches = None, self._rebinding, 0
        for statement, expression, annotated in steps:
            annotation = self.value(scope, annotated) if annotated else annotation
            self._rebinding = (key, value) if value != UNKNOWN else ("", None)
            new = self.value(scope, expression)
            self._rebinding = interrupted
            if type(statement) in (ast.AugAssign, ast.Call):
                terms = value["sum"] if type(value) is dict and "sum" in value else [value]
                if type(statement) is ast.AugAssign or self._builds_urls or _is_list(value):
                    for loop in self._loops(scope, statement):
                        new = {"map": new, **loop}
                    value = {"sum": [*terms, [new] if type(statement) is ast.Call else new]}
            elif type(statement) is ast.For:
                value = {"each": new}
            elif type(value) is dict and "call" in value and type(new) is dict and _wraps(new, value):
                continue
            elif (
                self._builds_urls
                and (_is_list(new) or _is_list(value))
                and branches < MAX_BRANCHES
                and value != UNKNOWN
                and (guard := self._guard(scope, statement)) is not True
            ):
                value, branches = {"either": [[guard, new], [True, value]]}, branches + 1
            else:
                value = new
        if steps or not self._bind_parameter(scope, name, key):
            self._bindings[key] = (
                kind,
                steps[0][0].lineno if steps else scope.node.lineno,
                value,
                annotation,
            )

    def _bind_parameter(self, scope: Namespace, name: str, key: str) -> bool:
        for position, parameter in enumerate(scope.of(ast.arg)):
            if parameter.arg == name:
                signature = scope.node.args
                value: Value = {"position": None if parameter is signature.kwarg else position}
                if parameter is signature.vararg:
                    value["rest"] = True
                if scope.parent and (default := defaults(signature).get(parameter)):
                    value["default"] = self.value(scope.parent, default)
                self._bindings[key] = ("parameter", scope.node.lineno, value, scope.ref(ast.Name(name)))
                return True
        return False

    def _changes(self, scope: Namespace) -> dict[str, list[Assignment]]:
        """How names change other than by assignment: `+=`, a loop, or a list's methods."""
        if scope not in self._changed:
            found = self._changed[scope] = {}
            changes = [(n.target, n, n.value) for n in scope.of(ast.AugAssign) if type(n.op) is ast.Add]
            changes += [(node.target, node, node.iter) for node in scope.of(ast.For)]
            for call in scope.of(ast.Call):
                if type(call.func) is ast.Attribute and call.func.attr in GROWERS and call.args:
                    changes.append((call.func.value, call, call.args[-1]))
            for target, node, value in changes:
                if type(target) is ast.Name:
                    found.setdefault(target.id, []).append((node, value, None))
        return self._changed[scope]


def _reimported(imports: list[Import]) -> dict[str, list[Import]]:
    """The imports, last first, that replace an earlier one after it was used; so not its fallback."""
    found: dict[str, list[Import]] = {}
    first: dict[tuple[Namespace, str], int] = {}
    for each in imports:
        line = first.setdefault((each.scope, each.alias), each.line)
        if line < each.line and any(line < read < each.line for read in each.scope.reads.get(each.alias, ())):
            found.setdefault(each.alias, []).insert(0, each)
    return found


def _is_data(item: Any) -> bool:
    return type(item.value) is not str if type(item) is ast.Constant else type(item) in (ast.Tuple, ast.List)


def _is_list(value: Value) -> bool:
    return type(value) is list or (
        type(value) is dict and not value.keys().isdisjoint(("sum", "map", "either"))
    )


def _wraps(call: Value, wrapped: Value) -> bool:
    """Whether this is `app = Middleware(app)`, after which `app` still stands for the application."""
    return any(each is wrapped for each in (*call.get("args", ()), *call.get("kw", {}).values()))


def defaults(signature: ast.arguments) -> dict[ast.arg, ast.expr]:
    if not (signature.defaults or signature.kw_defaults):
        return {}
    positional = reversed(signature.posonlyargs + signature.args)
    pairs = (
        *zip(positional, reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    )
    return {parameter: default for parameter, default in pairs if default}
