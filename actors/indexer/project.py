"""The whole project, as the extractors that recognise frameworks see it: definitions, values and calls."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from actors.indexer.evaluator import MAX_HOPS, MAX_TURNS, Evaluator
from actors.indexer.facts import UNKNOWN, Value
from actors.indexer.resolver import INSTANCE
from actors.indexer.vocabulary import Api, CallSite, Definition, MethodCall, callee

MAX_HELPER_DEPTH = 2  # helpers that pass their arguments on to other helpers


class Project(Evaluator):
    @cached_property
    def _method_calls(self) -> dict[str, list[MethodCall]]:
        found = defaultdict(list)
        taken = set()
        for uses in self._decorations.values():
            for each, decorator in uses:
                receiver, _, method = self._unaliased(callee(decorator)).rpartition(".")
                line = decorator.get("line", each.line) if receiver else 0
                found[method].append(
                    MethodCall(each.file, line, receiver, method, decorator, each.owner, each)
                )
                taken.add((each.file, line, method))
        for file, facts in self.facts.items():
            for scope, call, loops in facts["calls"]:
                receiver, _, method = call["call"].rpartition(".")
                if (file, call["line"], method) not in taken:
                    applied = self._applied(call)
                    found[method].append(
                        MethodCall(file, call["line"], receiver, method, call, scope, applied, loops)
                    )
        return found

    def _applied(self, call: Value) -> Definition | None:
        found = self.lookup(call["applied"]) if "applied" in call else None
        return found if found and found.kind in ("function", "class") else None

    def _unaliased(self, ref: str) -> str:
        """After `route = blueprint.route`, the ref of `route` is that of the method."""
        for _ in range(MAX_HOPS):
            found = self.entities.bindings.get(ref)
            if type(found) is list and found[0] == "variable" and isinstance(found[2], dict):
                found = found[2].get("ref")
            if type(found) is not str:
                break
            ref = found
        return ref

    def method_calls(self, *methods: str) -> list[MethodCall]:
        """The decorators that are these methods, and the calls of those that a table watches."""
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
                receiver = made["call"].rpartition(".")[0]
                if not self.origin(receiver)[1]:  # the parameter's annotation may tell more than its caller
                    receiver = call.receiver
                if on is None or self.is_a(self.origin(receiver)[1], on):
                    decorated = call.decorated or self._applied(made)
                    found.append(call._replace(receiver=receiver, call=made, decorated=decorated))
        return found

    def _as_made(self, call: Value, scope: str, loops: list[Value], depth: int) -> list[Value]:
        versions = [[call, loops]]
        function = self.definition(scope)
        if depth and function and scope in self._helper_calls:
            versions = [
                self.substituted(versions[0], self.passed(function, made))
                for caller in self._helper_calls[scope]
                for made in self._as_made(*caller, depth - 1)
            ]
        for _ in loops:  # the outermost first, since the others may run over its variable
            versions = [
                turn
                for body, around in versions[:MAX_TURNS]
                for turn in self.unrolled([body, around[:-1]], around[-1])
            ]
        return list({repr(body): body for body, _ in versions[:MAX_TURNS]}.values())

    @cached_property
    def _helper_calls(self) -> dict[str, list[tuple[Value, str, list[Value]]]]:
        found = defaultdict(list)
        for facts in self.facts.values():
            for scope, call, loops in facts["helper_calls"]:
                if (helper := self.entities[call["call"]]) != scope:
                    found[helper].append((call, scope, loops))
        return found

    def origin(self, ref: str, hops: int = MAX_HOPS) -> tuple[str, str, Value]:
        """Where an object was made: the variable that first held it, its class, and the call."""
        entity = self.entities[ref]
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

    def _passed_as(self, parameter: Definition) -> str:
        """The ref that the first caller gives for a parameter."""
        for site in self._sites({parameter.owner}):
            named = [text for keyword, _, text in site.arguments if keyword == parameter.short_name]
            plain = [text for keyword, _, text in site.arguments if not keyword]
            for text in named or plain[parameter.value["position"] or 0 :][:1]:
                module = self.facts[site.file]["module"]
                local = module + site.scope[len(module) :]
                return f"{local if f'{local}.{text}' in self.entities.bindings else module}.{text}"
        return ""

    @cached_property
    def _named_by_last_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for entity in self.named:
            found[entity.rpartition(".")[2]].append(entity)
        return found

    def calls_to(self, api: Api) -> Iterator[CallSite]:
        """The calls of the API's functions and methods, and of its classes and their subclasses."""
        if not self.uses(api):
            return iter(())
        names = api.names or self._named_by_last_name
        candidates = (entity for name in names for entity in self._named_by_last_name.get(name, ()))
        wanted = {entity for entity in candidates if api.match(entity) and not entity.endswith(INSTANCE)}
        return self._sites(wanted | {each.key for each, _ in self.subclasses(api)})

    def calls_named(self, *names: str) -> Iterator[CallSite]:
        """The calls of anything with one of these names, whatever its receiver."""
        return self._sites({entity for name in names for entity in self._named_by_last_name.get(name, ())})

    def _sites(self, entities: set[str]) -> Iterator[CallSite]:
        entities &= self.named
        for file in (
            [file for file, named in self._named_in.items() if not named.isdisjoint(entities)]
            if entities
            else ()
        ):
            targets = self.targets[file]
            calls = [row for row in self._packed("calls", file) if targets[row[4]] in entities]
            given: dict[tuple[int, int], list[Any]] = {(row[0], row[2]): [] for row in calls}
            for row in self._packed("arguments", file) if calls else ():
                if (row[0], row[1]) in given:
                    given[row[0], row[1]].append(row[2:])
            for line, scope, col, _, target in calls:
                yield CallSite(
                    file, line, self._packed("scopes", file)[scope], targets[target], given[line, col]
                )
