"""Routes of Flask and Quart: applications, nested blueprints, class-based views and RESTful resources."""

from collections.abc import Iterator

from actors.indexer.project import Project
from actors.indexer.routing.mounts import (
    VERBS,
    Mounts,
    Placement,
    Route,
    listed_methods,
    placements_of,
    refs_in,
    routers_in,
    verbs_of,
)
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, MethodCall, argument, callee

PACKAGES = "flask quart apiflask flask_smorest flask_openapi3"
APPS = Api(PACKAGES, "Flask Quart APIFlask OpenAPI")
BLUEPRINTS = Api(PACKAGES, "Blueprint APIBlueprint")
ROUTERS = Api(PACKAGES, " ".join(APPS.names | BLUEPRINTS.names | {"current_app"}))
RESTFUL = Api("flask_restful flask_restx flask_restplus", "Api Namespace namespace")
METHODS = (
    *("register_blueprint", "add_url_rule", "add_resource", "add_namespace", "init_app", "route"),
    "__init__:url_prefix",
)


def _join(prefix: str, rule: str) -> str:
    return f"{prefix.rstrip('/')}/{rule.lstrip('/')}" if prefix and rule else prefix or rule


def routes(project: Project) -> Iterator[Route]:
    if not (project.uses(ROUTERS) or project.uses(RESTFUL)):
        return
    routers = _Routers(project)
    for call in project.registrations("route", *VERBS, "websocket", "add_url_rule", on=ROUTERS):
        yield from routers.rules(call, call.receiver, call.call)
    for call in project.registrations("add_resource", "resource", "route", on=RESTFUL):
        yield from routers.resources(call)


class _Routers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._mounts = Mounts(_join)
        self._namespaces = project.registrations("add_namespace")
        for call in project.registrations("register_blueprint"):
            for ref, given in routers_in(project, argument(call.call, 0, "blueprint")):
                written = argument(call.call, None, "url_prefix")
                prefix = self._own_prefix(ref, given) if written is None else project.text(written)
                parent, parents_own = project.origin(call.receiver)[0], self._own_prefix(call.receiver, {})
                self._mounts.add(project.origin(ref)[0], parent, parents_own, Placement(prefix, given))

    def _own_prefix(self, ref: str, given: dict[str, Value]) -> str:
        return self._project.text(self._project.option_of(ref, 5, "url_prefix", given))

    def _placements(self, ref: str) -> list[Placement]:
        return placements_of(self._project, self._mounts, ref, self._own_prefix)

    def rules(self, call: MethodCall, router: str, written: Value) -> Iterator[Route]:
        project = self._project
        endpoint = argument(written, 1, "endpoint")
        view = {"ref": call.decorated.key} if call.decorated else argument(written, 2, "view_func")
        made = project.constant(view)
        if callee(made).endswith(".as_view"):
            view, endpoint = (
                {"ref": callee(made).removesuffix(".as_view")},
                endpoint or argument(made, 0, "name"),
            )
        methods = listed_methods(project, argument(written, None, "methods"))
        if call.method in (*VERBS, "websocket"):
            methods = [call.method.upper()]
        found = project.lookup(view)
        if found and found.kind == "class" and not methods:
            methods = listed_methods(project, project.attribute(found.key, "methods"))
            methods = methods or verbs_of(project, found.key)
        name = project.text(endpoint) or (found.short_name if found else None)
        paths = (
            _join(prefix, rule)
            for prefix, given in self._placements(router)
            for rule in project.texts(project.substituted(argument(written, 0, "rule", default={}), given))
        )
        for path in dict.fromkeys(paths):
            yield Route(call, path, methods or ["GET"], project.name_of(view), name)

    def resources(self, call: MethodCall) -> Iterator[Route]:
        project = self._project
        urls = call.call.get("args", [])
        resource = call.decorated or project.lookup(argument(call.call, 0, "resource"))
        if resource:
            methods = listed_methods(project, argument(call.call, None, "methods"))
            for prefix, inner in self._api_prefixes(call.receiver):
                for url in project.texts(urls if call.decorated else urls[1:]):
                    name = project.text(argument(call.call, None, "endpoint")) or resource.short_name.lower()
                    path = _join(prefix, inner + url)
                    yield Route(call, path, methods or verbs_of(project, resource.key), resource.name, name)

    def _api_prefixes(self, ref: str, *, nested: bool = False) -> list[tuple[str, str]]:
        """For an `Api` or a `Namespace`: each prefix of its blueprint, with its own."""
        project = self._project
        entity, kind, made = project.origin(ref)
        if project.is_a(kind, RESTFUL) == "Api" or nested:
            bound = [argument(made, 0, "app")] + [
                argument(call.call, 0, "app")
                for call in project.method_calls("init_app")
                if project.origin(call.receiver)[0] == entity
            ]
            outer = [
                prefix
                for each in refs_in(project, next(filter(None, bound), None))
                for prefix, _ in self._placements(each)
            ]
            return [(prefix, project.text(argument(made, None, "prefix"))) for prefix in outer or [""]]
        path = project.text(argument(made, 2, "path")) or f"/{project.text(argument(made, 0, 'name'))}"
        owners = [
            (call.receiver, project.text(argument(call.call, 1, "path")) or path)
            for call in self._namespaces
            for each in refs_in(project, argument(call.call, 0, "ns"))
            if project.origin(each)[0] == entity
        ] or [(callee(made).rpartition(".")[0], path)]
        return [
            (outer, inner + own.rstrip("/"))
            for owner, own in owners
            for outer, inner in self._api_prefixes(owner, nested=True)
        ]
