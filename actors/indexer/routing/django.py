"""Routes of Django: each URLconf that no other includes, followed down, with REST framework's routers."""

from collections.abc import Iterator

from actors.indexer.evaluator import MAX_HOPS, UNKNOWN_TEXT
from actors.indexer.models.django_apps import Applications
from actors.indexer.project import Project
from actors.indexer.resolver import INSTANCE
from actors.indexer.routing.django_views import lookup_of, view_of, viewset_routes
from actors.indexer.routing.mounts import MAX_PREFIXES, Route
from actors.indexer.values import GET_ITEM, Value
from actors.indexer.vocabulary import Api, MethodCall, Place, argument, callee

PATTERNS = Api("django.urls django.conf.urls", "path re_path url")
INCLUDE = Api("django.urls django.conf.urls", "include")
ROUTERS = Api(
    "rest_framework rest_framework_nested",
    "SimpleRouter DefaultRouter NestedSimpleRouter NestedDefaultRouter",
)
LAZY = Api("django.utils", "LazyObject")
METHODS = ("register", "extend:registry", "trailing_slash", "__init__:trailing_slash")
MAX_DEPTH = 32


def routes(project: Project) -> Iterator[Route]:
    if not (project.uses(PATTERNS) or project.uses(ROUTERS)):
        return
    walker = _Walker(project)
    found = {
        conf.key: list(walker.patterns({"ref": conf.key}, conf.file, "", (conf.key,)))
        for conf in project.variables_named("urlpatterns")
    }
    for config in walker.applications.configs:  # one with `urls` is there for a site to include
        if "urls" in project.members(config.key):
            found[config.key] = list(walker.urls_of(config.key, "", (config.key,)))
    roots = (route for key, routes in found.items() if key not in walker.included for route in routes)
    distinct = {(*route.place[:2], route.path, route.handler): route for route in roots}
    for route in distinct.values():
        # A setting may move the whole site below a base path. Its routes are listed once, without it.
        plain = route.path.removeprefix(UNKNOWN_TEXT).removeprefix("/")
        is_moved = route.path.startswith(UNKNOWN_TEXT)
        if not (is_moved and (*route.place[:2], plain, route.handler) in distinct):
            yield route


def _placed(value: Value, file: str) -> Value:
    """A function's arguments, with each call marked as written in the caller's file."""
    if isinstance(value, list):
        return [_placed(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: _placed(part, file) for key, part in value.items()}
    return {"file": file} | inner if type(value.get("line")) is int else inner


def _join(prefix: str, route: str) -> str:
    return prefix + route.removeprefix("^") if prefix else route


class _Walker:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.applications = Applications(project)
        self.included: set[str] = set()
        self._visits: dict[str, int] = {}

    def patterns(self, value: Value, file: str, prefix: str, trail: tuple[str, ...]) -> Iterator[Route]:
        """The routes of anything that can stand where patterns do: a list, a module, a router, a call."""
        project = self._project
        if isinstance(value, list):
            for item in value:
                yield from self.patterns(item, file, prefix, trail)
        elif not isinstance(value, dict) or len(trail) > MAX_DEPTH:
            return
        elif "sum" in value or "each" in value:
            yield from self.patterns(value.get("sum") or value.get("each"), file, prefix, trail)
        elif "either" in value or "op" in value:
            cases = [each for each in project.alternatives(value) if each is not value]
            yield from self.patterns(cases, file, prefix, trail)
        elif value.get("call") == GET_ITEM:  # the patterns of `(patterns, name)`
            yield from self.patterns(value["on"], file, prefix, trail)
        elif "map" in value:
            yield from self.patterns(self._unrolled(value), file, prefix, trail)
        elif "ref" in value:
            yield from self._named(value["ref"], prefix, trail)
        elif project.value_is(value, PATTERNS):
            yield from self._pattern(value, file, prefix, trail)
        elif project.value_is(value, INCLUDE):
            included = argument(value, 0, "arg")
            if isinstance(included, list) and included and isinstance(included[0], str):
                included = included[0]
            if UNKNOWN_TEXT not in (module := project.text(included)):
                included = {"ref": module}
            yield from self.patterns(included, file, prefix, trail)
        elif (held := project.computed(value, MAX_HOPS)) is not value:
            yield from self.patterns(held, self._home(value) or file, prefix, (*trail, ""))
        elif "call" in value:  # `i18n_patterns(...)`, `format_suffix_patterns(...)`, or a function of ours
            yield from self._result(value, file, prefix, trail)

    def _unrolled(self, loop: Value) -> list[Value]:
        """A loop that reads the `urlpatterns` of each plugin in a registry takes the classes with any."""
        project, body = self._project, loop["map"]
        turns = project.unrolled(body, loop)
        if turns[0] is body and len(loop["names"]) == 1:
            inlined = project.substituted(body, {loop["names"][0]: {"ref": "?plugin"}})
            if "?plugin.urlpatterns" in repr(inlined):
                plugins = [{"ref": each.key} for each in project.classes if "urlpatterns" in each.members]
                return project.unrolled(body, {**loop, "over": plugins})
        return turns

    def _home(self, lookup: Value) -> str:
        """The file of the dictionary in `patterns.get(key)`."""
        found = self._project.lookup({"ref": callee(lookup).removesuffix(".get")})
        return found.file if found else ""

    def _result(self, call: Value, file: str, prefix: str, trail: tuple[str, ...]) -> Iterator[Route]:
        """What a function of ours returns for these arguments. Any other passes its arguments through."""
        project = self._project
        function, found = project.lookup(call), []
        visit = f"{call['call']} {call.get('self')} {call.get('line')}"
        if function and self._enters(visit, trail) and (returned := project.result(_placed(call, file))):
            found = list(self.patterns(returned, function.file, prefix, (*trail, visit)))
            if not found and not call.get("args"):
                return
        if not found:
            found += self.patterns(call.get("args"), file, prefix, trail)
            found += self._named(f"{call['call']}.()", prefix, trail)
        yield from found

    def urls_of(self, holder: str, prefix: str, trail: tuple[str, ...]) -> Iterator[Route]:
        """The routes of an object's property `urls`, which a site or an application's config has."""
        yield from self._result({"call": f"{holder}.().urls"}, "", prefix, trail)

    def _class_with_urls(self, ref: str) -> str:
        project = self._project
        holder = self.applications.config_in(project.constant({"ref": ref})) or project.class_of(ref)
        if project.is_a(holder, LAZY):  # as with the admin's site, the default is defined beside it
            module = holder.partition(".")[0]
            classes = project.classes_in(project.files[module]) if module in project.files else ()
            beside = (each.key for each in classes if each.owner == module and "urls" in each.members)
            holder = next(beside, "")
        member = project.members(holder).get("urls")
        return holder if member and member.kind == "function" else ""

    def _enters(self, entity: str, trail: tuple[str, ...]) -> bool:
        self._visits[entity] = self._visits.get(entity, 0) + 1
        return entity not in trail[1:] and self._visits[entity] <= MAX_PREFIXES

    def _named(self, ref: str, prefix: str, trail: tuple[str, ...]) -> Iterator[Route]:
        project = self._project
        owner, _, attribute = ref.removesuffix(INSTANCE).rpartition(".")
        if attribute in ("urls", "get_urls") and project.is_a(project.origin(owner)[1], ROUTERS):
            yield from self._router(owner, prefix)
            return
        if attribute == "urls" and (holder := self._class_with_urls(owner)):
            self.included.add(holder)
            yield from self.urls_of(holder, prefix, trail)
            return
        entity = project.entities[ref]
        key = f"{entity}.urlpatterns" if entity in project.files else f"{project.entities[owner]}.{attribute}"
        # The resolver would see through `urlpatterns = router.urls`, and lose which router it is.
        if (stored := project.definition(key)) and stored.kind == "variable" and callee(stored.value):
            entity = key
        elif entity in project.files:
            entity = project.entities[key]
        found = project.definition(f"{entity}.return") or project.definition(entity)
        if not found or found.kind == "class" or not self._enters(entity, trail):
            return
        if ref != trail[0] or len(trail) > 1:
            self.included.add(entity)
        value = {"ref": found.annotation or ""} if found.kind == "function" else found.value
        if isinstance(value, str):
            value = {"ref": value}
        yield from self.patterns(value, found.file, prefix, (*trail, entity))

    def _pattern(self, call: Value, file: str, prefix: str, trail: tuple[str, ...]) -> Iterator[Route]:
        project = self._project
        path = _join(prefix, project.text(argument(call, 0, "route", "regex", default={})))
        view = argument(call, 1, "view")
        held = project.constant(view)
        if isinstance(held, list) or project.value_is(held, INCLUDE) or callee(view).endswith(".urls"):
            yield from self.patterns(view, file, path, trail)
        else:
            handler, methods = view_of(project, view)
            name = project.text(argument(call, 3, "name")) or None
            yield Route(Place(call.get("file", file), call["line"]), path, methods, handler, name)

    def _router(self, ref: str, prefix: str) -> Iterator[Route]:
        for call in self._registered(ref):
            for route in viewset_routes(self._project, call, *self._nesting(ref)[:2]):
                yield route._replace(path=_join(prefix, route.path))

    def _registered(self, ref: str) -> list[MethodCall]:
        """With what `router.registry.extend(other.registry)` adds."""
        project = self._project

        def holder(registry: str) -> str:
            return project.origin(registry.removesuffix(".registry"))[0]

        routers, extensions = [project.origin(ref)[0]], project.registrations("extend")
        for router in routers:  # the list grows
            for call in extensions:
                if holder(call.receiver) == router != "":
                    routers += {holder(callee(argument(call.call, 0)))}.difference(routers)
        return [call for call in project.registrations("register") if holder(call.receiver) in routers]

    def _options(self, ref: str) -> Value:
        """A router's arguments. Its `trailing_slash` is a string if that was set afterwards."""
        project = self._project
        router, kind, made = project.origin(ref)
        slash = project.option_of(ref, 0, "trailing_slash", {})
        slash = slash if slash is False else None
        own = project.definition(project.entities.member(kind, "trailing_slash"))
        if own and own.kind == "attribute":
            slash = own.value
        for call in project.method_calls("trailing_slash"):
            if project.origin(call.receiver)[0] == router:
                slash = argument(call.call, None, "=")
        return made if slash is None else made | {"kw": made.get("kw", {}) | {"trailing_slash": slash}}

    def _nesting(self, ref: str, hops: int = MAX_HOPS) -> tuple[Value, str, int]:
        """A router's options, what its parents put before its paths, and the number of its parents."""
        project = self._project
        kind, made = project.origin(ref)[1], self._options(ref)
        if not project.is_a(kind, ROUTERS).startswith("Nested") or not hops:
            return made, "", 0
        parent = callee(argument(made, 0, "parent_router"))
        within = project.text(argument(made, 1, "parent_prefix"))
        options, outer, depth = self._nesting(parent, hops - 1)
        name = project.text(argument(made, None, "lookup")) or f"nested_{depth + 1}"
        viewsets = (
            project.entities[callee(argument(call.call, 1, "viewset"))]
            for call in self._registered(parent)
            if project.text(argument(call.call, 0, "prefix")) == within
        )
        one = f"{within}/{lookup_of(project, next(viewsets, ''), options, f'{name}_')}/"
        inherited = {"trailing_slash": argument(options, 0, "trailing_slash")}
        return {"kw": inherited | made.get("kw", {})}, outer + one.removeprefix("/"), depth + 1
