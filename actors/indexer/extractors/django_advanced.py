"""Django's signals, receivers, managers and querysets."""

from actors.indexer.project import Project
from actors.indexer.tables import Rows, local_table, project_table
from actors.indexer.vocabulary import Api, argument, callee

SIGNALS = Api("django", "Signal ModelSignal")
RECEIVER = Api("django.dispatch", "receiver")
BUILT_IN = Api(
    "django.db.models.signals django.db.backends.signals django.core.signals django.test.signals "
    "django.contrib.auth"
)
MANAGERS = Api("django", "Manager BaseManager BaseUserManager UserManager QuerySet")
AS_MANAGER = Api("django", "as_manager")


@local_table("name")
def django_signals(project: Project) -> Rows:
    """Each signal that the project defines."""
    for each in project.variables_of(SIGNALS):
        if "call" in each.value:
            yield each, each.name


@project_table("name signal sender", methods=["connect"])
def django_receivers(project: Project) -> Rows:
    """Each function that is connected to a signal, by `@receiver` or by `connect`."""
    for each, decorator, _ in project.decorated(RECEIVER):
        for signal in project.items(argument(decorator, 0, "signal")):
            yield (
                each,
                each.name,
                project.name_of(signal),
                project.name_of(argument(decorator, None, "sender")),
            )
    for call in project.method_calls("connect") if project.uses(SIGNALS) else ():
        signal, kind, _ = project.origin(call.receiver)
        if project.is_a(kind, SIGNALS) or (BUILT_IN.match(signal) and not project.definition(signal)):
            handler = call.handler(project.name_of, 0, "receiver")
            yield call, handler, project.display(signal), project.name_of(argument(call.call, 1, "sender"))


@project_table("name kind methods used_as")
def django_managers(project: Project) -> Rows:
    """Each `manager` and `queryset` class, with its public methods and the model attributes that hold it."""
    found = project.subclasses(MANAGERS)
    holders: dict[str, list[str]] = {}
    for variable in (*project.variables_of(MANAGERS), *project.variables_of(AS_MANAGER)) if found else ():
        if variable.owner not in project.files:
            ref = callee(variable.value).removesuffix(".as_manager")
            holders.setdefault(project.entities[ref], []).append(variable.name)
    for each, base in found:
        members = project.members(each.key, inherited=False).items()
        methods = [name for name, member in members if member.kind == "function" and name[0] != "_"]
        yield (
            each,
            each.name,
            "queryset" if base == "QuerySet" else "manager",
            methods,
            holders.get(each.key, []),
        )
