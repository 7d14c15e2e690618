"""The whole project, as the extractors that recognise frameworks see it: definitions, values and calls."""

from collections import defaultdict
from typing import Any

from actors.indexer.definitions import files_by_key
from actors.indexer.evaluator import MAX_HOPS, MAX_TURNS
from actors.indexer.library import Inputs
from actors.indexer.resolver import INSTANCE
from actors.indexer.sites import Sites
from actors.indexer.values import UNKNOWN, Value
from actors.indexer.vocabulary import Api, Definition, MethodCall, argument, callee

OWN_ROUTER = ".FastAPI.().router"  # what is added to it is added to the application
MAX_HELPER_DEPTH = 2  # helpers that pass their arguments on to other helpers


def _application(call: Value) -> Value:
    return {"applied": call["applied"]} if "applied" in call else {}


class Project(Sites):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._method_calls: dict[str, list[MethodCall]] = defaultdict(list)
        self._helper_calls: dict[str, list[tuple[Value, str, list[Value]]]] = {}
        self.take(inputs.own or ())

    def _add(self, file: str, facts: dict[str, Any]) -> list[Definition]:
        found, taken = self._method_calls, set()
        for each in (decorated := super()._add(file, facts)):
            for decorator in map(self.written_out, each.decorators):
                receiver, _, method = self._unaliased(callee(decorator)).rpartition(".")
                line = decorator.get("line", each.line) if receiver else 0
                found[method].append(MethodCall(file, line, receiver, method, decorator, each.owner, each))
                taken.add((line, method))
        for scope, call, loops in facts["calls"]:
            receiver, _, method = call["call"].rpartition(".")
            if (call["line"], method) not in taken:
                applied = self._applied(call)
                found[method].append(
                    MethodCall(file, call["line"], receiver, method, call, scope, applied, loops)
                )
        return decorated

    def postings(self) -> dict[str, Any]:
        return super().postings() | {"methods": files_by_key(self._method_calls)}

    def _applied(self, call: Value) -> Definition | None:
        found = self.lookup(call["applied"]) if "applied" in call else None
        return found if found and found.kind in ("function", "class") else None

    def _unaliased(self, ref: str) -> str:
        """After `route = blueprint.route`, the ref of `route` is that of the method."""
        for _ in range(MAX_HOPS):
            found = self.entities.stored(ref)
            if type(found) is list and found[0] == "variable" and isinstance(found[2], dict):
                found = found[2].get("ref")
            if type(found) is not str:
                break
            ref = found
        return ref

    def method_calls(self, *methods: str) -> list[MethodCall]:
        """The decorators that are these methods, and the calls of those that a table watches."""
        self._need("posted", "methods", *methods)
        return [call for method in methods for call in self._method_calls.get(method, ())]

    def calls_on(self, api: Api, *methods: str) -> list[MethodCall]:
        """Those method calls whose receiver is an instance of a class in the API."""
        calls = self.method_calls(*methods) if self.uses(api) else []
        return [call for call in calls if self.is_a(self.origin(call.receiver)[1], api)]

    def registrations(self, *methods: str, on: Api | None = None) -> list[MethodCall]:
        """Like `calls_on`, but once for each turn of the loops around it and each call of its function."""
        found = []
        for call in self.method_calls(*methods) if on is None or self.uses(on) else ():
            written = {**call.call, "call": f"{call.receiver}.{call.method}"}
            for made in self._as_made(written, call.scope, call.loops, MAX_HELPER_DEPTH):
                made, receiver = self.written_out(made), made["call"].rpartition(".")[0]
                if not self.origin(receiver)[1]:  # the parameter's annotation may tell more than its caller
                    receiver = call.receiver
                if on is None or self.is_a(self.origin(receiver)[1], on):
                    decorated = self._applied(made) or call.decorated
                    found.append(call._replace(receiver=receiver, call=made, decorated=decorated))
        return found

    def _as_made(self, call: Value, scope: str, loops: list[Value], depth: int) -> list[Value]:
        versions = [[call, loops]]
        if depth and (function := self._helper_around(scope)):
            is_inner = function.key != scope  # only a decorator's inner function sees what is decorated
            versions = [
                self.substituted(
                    [call | _application(made) if is_inner else call, loops], self.passed(function, made)
                )
                for caller in self._calls_of_helper(function.key)
                for made in self._as_made(*caller, depth - 1)
            ]
        for _ in loops:  # the outermost first, since the others may run over its variable
            versions = [
                turn
                for body, around in versions[:MAX_TURNS]
                for turn in self.unrolled([body, around[:-1]], around[-1])
            ]
        return list({repr(body): body for body, _ in versions[:MAX_TURNS]}.values())

    def _helper_around(self, scope: str) -> Definition | None:
        """The function that is called to get here: a decorator's inner function has its maker's arguments."""
        function = self.definition(scope)
        if not function or self._calls_of_helper(scope):
            return function
        return self._helper_around(function.owner) if function.kind == "function" else None

    def _calls_of_helper(self, helper: str) -> list[tuple[Value, str, list[Value]]]:
        if helper not in self._helper_calls:
            self._helper_calls[helper] = [
                (call, scope, loops)
                for file in self._callers_files(helper)
                for scope, call, loops in self.facts(file)["helper_calls"]
                if self.entities[call["call"]] == helper != scope
            ] + [
                (decorator | {"applied": {"ref": each.key}}, each.owner, [])
                for each, decorator in self.decorated_by(helper)
                if "call" in decorator
            ]
        return self._helper_calls[helper]

    def _callers_files(self, function: str) -> list[str]:
        assert self.inputs.own is None, "a local table cannot see a function's callers"
        return self.files_naming(self.display(function))

    def origin(self, ref: str, hops: int = MAX_HOPS) -> tuple[str, str, Value]:
        """Where an object was made: the variable that first held it, its class, and the call."""
        entity = self.entities[ref]
        if entity.endswith(OWN_ROUTER) and hops:
            return self.origin(ref.removesuffix(".router"), hops - 1)
        found = self.definition(entity)
        if found is None or found.kind in ("class", "function") or not hops:
            return entity, entity.removesuffix(INSTANCE) if entity.endswith(INSTANCE) else "", UNKNOWN
        if found.kind == "parameter" and (made := self.origin(self._passed_as(found), hops - 1))[1]:
            return made
        if isinstance(found.value, dict) and "call" in found.value:
            product = self.entities[found.value["call"] + INSTANCE]
            if product != entity and self.definition(product):
                return self.origin(found.value["call"] + INSTANCE, hops - 1)
        held = self.entities.type_of(entity)
        return entity, held.removesuffix(INSTANCE), found.value if isinstance(found.value, dict) else UNKNOWN

    def option_of(self, ref: str, position: int | None, name: str, given: dict[str, Value]) -> Value:
        """An argument of the library's constructor, which a subclass's `__init__` may be the one to call.

        The table must watch `__init__:NAME`. `given` has the arguments of the factory that made the object.
        """
        _, kind, made = self.origin(ref)
        made = self.result(made) or made
        initializer = self.definition(self.entities.member(kind, "__init__"))
        for call in self.method_calls("__init__") if initializer else ():
            if initializer and call.scope == initializer.key and name in call.call.get("kw", ()):
                made = self.substituted(call.call, self.passed(initializer, made))
        return self.substituted(
            argument(self.written_out(made), None if initializer else position, name), given
        )

    def _passed_as(self, parameter: Definition) -> str:
        """The ref that the first caller gives for a parameter."""
        for site in self.sites({self.display(parameter.owner)}, self._callers_files(parameter.owner)):
            named = [text for keyword, _, text in site.arguments if keyword == parameter.short_name]
            plain = [text for keyword, _, text in site.arguments if not keyword]
            for text in named or plain[parameter.value["position"] or 0 :][:1]:
                module = self.facts(site.file)["module"]
                local = module + site.scope[len(module) :]
                return f"{local if self.defines(f'{local}.{text}') else module}.{text}"
        return ""
