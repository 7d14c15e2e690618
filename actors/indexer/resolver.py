"""Follows refs across files: through imports, aliases, re-exports, instances and base classes.

A ref resolves to an *entity*, which is itself a ref in normal form: the key of a module or a binding,
`KEY.()` for an instance, a dotted name for something outside the project, `?.name` for an unknown
attribute, or nothing.
"""

import builtins
from typing import Any

from actors.indexer.facts import Binding, Value

INSTANCE = ".()"
PROPERTIES = ("property", "cached_property")
# With those of other platforms and newer versions.
BUILTINS = frozenset(dir(builtins)) | {"WindowsError", "PythonFinalizationError", "frozendict", "sentinel"}
TYPING_BASES = ("typing.", "typing_extensions.", "abc.ABC", "builtins.object")


class Resolver(dict[str, str]):
    """Maps a ref to its entity."""

    def __init__(self, bindings: dict[str, Any], stars: dict[str, list[str]]) -> None:
        self.bindings = bindings
        self._stars = stars  # every module has an entry
        self.modules = set(stars)
        for module in stars:
            while (module := module.rpartition("/")[0]) and module not in self.modules:
                self.modules.add(module)
        self._bases: dict[str, list[str]] = {}
        self._lineages: dict[str, list[str]] = {}
        self._types: dict[str, str] = {}

    def __missing__(self, ref: str) -> str:
        base, dot, step = ref.rpartition(".")
        if not dot:
            entity = ref if ref in self.modules else ref.replace("/", ".")
        elif type(found := self.bindings.get(ref)) is list and found[0] in ("function", "class"):
            entity = ref
        elif base == "?":
            entity = "" if step == "()" else ref
        else:
            self[ref] = ""  # what a cycle of aliases resolves to
            entity = self.member(self[base], step)
        self[ref] = entity = ref if entity == ref else entity  # one string for both saves memory
        return entity

    def binding(self, entity: str) -> Binding | None:
        found = self.bindings.get(entity)
        return Binding(*found) if type(found) is list else None

    def member(self, entity: str, step: str) -> str:
        if entity in self.modules:
            return self._in_module(entity, step, set()) or self._missing_from(entity, step)
        found = self.bindings.get(entity)
        if found is None:
            if not entity or entity[0] == "?":
                return "" if step == "()" else f"?.{step}"
            owner, _, last = entity.rpartition(".")
            if (last == "()" or last == "^") and owner in self.bindings:
                if step == "()":
                    return ""
                return self._in_class(self.lineage(owner)[last == "^" :], step)
            return f"{entity}.{step}"
        if type(found) is str:  # an import of something that is not there
            return "" if step == "()" else f"?.{step}"
        if found[0] == "class":
            return f"{entity}.{step}" if step in ("()", "^") else self._in_class(self.lineage(entity), step)
        if found[0] == "function" and (local := f"{entity}.{step}") in self.bindings:
            return self._follow(local)
        if found[0] == "function" and not self._is_property(found):
            return self[found[3]] if step == "()" else f"?.{step}"
        return self.member(self.type_of(entity), step)

    @staticmethod
    def _is_property(function: list[Any]) -> bool:
        return any(type(each) is dict and each.get("ref", "").endswith(PROPERTIES) for each in function[4])

    def _follow(self, key: str) -> str:
        found = self.bindings[key]
        if type(found) is str:
            return self[found]
        value = found[2] if found[0] in ("variable", "local") and len(found) > 2 else None
        aliased = (
            self[value["ref"]] if type(value) is dict and "ref" in value and "index" not in value else ""
        )
        return aliased if aliased and aliased[0] != "?" else key

    def _in_module(self, module: str, name: str, seen: set[str]) -> str:
        key = f"{module}.{name}"
        if key in self.bindings and self.bindings[key] != key and (entity := self._follow(key)):
            return entity
        if (submodule := f"{module}/{name}") in self.modules:
            return submodule
        seen.add(module)
        for source in reversed(self._stars.get(module, ())):
            offers = source in self.modules and source not in seen and self._exports(source, name)
            if offers and (entity := self._in_module(source, name, seen)):
                return entity
        return ""

    def _exports(self, module: str, name: str) -> bool:
        listing = self.binding(f"{module}.__all__")
        if (
            listing
            and isinstance(listing.value, list)
            and all(isinstance(each, str) for each in listing.value)
        ):
            return name in listing.value
        return not name.startswith("_")

    def _missing_from(self, module: str, name: str) -> str:
        if name in BUILTINS and module in self._stars:
            return f"builtins.{name}"
        if f"{module}.{name}" in self.bindings:
            return ""
        outside = [source for source in self._stars.get(module, ()) if source not in self.modules]
        return f"{outside[0] if len(outside) == 1 else module}.{name}".replace("/", ".")

    def _in_class(self, lineage: list[str], name: str) -> str:
        outside = ""
        for each in lineage:
            if (key := f"{each}.{name}") in self.bindings:
                return self._follow(key)
            if not outside and each not in self.bindings and not each.startswith(TYPING_BASES):
                outside = key
        return outside or f"?.{name}"

    def type_of(self, variable: str) -> str:
        """The entity that a variable holds, or that a property gives."""
        if variable not in self._types:
            self._types[variable] = ""
            kind, _, value, annotation, *_ = Binding(*self.bindings[variable])
            if kind in ("function", "parameter", "attribute"):
                entity = self[annotation or ""]
            elif type(value) is dict and "call" in value:
                entity = self[value["call"] + INSTANCE]
            elif type(annotation) is dict and not annotation.get("ref", "typing.").startswith("typing."):
                entity = self[annotation["ref"] + INSTANCE]
            else:
                entity = f"builtins.{type(value).__name__}.()" if type(value) in (str, list) else ""
            if type(held := self.bindings.get(entity)) is list and held[0] not in ("class", "function"):
                entity = self.type_of(entity)
            self._types[variable] = "" if entity == variable else entity
        return self._types[variable]

    def bases(self, key: str) -> list[str]:
        if key not in self._bases:
            self._bases[key] = []
            found = [
                base for value in self.bindings[key][2].get("args", ()) for base in self._as_bases(value)
            ]
            self._bases[key] = [base for base in found if base and base != key and base[0] != "?"]
        return self._bases[key]

    def _as_bases(self, value: Value, depth: int = 0) -> list[str]:
        if type(value) is not dict or depth > 8:
            return []
        if "call" in value:  # `declarative_base()`, `with_metaclass(Meta, Base)`, `Manager.from_queryset(Q)`
            if value["call"].endswith("with_metaclass"):
                return [
                    base for each in value.get("args", [])[1:] for base in self._as_bases(each, depth + 1)
                ]
            if value["call"].endswith(".from_queryset"):
                return [self[value["call"].rpartition(".")[0]]]
            entity = self[value["call"] + INSTANCE]
        else:
            entity = self[value.get("ref", "")]
        found = self.binding(entity)
        if found and found.kind != "class":
            return self._as_bases(found.value, depth + 1)
        return [entity]

    def lineage(self, key: str) -> list[str]:
        """A class and its ancestors, each before its own bases, as in Python's method resolution order."""
        if key not in self._lineages:
            self._lineages[key] = [key]
            if type(found := self.bindings.get(key)) is list and found[0] == "class":
                ancestors = [each for base in self.bases(key) for each in self.lineage(base) if each != key]
                self._lineages[key] = [key, *reversed(dict.fromkeys(reversed(ancestors)))]
        return self._lineages[key]
