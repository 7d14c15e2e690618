"""What the routers of all frameworks have in common."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from actors.indexer.evaluator import UNKNOWN_TEXT
from actors.indexer.project import Project
from actors.indexer.values import Value
from actors.indexer.vocabulary import CallSite, Definition, MethodCall, Place, callee, last_name

VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
MAX_PREFIXES = 1000  # routers that are each mounted twice in the next would otherwise grow exponentially


class Route(NamedTuple):
    place: Place | Definition | MethodCall | CallSite
    path: str
    methods: list[str]
    handler: str | None
    name: str | None = None


class Placement(NamedTuple):
    prefix: str
    given: dict[str, Value]  # the arguments of the factory that made the router, if one did


class Mounts:
    """Which router is mounted in which. Routers are known by the entity that `Project.origin` gives."""

    def __init__(self, join: Callable[[str, str], str]) -> None:
        self._join = join
        self._parents: dict[str, list[tuple[str, str, Placement]]] = defaultdict(list)
        self._placements: dict[str, list[Placement]] = {}

    def add(self, child: str, parent: str, parents_own: str, placement: Placement) -> None:
        """`parents_own` is the parent's prefix if that is mounted nowhere."""
        self._parents[child].append((parent, parents_own, placement))

    def placements(self, router: str) -> list[Placement]:
        """Empty if the router is mounted nowhere."""
        if router not in self._placements:
            self._placements[router] = []
            mounts = self._parents[router]
            # Beside a written-out prefix, an unknown one is the setting that replaces it.
            settled = {parent for parent, _, (prefix, _) in mounts if not prefix.startswith(UNKNOWN_TEXT)}
            found = [
                Placement(self._join(outer, prefix), given)
                for parent, parents_own, (prefix, given) in mounts
                if not prefix.startswith(UNKNOWN_TEXT) or parent not in settled
                for outer in [each.prefix for each in self.placements(parent)] or [parents_own]
            ]
            self._placements[router] = list({repr(each): each for each in found}.values())[:MAX_PREFIXES]
        return self._placements[router]


def placements_of(
    project: Project, mounts: Mounts, ref: str, own_prefix: Callable[[str, dict[str, Value]], str]
) -> list[Placement]:
    """Where the router in a variable stands. The others that its factory made may stand elsewhere."""
    found = mounts.placements(project.origin(ref)[0])
    given = _given_to_factory(project, {"ref": ref})
    return (
        [each for each in found if each.given == given != {}]
        or found
        or [Placement(own_prefix(ref, given), given)]
    )


def _given_to_factory(project: Project, router: Value) -> dict[str, Value]:
    made = project.constant(router)
    factory = project.lookup(made) if isinstance(made, dict) and "call" in made else None
    return project.passed(factory, made) if factory and factory.kind == "function" else {}


def verbs_of(project: Project, view_class: str) -> list[str]:
    members = project.members(view_class)
    return [verb.upper() for verb in VERBS if verb in members]


def listed_methods(project: Project, value: Value) -> list[str]:
    """Strings, or the members of an enum such as `http.HTTPMethod`."""
    named = ((each, last_name(callee(each)).lower()) for each in project.items(value))
    return [(name if name in VERBS and "ref" in each else project.text(each)).upper() for each, name in named]


def routers_in(project: Project, value: Value) -> list[tuple[str, dict[str, Value]]]:
    """The ref of an object, or of each that a loop variable takes, with what its factory was given."""
    looped = project.constant(value)
    routers = project.items(looped) if isinstance(looped, dict) and "each" in looped else [value]
    return [
        (each["ref"] if "ref" in each else f"{each['call']}.()", _given_to_factory(project, each))
        for each in routers
        if callee(each)
    ]


def refs_in(project: Project, value: Value) -> list[str]:
    return [ref for ref, _ in routers_in(project, value)]
