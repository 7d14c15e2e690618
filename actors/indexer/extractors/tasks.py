"""Celery's tasks, the calls that send them, and their schedules."""

from collections.abc import Iterator

from actors.indexer.evaluator import PARTIAL
from actors.indexer.project import Project
from actors.indexer.tables import Rows, project_table
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, Definition, MethodCall, argument, callee

APPS = Api("celery", "Celery current_app")
DECORATORS = Api("celery", "shared_task task periodic_task")
SENDERS = (
    "delay",
    "apply_async",
    "apply",
    "s",
    "si",
    "signature",
    "delay_on_commit",
    "apply_async_on_commit",
)
SCHEDULES = ("beat_schedule", "BEAT_SCHEDULE", "CELERY_BEAT_SCHEDULE", "CELERYBEAT_SCHEDULE")


def _is_registry(project: Project, ref: str) -> bool:
    return ref.endswith(".tasks") and bool(project.is_a(project.origin(ref.removesuffix(".tasks"))[1], APPS))


def _wrappers(project: Project) -> set[str]:
    """The project's own decorators that make a task: functions that call Celery's, and partials of it."""
    scopes = {site.scope for site in project.calls_to(DECORATORS)}
    scopes |= {project.display(call.scope) for call in project.calls_on(APPS, "task")}
    enclosing = [scope.rsplit(".", depth)[0] for scope in sorted(scopes) for depth in range(3)]
    functions = filter(None, (project.lookup({"ref": name}) for name in enclosing))
    found = {each.key for each in functions if each.kind == "function"}
    for each in project.variables_of(PARTIAL):
        if project.value_is(argument(each.value, 0), DECORATORS):
            found.add(each.key)
    return found


def _declared(project: Project) -> Iterator[tuple[Definition, Value]]:
    if not project.uses(APPS):
        return
    found = {each.key: (each, decorator) for each, decorator, _ in project.decorated(DECORATORS)}
    for call in project.calls_on(APPS, "task"):
        task = call.decorated or project.lookup(argument(call.call, 0))
        if task and task.kind != "parameter":
            found[task.key] = (task, call.call)
    for each, decorator in project.decorated_by(*sorted(_wrappers(project))):
        if each.kind == "function":
            found[each.key] = (each, decorator)
    for each in project.variables_of(DECORATORS):  # `ping = shared_task(function)`
        if task := project.lookup(argument(each.value, 0)):
            found.setdefault(task.key, (task, each.value))
    registry = [call for call in project.method_calls("register") if _is_registry(project, call.receiver)]
    for call in project.calls_on(APPS, "register_task") + registry:
        if task := call.decorated or project.lookup(project.constant(argument(call.call, 0, "task"))):
            found[task.key] = (task, {"kw": {"name": project.attribute(task.key, "name")}})
    yield from found.values()


def _module(project: Project, definition: Definition) -> str:
    return project.display(definition.key.partition(".")[0])


def _for_each_subclass(project: Project, task: Definition, name: Value) -> list[Value]:
    """A task in `__init_subclass__` is made once for each subclass, and is usually named after it."""
    base, _, method = task.owner.rpartition(".")
    if method != "__init_subclass__":
        return [name]
    return [
        project.substituted(
            name,
            {
                f"{base}.__module__": _module(project, each),
                f"{base}.__name__": each.short_name,
                f"{base}.__qualname__": each.key.partition(".")[2],
            },
        )
        for each in project.descendants(base)
    ]


@project_table("name task options", methods=["register_task", "register", "task"])
def tasks(project: Project) -> Rows:
    """Each task: the function or class `name`, and the name `task` under which Celery registers it."""
    for task, options in _declared(project):
        default = f"{_module(project, task)}.{task.short_name}"
        given = {key: project.spell(value) for key, value in options.get("kw", {}).items()}
        names = _for_each_subclass(project, task, argument(options, None, "name"))
        for name in dict.fromkeys(map(project.text, names)):
            yield task, task.name, name or default, given


@project_table("scope target method", methods=[*SENDERS, "send_task"])
def task_calls(project: Project) -> Rows:
    """Each `delay`, `apply_async` or signature of a task, and each `send_task` (whose `target` is a name)."""
    known = {task.key for task, _ in _declared(project)}
    for call in project.method_calls(*SENDERS):
        if (entity := project.entities[call.receiver]) in known:
            yield call, project.display(call.scope), project.display(entity), call.method
    for call in project.calls_on(APPS, "send_task"):
        yield call, project.display(call.scope), project.text(argument(call.call, 0, "name")), call.method


@project_table(
    "name task schedule",
    methods=["add_periodic_task", "update:beat_schedule", "update:CELERYBEAT_SCHEDULE", "beat_schedule"],
)
def task_schedules(project: Project) -> Rows:
    """Each entry of a beat schedule, and each `add_periodic_task`."""
    settings: list[tuple[Definition | MethodCall, Value]] = [
        (each, each.value) for name in SCHEDULES for each in project.settings_named(name)
    ]
    for call in project.method_calls("update", "beat_schedule") if project.uses(APPS) else ():
        owner, _, attribute = call.receiver.rpartition(".")
        if attribute == "conf" and project.is_a(project.origin(owner)[1], APPS):
            settings.append((call, argument(call.call, None, "beat_schedule", "CELERYBEAT_SCHEDULE", "=")))
    for place, schedule in settings:
        for name, written in project.mapping(schedule).items():
            entry = project.mapping(written)
            yield place, name, project.text(entry.get("task")), project.spell(entry.get("schedule"))
    for call in project.method_calls("add_periodic_task") if project.uses(APPS) else ():
        task = project.name_of({"ref": callee(argument(call.call, 1, "sig")).rpartition(".")[0]})
        label = project.text(argument(call.call, None, "name")) or None
        yield call, label, task, project.spell(argument(call.call, 0, "schedule"))
