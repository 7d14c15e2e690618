"""The parts of a Flask application other than its routes."""

from actors.indexer.project import Project
from actors.indexer.routing.flask import APPS, BLUEPRINTS, ROUTERS
from actors.indexer.tables import Rows, local_table, project_table
from actors.indexer.vocabulary import Api, argument, callee, last_name

HOOKS = (
    *("before_request", "after_request", "teardown_request", "teardown_appcontext", "before_first_request"),
    *("before_app_request", "after_app_request", "teardown_app_request", "context_processor"),
    *("app_context_processor", "url_value_preprocessor", "url_defaults", "shell_context_processor"),
    *("template_filter", "template_global", "template_test", "app_template_filter", "app_template_global"),
)
ERROR_HANDLERS = ("errorhandler", "app_errorhandler", "register_error_handler")
SOCKETS = Api("flask_socketio", "SocketIO")
CLI_GROUPS = Api("flask", "AppGroup FlaskGroup")
CLICK = Api("click", "command group")
CORS = Api("flask_cors", "CORS cross_origin")
LIMITER = Api("flask_limiter", "Limiter")
CACHE = Api("flask_caching flask_cache", "Cache")


@local_table("name factory")
def flask_apps(project: Project) -> Rows:
    """Each application that is made: the class's `name`, and the `factory` function if it is made in one."""
    for site in project.calls_to(APPS):
        maker = project.definition(project.entities[site.scope])
        yield site, project.display(site.entity), maker.name if maker and maker.kind == "function" else None


@local_table("scope name url_prefix")
def flask_blueprints(project: Project) -> Rows:
    """Each blueprint that is made, with its arguments as source text."""
    for site in project.calls_to(BLUEPRINTS):
        yield site, site.scope, site.argument(0, "name"), site.argument(None, "url_prefix")


@local_table("name extension")
def flask_extensions(project: Project) -> Rows:
    """Each instance of a class from a `flask_*` package: the variable that holds it, or else the function
    that makes it."""
    if not project.uses(APPS):
        return
    held = {(each.file, each.value.get("line")): each for each in project.variables if callee(each.value)}
    classes = {name: found for name in project.named if (found := _extension(project, name))}
    for site in project.sites(set(classes), project.paths):
        variable = held.get((site.file, site.line))
        yield variable or site, variable.name if variable else site.scope, classes[site.entity]


def _extension(project: Project, name: str) -> str:
    """The class in a `flask_*` package that this is, or descends from. Forms are not extensions."""
    for ancestor in project.lineage(project.entities[name]) if last_name(name)[:1].isupper() else ():
        if ancestor.startswith("flask_") and not project.definition(ancestor):
            return "" if ancestor.endswith(("Form", "Field", "Error")) else project.display(ancestor)
    return ""


@project_table("kind handler detail", methods=(*HOOKS, "register_error_handler", "on_event", "add_command"))
def flask_handlers(project: Project) -> Rows:
    """Functions that Flask calls. `kind` is a hook's name, `error`, `socket` or `command`; `detail` is the
    status or exception, the event, or the command's name."""
    for call in project.calls_on(ROUTERS, *HOOKS):
        yield call, call.method, call.handler(project.name_of, 0), None
    for call in project.calls_on(ROUTERS, *ERROR_HANDLERS):
        caught = argument(call.call, 0, "code_or_exception")
        yield call, "error", call.handler(project.name_of, 1), project.name_of(caught) or project.text(caught)
    for call in project.calls_on(SOCKETS, "on", "event", "on_event", "on_error", "on_error_default"):
        handler = call.handler(project.name_of, 1)
        yield (
            call,
            "socket",
            handler,
            project.text(argument(call.call, 0, "message")) or last_name(handler or ""),
        )
    for call in project.method_calls("command", "group", "add_command") if project.uses(APPS) else ():
        owner, _, attribute = call.receiver.rpartition(".")
        on_app = attribute == "cli" and project.is_a(project.origin(owner)[1], ROUTERS)
        if not (on_app or project.is_a(project.origin(call.receiver)[1], CLI_GROUPS)):
            continue
        function, name = call.decorated, argument(call.call, 0, "name")
        if call.method == "add_command" and (function := project.lookup(argument(call.call, 0, "cmd"))):
            name = argument(call.call, 1, "name") or argument(
                project.decorator(function, CLICK) or {}, 0, "name"
            )
        if function:
            yield call, "command", function.name, project.text(name) or function.short_name.replace("_", "-")


@project_table("kind scope settings")
def flask_policies(project: Project) -> Rows:
    """`cors`, `rate_limit` and `cache` settings, and the function or module that they apply to."""
    decorated = set()
    for each, decorator, _ in project.decorated(CORS):
        decorated.add((each.file, decorator.get("line")))
        yield each, "cors", each.name, project.spell(decorator)
    for site in project.calls_to(CORS):
        if (site.file, site.line) not in decorated:
            yield site, "cors", site.scope, site.spelling
    for site in project.calls_to(LIMITER):
        if site.argument(None, "default_limits", "application_limits"):
            yield site, "rate_limit", site.scope, site.spelling
    for kind, api, methods in (
        ("rate_limit", LIMITER, ("limit", "shared_limit", "exempt")),
        ("cache", CACHE, ("cached", "memoize")),
    ):
        for call in project.calls_on(api, *methods):
            if call.decorated and callee(call.call):
                yield call, kind, call.decorated.name, project.spell(call.call)
