"""The definitions of a whole project, and how they relate to the libraries that it uses."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from actors.indexer.facts import UNKNOWN, Value
from actors.indexer.resolver import INSTANCE, Resolver
from actors.indexer.vocabulary import Api, Definition, callee


class Definitions:
    def __init__(
        self, facts: dict[str, Any], packed: Callable[[str, str], Any], settings: dict[str, Any]
    ) -> None:
        self.facts = facts  # by file, sorted
        self.settings = settings
        self._packed = packed
        self.files = {each["module"]: file for file, each in facts.items()}
        bindings: dict[str, Any] = {}
        for each in facts.values():
            bindings.update(each["bindings"])
        self.entities = Resolver(bindings, {each["module"]: each["stars"] for each in facts.values()})
        self.bases, self.lineage = self.entities.bases, self.entities.lineage
        # Before any extractor asks, so that none can change the order in which cycles are broken.
        resolve = self.entities.__getitem__
        self.targets = {file: list(map(resolve, each.pop("refs"))) for file, each in facts.items()}
        self._named_in = {file: frozenset(targets) for file, targets in self.targets.items()}
        self.named: set[str] = set().union(*self._named_in.values())
        self._by_name: dict[str, list[Definition]] = {}
        self._members: dict[str, dict[str, Definition]] = {}
        self.notes: dict[str, Any] = {}  # for an extractor whose tables share their work
        self._ancestry: dict[tuple[str, Api], str] = {}

    def definition(self, key: str) -> Definition | None:
        found = self.entities.bindings.get(key)
        return Definition(key, self.files[key.partition(".")[0]], *found) if type(found) is list else None

    def has_file(self, name: str) -> bool:
        return any(file.rpartition("/")[2] == name for file in self.facts)

    def lookup(self, value: Value) -> Definition | None:
        return self.definition(self.entities[callee(value)])

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        by_kind = defaultdict(list)
        for key, found in self.entities.bindings.items():
            if type(found) is list:
                by_kind["decorated" if found[0] == "function" and found[4] else found[0]].append(key)
        return by_kind

    def _definitions(self, *kinds: str) -> list[Definition]:
        bindings, files = self.entities.bindings, self.files
        keys = (key for kind in kinds for key in self._keys[kind])
        return [Definition(key, files[key.partition(".")[0]], *bindings[key]) for key in keys]

    @cached_property
    def classes(self) -> list[Definition]:
        return self._definitions("class")

    @cached_property
    def functions(self) -> list[Definition]:
        return self._definitions("function", "decorated")

    @cached_property
    def variables(self) -> list[Definition]:
        return self._definitions("variable")

    def variables_named(self, name: str) -> list[Definition]:
        """The module-level variables with this name."""
        if name not in self._by_name:
            keys = (key for module in self.files if (key := f"{module}.{name}") in self.entities.bindings)
            found = filter(None, map(self.definition, keys))
            self._by_name[name] = [each for each in found if each.kind == "variable"]
        return self._by_name[name]

    @staticmethod
    def display(entity: str) -> str:
        return entity.replace(INSTANCE, "").replace("/", ".")

    def name_of(self, value: Value) -> str | None:
        """A string as it is, or the dotted name of what a value calls or names."""
        if isinstance(value, str):
            return value
        entity = self.entities[callee(value)]
        return self.display(entity) if entity and entity[0] != "?" else None

    def is_a(self, entity: str, api: Api) -> str:
        """The name by which the entity, or its nearest ancestor, is in the API."""
        if (entity, api) not in self._ancestry:
            self._ancestry[entity, api] = next(filter(None, map(api.match, self.lineage(entity))), "")
        return self._ancestry[entity, api]

    def value_is(self, value: Value, api: Api) -> str:
        return self.is_a(self.entities[callee(value)], api)

    @cached_property
    def _packages_in_use(self) -> set[str]:
        return {"builtins"}.union(*(each["packages"] for each in self.facts.values()))

    def uses(self, api: Api) -> bool:
        return any(package.partition(".")[0] in self._packages_in_use for package in api.packages)

    @cached_property
    def descendants(self) -> dict[str, list[Definition]]:
        found = defaultdict(list)
        for each in self.classes:
            for ancestor in self.lineage(each.key)[1:]:
                found[ancestor].append(each)
        return found

    def subclasses(self, api: Api) -> list[tuple[Definition, str]]:
        """Each class that descends from the API, with the name of the nearest ancestor in it."""
        roots = [root for root in self.descendants if api.match(root)] if self.uses(api) else []
        found = {each.key: each for root in roots for each in self.descendants[root]}
        return [
            (each, next(filter(None, map(api.match, self.lineage(key)[1:])))) for key, each in found.items()
        ]

    def members(self, key: str, *, inherited: bool = True) -> dict[str, Definition]:
        """What the class bodies define: the bases' names first, each with the definition that wins."""
        found: dict[str, Definition] = {}
        for owner in reversed(self.lineage(key)) if inherited else [key]:
            if owner not in self._members:
                binding = self.entities.binding(owner)
                names = binding.members if binding and binding.kind == "class" else ()
                self._members[owner] = {
                    name: each for name in names if (each := self.definition(f"{owner}.{name}"))
                }
            found |= self._members[owner]
        return found

    def attribute(self, key: str, name: str, *, inherited: bool = True) -> Value:
        """The value of a class's variable, or None."""
        for owner in self.lineage(key) if inherited else [key]:
            if member := self.entities.binding(f"{owner}.{name}"):
                return member.value if member.kind == "variable" else UNKNOWN
        return None

    def option(self, key: str, name: str) -> Value:
        """The value of a variable of a class's inner class `Meta`, or None."""
        return self.attribute(self.entities.member(key, "Meta"), name)

    @cached_property
    def _decorations(self) -> dict[str, list[tuple[Definition, Value]]]:
        found = defaultdict(list)
        for each in (*self._definitions("decorated"), *self.classes):
            for decorator in each.decorators:
                found[self.entities[callee(decorator)]].append((each, decorator))
        return found

    def decorated(self, api: Api) -> Iterator[tuple[Definition, Value, str]]:
        """Each definition with a decorator from the API, the decorator, and its name."""
        for entity, uses in self._decorations.items():
            if name := api.match(entity):
                yield from ((each, decorator, name) for each, decorator in uses)

    def decorator(self, definition: Definition, api: Api) -> Value:
        return next((each for each in definition.decorators if self.value_is(each, api)), None)
