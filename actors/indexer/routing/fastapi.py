"""Routes of FastAPI, through `include_router` and mounted applications."""

import operator
from collections.abc import Iterator

from actors.indexer.project import Project
from actors.indexer.routing.mounts import VERBS, Mounts, Route, listed_methods, refs_in
from actors.indexer.vocabulary import Api, argument

ROUTERS = Api("fastapi starlette", "FastAPI APIRouter Starlette Router")
SOCKETS = ("websocket", "websocket_route", "add_api_websocket_route", "add_websocket_route")
ADDERS = ("add_api_route", "add_route", *SOCKETS[2:])
METHODS = ("include_router", "mount", *ADDERS)


def routes(project: Project) -> Iterator[Route]:
    def own_prefix(ref: str) -> str:
        return project.text(argument(project.origin(ref)[2], None, "prefix"))

    mounts = Mounts(operator.add)
    for call in project.method_calls("include_router", "mount") if project.uses(ROUTERS) else ():
        if call.method == "mount":
            child, prefix = (
                argument(call.call, 1, "app"),
                project.text(argument(call.call, 0, "path")).rstrip("/"),
            )
        else:
            child, prefix = (
                argument(call.call, 0, "router"),
                project.text(argument(call.call, None, "prefix")),
            )
        for ref in refs_in(project, child):
            mounts.add(
                project.origin(ref)[0], project.origin(call.receiver)[0], own_prefix(call.receiver) + prefix
            )
    for call in project.calls_on(ROUTERS, *VERBS, "api_route", "route", *SOCKETS[:2], *ADDERS):
        if not call.decorated and call.method not in ADDERS:
            continue
        if call.method in VERBS or call.method in SOCKETS:
            methods = ["WEBSOCKET" if call.method in SOCKETS else call.method.upper()]
        else:
            methods = listed_methods(project, argument(call.call, None, "methods")) or ["GET"]
        path = own_prefix(call.receiver) + project.text(argument(call.call, 0, "path", default={}))
        handler = call.handler(project.name_of, 1, "endpoint", "route")
        name = project.text(argument(call.call, None, "name")) or (handler or "").rpartition(".")[2]
        for prefix in mounts.prefixes(project.origin(call.receiver)[0]) or [""]:
            yield Route(call, prefix + path, methods, handler, name or None)
