"""What other files may need to know about one file: its bindings, and the calls that register things."""

import ast
from collections.abc import Container
from typing import Any

from actors.indexer.namespaces import DEFINITIONS, Assignment, Namespace
from actors.indexer.values import UNKNOWN, Values, defaults

# Only files that build routes keep what helpers are given and return: all files' would double the facts.
GIVE_TO_HELPERS = ("flask", "quart", "fastapi", "starlette")
# In any file, by the end of the function's name.
RESULTS_KEPT = ("urls", "urlpatterns", "prefix", "__tablename__")


class Facts(Values):
    def gather(self, watched_methods: dict[str, set[str]]) -> dict[str, Any]:
        file, bindings = self._file, self._bindings
        module = file.scopes[0]
        for each in reversed(file.imports):
            if each.scope.parent is None or each.scope.is_class:
                bindings[f"{each.scope.key}.{each.alias}"] = each.ref
        for scope in file.functions:
            self._add_function(scope)
        for scope in (module, *file.classes):
            self._add_variables(scope)
        for scope in file.classes:
            self._add_class(scope)
        self._add_attributes()
        stars = [each.module for each in file.imports if each.name == "*"]
        self._add_borrowed_patterns(stars)
        self._add_route_holders()
        calls = self._method_calls(watched_methods) + self._settings(watched_methods)
        helper_calls = self._helper_calls()
        bindings.pop(f"{module.key}.*", None)
        return {
            "bindings": bindings,
            "stars": stars,
            "calls": calls,
            "helper_calls": helper_calls,
        }

    def _add_borrowed_patterns(self, stars: list[str]) -> None:
        """For a module that imports `urlpatterns` and then adds to them."""
        module, name = self._file.scopes[0], "urlpatterns"
        if name not in module.assigned and self._builds_urls and name in self._changes(module):
            if type(self._bindings.get(key := f"{module.key}.{name}")) is not str and stars:
                self._bindings[key] = f"{stars[-1]}.{name}"
            self._bind(module, name, "variable")

    def _add_route_holders(self) -> None:
        """For a router that a function makes with its routes or its prefix."""
        if self._file.top_names.isdisjoint(GIVE_TO_HELPERS):
            return
        for scope, node in self._file.all(ast.Assign, ast.Return):
            if type(node.value) is ast.Call and _has_any(node.value, {"routes", "prefix", "url_prefix"}):
                if type(node) is ast.Return:
                    self._add_result(scope, [node])
                else:
                    self._path(scope, node.targets[0])

    def _method_calls(self, watched: dict[str, set[str]]) -> list[Any]:
        """In `app.get("/")(view)`, the inner call is recorded with the view under "applied"."""
        found = []
        for scope, nodes in self._file.each(ast.Call):
            applied = {}
            for call in nodes:  # outer calls come first
                kind = type(callee := call.func)
                if kind is ast.Call and len(call.args) == 1:
                    applied[callee] = call.args[0]
                elif kind is ast.Attribute and (
                    call in applied or (callee.attr in watched and _has_any(call, watched[callee.attr]))
                ):
                    value = self.value(scope, call)
                    if call in applied:
                        value["applied"] = self.value(scope, applied[call])
                    found.append([scope.key, value, self._loops(scope, call)])
        return found

    def _helper_calls(self) -> list[Any]:
        """The statements that call a function, which may register routes from its arguments."""
        if not any(name.startswith(GIVE_TO_HELPERS) for name in self._file.top_names):
            return []
        return [
            [scope.key, self.value(scope, call), self._loops(scope, call)]
            for scope, statement in self._file.all(ast.Expr)
            if type(call := statement.value) is ast.Call and scope.ref(call.func)[:1] not in ("", "?")
        ]

    def _settings(self, watched: Container[str]) -> list[Any]:
        """`app.conf.beat_schedule = x` is recorded as a call of `beat_schedule` with the keyword `=`."""
        return [
            [
                scope.key,
                {
                    "call": self._path(scope, target),
                    "line": node.lineno,
                    "kw": {"=": self.value(scope, node.value)},
                },
                [],
            ]
            for scope, nodes in self._file.each(ast.Assign)
            for node in nodes
            if type(target := node.targets[0]) is ast.Attribute and target.attr in watched
        ]

    def _add_function(self, scope: Namespace) -> None:
        node, outer = scope.node, scope.parent
        assert outer is not None
        signature = node.args
        described = {
            parameter.arg: [self.value(outer, parameter.annotation)]
            for parameter in scope.nodes[ast.arg]
            if parameter.annotation
        }
        for parameter, default in defaults(signature).items():
            if type(default) is not ast.Constant:
                described.setdefault(parameter.arg, []).append(self.value(outer, default))
        returns = scope.of(ast.Return)
        result = outer.instance_of(node.returns) if node.returns else ""
        if returns and ast.Yield not in scope.nodes:
            returned = returns[0].value if len(returns) == 1 else _sole_product(scope)
            if type(returned) is ast.Name and returned.id in scope.assigned:
                if type(scope.assigned[returned.id][0][1]) is ast.Call or not result:
                    result = self._path(scope, returned)  # a factory's product keeps its identity
            elif not result and type(returned) in (ast.Call, ast.Name, ast.Attribute):
                result = scope.ref(returned)
        if returns and (self._builds_urls or node.name.endswith(RESULTS_KEPT)):
            self._add_result(scope, sorted(returns, key=lambda each: each.lineno))
        decorators = [self.value(outer, each) for each in node.decorator_list]
        if earlier := self._bindings.get(scope.key):  # overloads and property setters
            decorators = (earlier[4] if earlier[0] == "function" else []) + decorators
        names = [parameter.arg for parameter in scope.nodes[ast.arg]]
        value = {"kw": described} if described else UNKNOWN
        self._bindings[scope.key] = ("function", node.lineno, value, result, decorators, names)

    def _add_result(self, scope: Namespace, returns: list[Any]) -> None:
        if len(returns) == 1:
            value = self.value(scope, returns[0].value)
        else:
            value = {
                "either": [[self._guard(scope, each), self.value(scope, each.value)] for each in returns]
            }
        self._bindings[f"{scope.key}.return"] = ("local", returns[-1].lineno, value)

    def _add_class(self, scope: Namespace) -> None:
        node, outer = scope.node, scope.parent
        assert outer
        value = self._arguments(outer, node.bases, node.keywords, 0)
        decorators = [self.value(outer, each) for each in node.decorator_list]
        defined = (each.name for kind in DEFINITIONS for each in scope.of(kind))
        members = list(dict.fromkeys([*self._in_order(scope), *defined]))
        self._bindings[scope.key] = ("class", node.lineno, value, None, decorators, members)

    @staticmethod
    def _in_order(scope: Namespace) -> list[str]:
        assigned = scope.assigned
        return sorted(assigned, key=lambda name: assigned[name][0][0].lineno)

    def _add_variables(self, scope: Namespace) -> None:
        # A factory decides by its arguments which of a class's conditional members there are.
        is_made = ast.If in scope.nodes and scope.outer is not None and scope.outer.parent is not None
        for name, assignments in scope.assigned.items():
            key = f"{scope.key}.{name}"
            earlier = self._bindings.get(key)
            if scope.parent is None and (name in scope or earlier) and self._is_fallback(name, assignments):
                continue
            self._bind(scope, name, "variable")
            if (
                is_made
                and (guard := self._guard(scope, assignments[0][0])) is not True
                and not assignments[1:]
            ):
                kind, line, value, annotation = self._bindings[key]
                self._bindings[key] = (kind, line, {"either": [[guard, value]]}, annotation)
        for node in scope.of(ast.Name) if scope.parent is None else ():
            if type(node.ctx) is ast.Store:  # loops, `with` and unpacking
                self._bindings.setdefault(f"{scope.key}.{node.id}", ("local", node.lineno))
        for loop in scope.of(ast.For):
            if type(loop.target) is ast.Name and loop.target.id not in scope.assigned:
                self._bind(scope, loop.target.id, "local")

    def _is_fallback(self, name: str, assignments: list[Assignment]) -> bool:
        """Whether an import or definition of the name outranks these: `except ImportError: yaml = None`."""
        key = f"{self._file.module.key}.{name}"
        if key not in self._bindings and not any(each.key == key for each in self._file.classes):
            return False
        statement, value, _ = assignments[-1]
        return bool(statement.col_offset) or type(value) in (ast.Call, ast.Constant)

    def _add_attributes(self) -> None:
        for scope, assignments in (*self._file.each(ast.Assign), *self._file.each(ast.AnnAssign)):
            if scope.parent is None or not scope.parent.is_class:
                continue
            instance = f"{scope.parent.key}.()"
            for node in assignments:
                target = node.targets[0] if type(node) is ast.Assign else node.target
                if type(target) is not ast.Attribute or type(target.value) is not ast.Name:
                    continue
                if scope[target.value.id] == instance:
                    self._add_attribute(scope, f"{scope.parent.key}.{target.attr}", node)

    def _add_attribute(self, scope: Namespace, key: str, node: Any) -> None:
        annotated = type(node) is ast.AnnAssign
        result = scope.instance_of(node.annotation) if annotated else scope.ref(node.value)
        earlier = self._bindings.get(key)
        if earlier is None:
            kind = type(node.value)
            is_default = kind is ast.Constant and type(node.value.value) is str and scope.key.endswith("__")
            value = self.value(scope, node.value) if kind is ast.Call or is_default else UNKNOWN
            self._bindings[key] = ("attribute", node.lineno, value, result)
        elif earlier[0] == "attribute" and result and earlier[3] != result:  # two types: neither is certain
            self._bindings[key] = (
                "attribute",
                earlier[1],
                earlier[2] if type(earlier[2]) is str else UNKNOWN,
                "",
            )


def _has_any(call: Any, marks: set[str]) -> bool:
    """Whether one of these is a keyword of the call, or the attribute that it is made on."""
    if "" in marks or any(each.arg in marks for each in call.keywords):
        return True
    return type(call.func) is ast.Attribute and getattr(call.func.value, "attr", "") in marks


def _sole_product(function: Namespace) -> ast.Name | None:
    """The one variable that a factory makes and returns, whether or not it first looks in a cache."""
    made = [each.value for each in function.of(ast.Return) if type(each.value) is not ast.Subscript]
    if not made or not all(type(each) is ast.Name and each.id == made[0].id for each in made):
        return None
    assignments = function.assigned.get(made[0].id, ())
    return made[0] if len(assignments) == 1 and type(assignments[0][1]) is ast.Call else None
