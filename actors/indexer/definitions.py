"""The definitions of a project, and how they relate to the libraries that it uses.

A lookup by key loads the one module. A listing, such as `subclasses`, covers the files that were *taken*:
a shard's own, or in the whole project those that the postings name for the question.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from actors.indexer.library import Inputs
from actors.indexer.resolver import INSTANCE, Resolver
from actors.indexer.values import UNKNOWN, Value
from actors.indexer.vocabulary import Api, ByEntity, Definition, callee


def files_by_key(listed: dict[str, list[Any]]) -> dict[str, list[str]]:
    return {key: list({each.file: 0 for each in found}) for key, found in listed.items()}


class Definitions:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.settings, self.files = inputs.library.settings, inputs.library.files  # the files by module
        self.entities = Resolver(inputs.interface, inputs.library.modules)
        self.bases, self.lineage = self.entities.bases, self.entities.lineage
        self.notes: dict[str, Any] = {}  # for an extractor whose tables share their work
        self._taken: set[str] = set()
        self._keys: dict[str, list[str]] = {"class": [], "function": [], "variable": []}
        self._heirs = ByEntity[Definition]()
        self._made = ByEntity[Definition]()  # variables, by what their value calls or names, and its bases
        self._decorations = ByEntity[tuple[Definition, Value]]()
        self._members: dict[str, dict[str, Definition]] = {}
        self._ancestry: dict[tuple[str, Api], str] = {}

    def take(self, files: Iterable[str]) -> None:
        for file in files:
            if file not in self._taken:
                self._taken.add(file)
                self._add(file, self.facts(file))

    def _add(self, file: str, facts: dict[str, Any]) -> list[Definition]:
        """Returns the decorated definitions."""
        keys, entities, decorated = self._keys, self.entities, []
        for key, found in facts["bindings"].items():
            if type(found) is str or (kind := found[0]) not in keys:
                continue
            keys[kind].append(key)
            if kind == "variable":
                if type(found[2]) is dict and (ref := callee(found[2])):
                    variable = Definition(key, file, *found)
                    for ancestor in self.lineage(entities[ref]):
                        self._made[ancestor].append(variable)
            elif kind == "class" or found[4]:
                each = Definition(key, file, *found)
                for ancestor in self.lineage(key)[1:] if kind == "class" else ():
                    self._heirs[ancestor].append(each)
                for decorator in each.decorators:
                    self._decorations[entities[callee(decorator)]].append((each, decorator))
                if each.decorators:
                    decorated.append(each)
        return decorated

    def _need(self, *question: str) -> None:
        if self.inputs.own is None:
            self.take(self.inputs.ask(*question))

    def postings(self) -> dict[str, Any]:
        """For a shard: the files in which each listing will find something."""
        decorated = {key: [each for each, _ in uses] for key, uses in self._decorations.items()}
        listings = {"heirs": self._heirs, "made": self._made, "decorated": decorated}
        return {kind: files_by_key(listed) for kind, listed in listings.items()}

    def facts(self, file: str) -> Any:
        return self.inputs.packed("facts", file)

    @property
    def paths(self) -> list[str]:
        """The files that listings cover."""
        return self.inputs.own or self.inputs.ask("paths")

    def definition(self, key: str) -> Definition | None:
        found = self.entities.stored(key)
        return Definition(key, self.files[key.partition(".")[0]], *found) if type(found) is list else None

    def defines(self, key: str) -> bool:
        return self.entities.stored(key) is not None

    def lookup(self, value: Value) -> Definition | None:
        return self.definition(self.entities[callee(value)])

    def keys(self, kind: str) -> list[str]:
        """Of each `class`, `function` or `variable`. In a project table, this loads every file."""
        self._need("paths")
        return self._keys[kind]

    def _definitions(self, keys: Iterable[str]) -> list[Definition]:
        return list(filter(None, map(self.definition, keys)))

    @cached_property
    def classes(self) -> list[Definition]:
        return self._definitions(self.keys("class"))

    @cached_property
    def functions(self) -> list[Definition]:
        return self._definitions(self.keys("function"))

    @cached_property
    def variables(self) -> list[Definition]:
        return self._definitions(self.keys("variable"))

    def definitions_in(self, *files: str) -> list[Definition]:
        return self._definitions(key for file in files for key in self.facts(file)["bindings"])

    def classes_in(self, *files: str) -> list[Definition]:
        return [each for each in self.definitions_in(*files) if each.kind == "class"]

    def variables_named(self, name: str, *, anywhere: bool = False) -> list[Definition]:
        """The module-level variables with this name; even for a shard, `anywhere` in the project."""
        files = self.inputs.ask("assigning", name) if anywhere or not self.inputs.own else self.inputs.own
        modules = self.inputs.library.module_of
        found = self._definitions(f"{modules[file]}.{name}" for file in files)
        return [each for each in found if each.kind == "variable"]

    def settings_named(self, name: str) -> list[Definition]:
        """The variables with this name, of modules or of classes."""
        files = self.inputs.ask("assigning", name) + self.inputs.ask("assigning", f".{name}")
        keys = (key for file in dict.fromkeys(files) for key in self.facts(file)["bindings"])
        found = self._definitions(key for key in keys if key.endswith(f".{name}"))
        return [each for each in found if each.kind == "variable"]

    def variables_of(self, api: Api) -> list[Definition]:
        """The variables of modules and classes whose value calls or names the API, or a subclass of it."""
        self._need("posted_in", "made", *api.written)
        found = {each.key: each for root in self._made.matching(api) for each in self._made[root]}
        return list(found.values())

    def classes_with(self, api: Api) -> list[Definition]:
        """The classes that have or inherit such a variable."""
        owners = self._definitions({each.owner: 0 for each in self.variables_of(api)})
        found = {each.key: each for each in owners if each.kind == "class"}
        return list((found | {each.key: each for each in self.descendants(*found)}).values())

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

    def uses(self, api: Api) -> bool:
        return any(self.inputs.ask("imports", top) for top in api.tops)

    def descendants(self, *keys: str) -> list[Definition]:
        self._need("posted", "heirs", *keys)
        return list({each.key: each for key in keys for each in self._heirs.get(key, ())}.values())

    def subclasses(self, api: Api) -> list[tuple[Definition, str]]:
        """Each class that descends from the API, with the name of the nearest ancestor in it."""
        self._need("posted_in", "heirs", *api.written)
        found = {each.key: each for root in self._heirs.matching(api) for each in self._heirs[root]}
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
            member = self.entities.binding(f"{owner}.{name}")
            if member and member.kind != "attribute":  # what is set on `self` is not the class's
                return member.value if member.kind == "variable" else UNKNOWN
        return None

    def option(self, key: str, name: str) -> Value:
        """The value of a variable of a class's inner class `Meta`, or None."""
        return self.attribute(self.entities.member(key, "Meta"), name)

    def decorated(self, api: Api) -> Iterator[tuple[Definition, Value, str]]:
        """Each definition with a decorator from the API, the decorator, and its name."""
        self._need("posted_in", "decorated", *api.written)
        for entity in self._decorations.matching(api):
            yield from [(*use, api.match(entity)) for use in self._decorations[entity]]

    def decorated_by(self, *keys: str) -> list[tuple[Definition, Value]]:
        """Each definition with one of the project's own decorators, and the decorator."""
        self._need("posted", "decorated", *keys)
        return [use for key in keys for use in self._decorations.get(key, ())]

    def decorator(self, definition: Definition, api: Api) -> Value:
        return next((each for each in definition.decorators if self.value_is(each, api)), None)
