"""What the routers of all frameworks have in common."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from actors.indexer.evaluator import UNKNOWN_TEXT
from actors.indexer.facts import Value
from actors.indexer.project import Project
from actors.indexer.vocabulary import CallSite, Definition, MethodCall, Place

VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
MAX_PREFIXES = 1000  # routers that are each mounted twice in the next would otherwise grow exponentially


class Route(NamedTuple):
    place: Place | Definition | MethodCall | CallSite
    path: str
    methods: list[str]
    handler: str | None
    name: str | None = None


class Mounts:
    """Which router is mounted in which. Routers are known by the entity that `Project.origin` gives."""

    def __init__(self, join: Callable[[str, str], str]) -> None:
        self._join = join
        self._parents: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._prefixes: dict[str, list[str]] = {}

    def add(self, child: str, parent: str, prefix: str) -> None:
        self._parents[child].append((parent, prefix))

    def prefixes(self, router: str) -> list[str]:
        """Empty if the router is mounted nowhere."""
        if router not in self._prefixes:
            self._prefixes[router] = []
            mounts = self._parents[router]
            # Beside a written-out prefix, an unknown one is the setting that replaces it.
            settled = {parent for parent, prefix in mounts if prefix != UNKNOWN_TEXT}
            found = [
                self._join(outer, prefix)
                for parent, prefix in mounts
                if prefix != UNKNOWN_TEXT or parent not in settled
                for outer in self.prefixes(parent) or [""]
            ]
            self._prefixes[router] = list(dict.fromkeys(found))[:MAX_PREFIXES]
        return self._prefixes[router]


def verbs_of(project: Project, view_class: str) -> list[str]:
    members = project.members(view_class)
    return [verb.upper() for verb in VERBS if verb in members]


def listed_methods(project: Project, value: Value) -> list[str]:
    return [method.upper() for method in project.texts(value)]


def refs_in(project: Project, value: Value) -> list[str]:
    """The ref of an object, or of each object that a loop variable takes."""
    looped = project.constant(value)
    values = project.items(looped) if isinstance(looped, dict) and "each" in looped else [value]
    return [
        each["ref"] if "ref" in each else f"{each['call']}.()"
        for each in values
        if isinstance(each, dict) and ("ref" in each or "call" in each)
    ]
