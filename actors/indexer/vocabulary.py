"""The words in which extractors ask about a project."""

from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple, TypeVar

from actors.indexer.resolver import INSTANCE
from actors.indexer.values import UNKNOWN, Value

T = TypeVar("T")


class Api:
    """Names of a library, wherever in its packages they are defined or re-exported. No names means all."""

    def __init__(self, packages: str, names: str = "") -> None:
        self.written = (packages, names)
        self.packages = tuple(f"{package}." for package in packages.split())
        self.tops = tuple(dict.fromkeys(package.partition(".")[0] for package in self.packages))
        self.names = frozenset(names.split())

    def match(self, entity: str) -> str:
        name = last_name(entity)
        known = (not self.names or name in self.names) and entity.replace("/", ".").startswith(self.packages)
        return name if known else ""


class ByEntity(dict[str, list[T]]):
    """Lists by entity, which can be searched for an API."""

    def __init__(self) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._named = 0  # how many of the keys that holds

    def __missing__(self, entity: str) -> list[T]:
        return self.setdefault(entity, [])

    def matching(self, api: Api) -> list[str]:
        if not api.names:
            return [entity for entity in self if entity.startswith(api.tops) and api.match(entity)]
        if self._named < len(self):
            for entity in islice(self, self._named, None):
                self._by_name[entity.removesuffix(INSTANCE).rpartition(".")[2]].append(entity)
            self._named = len(self)
        named = sorted(self._by_name.keys() & api.names)
        return [entity for name in named for entity in self._by_name[name] if api.match(entity)]


def last_name(entity: str) -> str:
    return entity.removesuffix(INSTANCE).rpartition(".")[2]


def argument(call: Value, position: int | None, *keywords: str, default: Value = None) -> Value:
    for keyword in keywords:
        if keyword in call.get("kw", ()):
            return call["kw"][keyword]
    args = call.get("args", ())
    return args[position] if position is not None and position < len(args) else default


def callee(value: Value) -> str:
    """The ref that a value calls or names: a decorator is the same with and without parentheses."""
    return value.get("call") or value.get("ref", "") if isinstance(value, dict) else ""


class Place(NamedTuple):
    file: str
    line: int


class Definition(NamedTuple):
    key: str
    file: str
    kind: str
    line: int
    value: Value = UNKNOWN
    annotation: Value = None
    decorators: list[Value] = []  # noqa: RUF012 - never changed
    members: list[str] = []  # noqa: RUF012

    @property
    def name(self) -> str:
        return self.key.replace("/", ".")

    @property
    def short_name(self) -> str:
        return last_name(self.key)

    @property
    def is_annotated_field(self) -> bool:
        """Whether Pydantic would make a field of it."""
        public = not self.short_name.startswith(("_", "model_config"))
        return public and bool(self.annotation) and last_name(callee(self.annotation)) != "ClassVar"

    @property
    def owner(self) -> str:
        return self.key.rpartition(".")[0]


class MethodCall(NamedTuple):
    file: str
    line: int
    receiver: str  # a ref
    method: str
    call: Value
    scope: str
    decorated: Definition | None = None
    loops: list[Value] = []  # noqa: RUF012 - never changed

    def handler(self, name_of: Callable[[Value], str | None], position: int, *keywords: str) -> str | None:
        """The function that is registered: the decorated one, or else this argument."""
        return self.decorated.name if self.decorated else name_of(argument(self.call, position, *keywords))


class CallSite(NamedTuple):
    file: str
    line: int
    scope: str
    entity: str
    written: str  # the callee's source text
    arguments: list[list[str]]  # keyword, kind and source text

    def argument(self, position: int | None, *keywords: str) -> str | None:
        for place, (keyword, _, text) in enumerate(self.arguments):
            if keyword in keywords if keyword else place == position:
                return text
        return None

    @property
    def spelling(self) -> str:
        given = (f"{keyword}={text}" if keyword else text for keyword, _, text in self.arguments)
        return f"{last_name(self.entity)}({', '.join(given)})"
