"""Follows refs across files: through imports, aliases, re-exports, instances and base classes.

A ref resolves to an *entity*, which is itself a ref in normal form: the key of a module or a binding,
`KEY.()` for an instance, a dotted name for something outside the project, `?.name` for an unknown
attribute, or nothing.
"""

from collections.abc import Callable
from typing import Any

from actors.indexer.namespaces import BUILTINS
from actors.indexer.values import Binding, Value

INSTANCE = ".()"
PROPERTIES = ("property", "cached_property")
DECLARERS = (".Field.()", "dataclasses.field.()")  # the annotation beside them tells what is held
DEFINED = ("function", "class")
TYPING_BASES = ("typing.", "typing_extensions.", "abc.ABC", "builtins.object")


class Resolver(dict[str, str]):
    """Maps a ref to its entity. A module's bindings are loaded when a ref first leads into it."""

    def __init__(self, interface: Callable[[str], Any], modules: set[str]) -> None:
        self._interface, self._modules = interface, modules
        self._bindings: dict[str, Any] = {}
        self._stars: dict[str, list[str] | None] = {}  # of each module that was entered; None if no file
        self._steps: set[str] = set()
        self._keys: set[str] = set()
        self._bases: dict[str, list[str]] = {}
        self._lineages: dict[str, list[str]] = {}
        self._types: dict[str, str] = {}

    def _enter(self, module: str) -> None:
        if module not in self._stars:
            facts = self._interface(module)
            self._stars[module] = facts and facts["stars"]
            self._bindings.update(facts["bindings"] if facts else ())

    def __missing__(self, ref: str) -> str:
        base, dot, step = ref.rpartition(".")
        if base == "?":
            return "" if step == "()" else ref
        if not dot:
            self._enter(ref)
            # What is imported as a module but is not one of ours may be an attribute of its package.
            entity = ref if ref in self._modules or "/" not in ref else self[ref.replace("/", ".")]
        else:
            self._steps.add(step)
            self[ref] = ""  # what a cycle of aliases resolves to
            if base not in self:
                self._enter(base.partition(".")[0])
            found = self._bindings.get(ref)
            entity = ref if type(found) is list and found[0] in DEFINED else self._member(self[base], step)
        self[ref] = entity
        return entity

    def names_sought(self) -> set[str]:
        """The last name of every binding that was read, or looked for."""
        return self._steps.union([key.rpartition(".")[2] for key in self._keys])

    def stored(self, key: str) -> Any:
        """A binding as the facts hold it: a list, the ref of an import, or None."""
        self._keys.add(key)
        if key not in self._bindings:
            self._enter(key.partition(".")[0])
        return self._bindings.get(key)

    def binding(self, entity: str) -> Binding | None:
        found = self.stored(entity)
        return Binding(*found) if type(found) is list else None

    def member(self, entity: str, step: str) -> str:
        self.stored(entity)
        self._steps.add(step)
        return self._member(entity, step)

    def _member(self, entity: str, step: str) -> str:
        if entity in self._modules:
            return self._in_module(entity, step) or self._missing_from(entity, step)
        found = self._bindings.get(entity)
        if found is None:
            if not entity or entity[0] == "?":
                return "" if step == "()" else f"?.{step}"
            owner, _, last = entity.rpartition(".")
            if (last == "()" or last == "^") and owner in self._bindings:
                if step == "()":
                    return ""
                return self._in_class(self.lineage(owner)[last == "^" :], step)
            return f"{entity}.{step}"
        if type(found) is str:  # an import of something that is not there
            return "" if step == "()" else f"?.{step}"
        if found[0] == "class":
            return f"{entity}.{step}" if step in ("()", "^") else self._in_class(self.lineage(entity), step)
        if found[0] == "function" and (local := f"{entity}.{step}") in self._bindings:
            return self._follow(local)
        if found[0] == "function" and not (found[4] and self._is_property(found)):
            return self[found[3]] if step == "()" else f"?.{step}"
        return self._member(self.type_of(entity), step)

    @staticmethod
    def _is_property(function: list[Any]) -> bool:
        return any(type(each) is dict and each.get("ref", "").endswith(PROPERTIES) for each in function[4])

    def _follow(self, key: str) -> str:
        found = self._bindings[key]
        if type(found) is str:
            return self[found]
        value = found[2] if found[0] in ("variable", "local") and len(found) > 2 else None
        aliased = (
            self[value["ref"]] if type(value) is dict and "ref" in value and "index" not in value else ""
        )
        return aliased if aliased and aliased[0] != "?" else key

    def _in_module(self, module: str, name: str, seen: set[str] | None = None) -> str:
        self._enter(module)
        key = f"{module}.{name}"
        if self._bindings.get(key, key) != key:
            if self.get(key) == "" and f"{module}/{name}" in self._modules:
                self[key] = f"{module}/{name}"  # what Python gives to an import that leads back here
            if entity := self._follow(key):
                return entity
        if (submodule := f"{module}/{name}") in self._modules:
            return submodule
        if not (stars := self._stars[module]):
            return ""
        seen = seen or set()
        seen.add(module)
        for source in reversed(stars):
            self._enter(source)
            offers = source in self._modules and source not in seen and self._exports(source, name)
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
        if name in BUILTINS and self._stars[module] is not None:
            return f"builtins.{name}"
        if f"{module}.{name}" in self._bindings:
            return ""
        outside = [source for source in self._stars[module] or () if source not in self._modules]
        return f"{outside[0] if len(outside) == 1 else module}.{name}".replace("/", ".")

    def _in_class(self, lineage: list[str], name: str) -> str:
        outside = ""
        for each in lineage:
            if (key := f"{each}.{name}") in self._bindings:
                return self._follow(key)
            if not outside and each not in self._bindings and not each.startswith(TYPING_BASES):
                outside = key
        return outside or f"?.{name}"

    def type_of(self, variable: str) -> str:
        """The entity that a variable holds, or that a property gives."""
        if variable not in self._types:
            self._types[variable] = ""
            kind, _, value, annotation, *_ = Binding(*self.stored(variable))
            if kind in ("function", "parameter", "attribute"):
                entity = self[annotation or ""]
            elif type(value) is dict and "call" in value:
                entity = self[value["call"] + INSTANCE]
                if type(annotation) is dict and entity.endswith(DECLARERS):
                    entity = self[annotation.get("ref", "?") + INSTANCE]
            elif type(annotation) is dict and not annotation.get("ref", "typing.").startswith("typing."):
                entity = self[annotation["ref"] + INSTANCE]
            else:
                entity = f"builtins.{type(value).__name__}.()" if type(value) in (str, list) else ""
            if type(held := self._bindings.get(entity)) is list and held[0] not in ("class", "function"):
                entity = self.type_of(entity)
            self._types[variable] = "" if entity == variable else entity
        return self._types[variable]

    def bases(self, key: str) -> list[str]:
        if key not in self._bases:
            self._bases[key] = []
            found = [base for value in self.stored(key)[2].get("args", ()) for base in self._as_bases(value)]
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
        return [entity, *self._as_bases(self._given_base(value), depth + 1)]

    def _given_base(self, value: Value) -> Value:
        """The class in `declarative_base(cls=...)`, and for `db.Model`, in `SQLAlchemy(model_class=...)`."""
        if value.get("call", "").endswith("declarative_base"):
            return value.get("kw", {}).get("cls")
        owner, _, name = value.get("ref", "").rpartition(".")
        db = self.binding(self[owner]) if name == "Model" else None
        return db.value.get("kw", {}).get("model_class") if db and type(db.value) is dict else None

    def lineage(self, key: str) -> list[str]:
        """A class and its ancestors, each before its own bases, as in Python's method resolution order."""
        if key not in self._lineages:
            self._lineages[key] = [key]
            if type(found := self.stored(key)) is list and found[0] == "class":
                ancestors = [each for base in self.bases(key) for each in self.lineage(base) if each != key]
                self._lineages[key] = [key, *reversed(dict.fromkeys(reversed(ancestors)))]
        return self._lineages[key]
