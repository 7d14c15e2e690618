"""Web routes, with their full paths, and FastAPI's dependencies."""

from collections.abc import Iterator

from actors.indexer.project import Project
from actors.indexer.routing import django, fastapi, flask
from actors.indexer.tables import Rows, local_table, project_table
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, Place, argument

DEPENDS = Api("fastapi", "Depends Security")
MAX_DEPTH = 8


@project_table(
    "path methods handler name framework", methods=(*flask.METHODS, *fastapi.METHODS, *django.METHODS)
)
def routes(project: Project) -> Rows:
    """Each route, once for each place where it is mounted. `{?}` is a part of the `path` that only running
    the code would tell. `methods` leaves out the HEAD and OPTIONS that a framework adds; `*` is any."""
    for name, framework in (("flask", flask), ("fastapi", fastapi), ("django", django)):
        for route in framework.routes(project):
            yield route.place, route.path, sorted(set(route.methods)), route.handler, route.name, name


@local_table("scope parameter target")
def dependencies(project: Project) -> Rows:
    """Each `Depends(target)` of a function's `parameter`, or of a decorator, router or mount (null)."""
    if not project.uses(DEPENDS):
        return
    for function in project.functions:
        described = function.value.get("kw", {})
        for parameter, values in (*described.items(), (None, function.decorators)):
            for target in _targets(project, values, None, 0):
                yield function, function.name, parameter, target
    for variable in project.variables_of(fastapi.ROUTERS):
        for target in _targets(project, argument(variable.value, None, "dependencies"), None, 0):
            yield variable, variable.name, None, target
    for call in project.method_calls("include_router", "add_api_route"):
        for target in _targets(project, argument(call.call, None, "dependencies"), None, 0):
            yield Place(call.file, call.line), project.display(call.scope), None, target


def _targets(project: Project, value: Value, annotated: Value, depth: int) -> Iterator[str | None]:
    """A bare `Depends()` calls the annotated type, which comes first in a list."""
    value = project.constant(value)
    if depth > MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            yield from _targets(project, item, value[0], depth + 1)
    elif isinstance(value, dict) and "call" in value and project.value_is(value, DEPENDS):
        yield project.name_of(argument(value, 0, "dependency", default=annotated))
    elif isinstance(value, dict):
        inner = value.get("index") or value.get("sum") or argument(value, None, "dependencies")
        yield from _targets(project, inner, None, depth + 1)
