"""Django's views, forms, admin classes and middleware."""

from actors.indexer.project import Project
from actors.indexer.routing import django
from actors.indexer.routing.django_views import view_of
from actors.indexer.tables import Rows, local_table, project_table
from actors.indexer.vocabulary import Api, argument, callee, last_name

VIEWS = Api(
    "django.views django.contrib.auth.views rest_framework.views rest_framework.generics "
    "rest_framework.viewsets"
)
FORMS = Api("django.forms django.contrib.auth.forms")
ADMINS = Api("django.contrib", "ModelAdmin TabularInline StackedInline UserAdmin GroupAdmin GISModelAdmin")
REGISTER = Api("django.contrib.admin", "register")
MIDDLEWARE = Api("django", "MiddlewareMixin")
MIDDLEWARE_HOOKS = ("__call__", "process_request", "process_view", "process_response", "process_exception")


@project_table("name base methods model template")
def django_views(project: Project) -> Rows:
    """Each view class, and each function that a URLconf names (which has no `base`)."""
    for view, base in project.subclasses(VIEWS):
        if any(last_name(each).endswith(("View", "ViewSet")) for each in project.lineage(view.key)[1:]):
            _, methods = view_of(project, {"call": f"{view.key}.as_view"})
            model = project.name_of(project.attribute(view.key, "model"))
            template = project.text(project.attribute(view.key, "template_name")) or None
            yield view, view.name, base, sorted(set(methods)), model, template
    for handler, methods in {route.handler: route.methods for route in django.routes(project)}.items():
        function = project.lookup({"ref": handler or ""})
        if function and function.kind == "function":
            yield function, function.name, None, sorted(set(methods)), None, None


@local_table("name base model fields cleaners")
def django_forms(project: Project) -> Rows:
    """Each form. `fields` maps names to classes (null if from `Meta`); `cleaners` are `clean*` methods."""
    for form, base in project.subclasses(FORMS):
        if any(last_name(each).endswith("Form") for each in project.lineage(form.key)[1:]):
            members = project.members(form.key)
            fields: dict[str, str | None] = dict.fromkeys(project.texts(project.option(form.key, "fields")))
            for name, member in members.items():
                if project.value_is(member.value, FORMS).endswith("Field") and "call" in member.value:
                    fields[name] = last_name(callee(member.value))
            cleaners = [name for name in members if name == "clean" or name.startswith("clean_")]
            yield form, form.name, base, project.name_of(project.option(form.key, "model")), fields, cleaners


@project_table("name model list_display")
def django_admins(project: Project) -> Rows:
    """Each admin class with each model that it is registered for; no `name` if the default admin serves."""
    registered = [
        (each, each.key, decorator.get("args")) for each, decorator, _ in project.decorated(REGISTER)
    ]
    rows = [(place, key, model) for place, key, models in registered for model in project.items(models)]
    for call in project.method_calls("register") if project.uses(REGISTER) else ():
        site = project.display(project.entities[call.receiver])
        if not call.decorated and site.startswith("django.contrib.admin.") and last_name(site) == "site":
            key = project.entities[callee(argument(call.call, 1, "admin_class"))]
            rows += [(call, key, model) for model in project.items(argument(call.call, 0))]  # type: ignore[misc]
    taken = {key for _, key, _ in rows}
    rows += [
        (each, each.key, project.attribute(each.key, "model"))
        for each, _ in project.subclasses(ADMINS)
        if each.key not in taken
    ]
    for place, key, model in rows:
        columns = project.texts(project.attribute(key, "list_display"))
        yield place, project.display(key) or None, project.name_of(model), columns


@project_table("name position hooks")
def django_middleware(project: Project) -> Rows:
    """What a `MIDDLEWARE` setting lists, at its `position`, and other subclasses of `MiddlewareMixin`."""

    def hooks(key: str) -> list[str]:
        return [hook for hook in MIDDLEWARE_HOOKS if hook in project.members(key)]

    listed = set()
    for setting in project.variables_named("MIDDLEWARE"):
        for position, name in enumerate(project.texts(setting.value)):
            listed.add(key := project.entities[name])
            yield project.definition(key) or setting, name, position, hooks(key)
    for each, _ in project.subclasses(MIDDLEWARE):
        if each.key not in listed:
            yield each, each.name, None, hooks(each.key)
