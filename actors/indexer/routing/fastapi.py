"""Routes of FastAPI, through `include_router` and mounted applications."""

import operator
from collections.abc import Iterator

from actors.indexer.project import Project
from actors.indexer.routing.mounts import (
    VERBS,
    Mounts,
    Placement,
    Route,
    listed_methods,
    placements_of,
    routers_in,
    verbs_of,
)
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, Definition, MethodCall, Place, argument

ROUTERS = Api("fastapi starlette", "FastAPI APIRouter Starlette Router")
ENTRIES = Api("fastapi starlette", "Route APIRoute WebSocketRoute APIWebSocketRoute Mount")
MAX_DEPTH = 8
SOCKETS = ("websocket", "websocket_route", "add_api_websocket_route", "add_websocket_route")
ADDERS = ("add_api_route", "add_route", *SOCKETS[2:])
METHODS = ("include_router", "mount", "__init__:prefix", *ADDERS)


def routes(project: Project) -> Iterator[Route]:
    def own_prefix(ref: str, given: dict[str, Value]) -> str:
        return project.text(project.option_of(ref, None, "prefix", given))

    def placements(ref: str) -> list[Placement]:
        return placements_of(project, mounts, ref, own_prefix)

    mounts = Mounts(operator.add)
    for call in project.registrations("include_router", "mount") if project.uses(ROUTERS) else ():
        if call.method == "mount":
            if _is_offer(project, call):
                continue
            child, prefix = (
                argument(call.call, 1, "app"),
                project.text(argument(call.call, 0, "path")).rstrip("/"),
            )
        else:
            child, prefix = (
                argument(call.call, 0, "router"),
                project.text(argument(call.call, None, "prefix")),
            )
        for ref, given in routers_in(project, child):
            placement = Placement(prefix + own_prefix(ref, given), given)
            parent = project.origin(call.receiver)[0]
            mounts.add(project.origin(ref)[0], parent, own_prefix(call.receiver, {}), placement)
    for each in _holders(project):
        for prefix, _ in placements(each.key):
            yield from _listed(project, each.file, each.value, prefix)
    for call in project.registrations(*VERBS, "api_route", "route", *SOCKETS[:2], *ADDERS, on=ROUTERS):
        if not call.decorated and call.method not in ADDERS:
            continue
        if call.method in VERBS or call.method in SOCKETS:
            methods = ["WEBSOCKET" if call.method in SOCKETS else call.method.upper()]
        else:
            methods = listed_methods(project, argument(call.call, None, "methods")) or ["GET"]
        path = argument(call.call, 0, "path", default={})
        handler = call.handler(project.name_of, 1, "endpoint", "route")
        name = project.text(argument(call.call, None, "name")) or (handler or "").rpartition(".")[2]
        paths = (
            at + project.text(project.substituted(path, given)) for at, given in placements(call.receiver)
        )
        yield from (Route(call, each, methods, handler, name or None) for each in dict.fromkeys(paths))


def _is_offer(project: Project, mount: MethodCall) -> bool:
    """Whether it is in a function that lets other projects choose both the application and the path."""
    given = (
        project.definition(project.origin(mount.receiver)[0]),
        project.lookup(argument(mount.call, 0, "path")),
    )
    return all(each and each.kind == "parameter" for each in given)


def _holders(project: Project) -> Iterator[Definition]:
    """The applications and routers that may have been given `routes=[...]`."""
    yield from project.variables_of(ROUTERS)
    for each in project.definitions_in(*project.files_ending(ROUTERS.names) if project.uses(ROUTERS) else ()):
        if each.kind in ("local", "attribute") and project.value_is(each.value, ROUTERS):
            yield each


def _listed(project: Project, file: str, holder: Value, prefix: str, depth: int = 0) -> Iterator[Route]:
    """The routes that an application or a `Mount` is given as `routes=[...]`."""
    for entry in map(project.constant, project.items(argument(holder, None, "routes"))):
        if not (kind := project.value_is(entry, ENTRIES)) or "call" not in entry:
            continue
        path = prefix + project.text(argument(entry, 0, "path"))
        if kind != "Mount":
            endpoint = argument(entry, 1, "endpoint")
            methods = listed_methods(project, argument(entry, None, "methods"))
            if not methods and (found := project.lookup(endpoint)) and found.kind == "class":
                methods = verbs_of(project, found.key)
            methods = ["WEBSOCKET"] if "Socket" in kind else methods or ["GET"]
            yield Route(Place(file, entry["line"]), path, methods, project.name_of(endpoint))
        elif depth < MAX_DEPTH:
            yield from _listed(project, file, entry, path.rstrip("/"), depth + 1)
