"""Which HTTP methods a Django view takes, and which routes a REST framework router makes of a viewset."""

from collections.abc import Iterator

from actors.indexer.project import Project
from actors.indexer.routing.mounts import Route, listed_methods, verbs_of
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, MethodCall, argument, callee

ANY = ["*"]
RESTRICTORS = Api(
    "django.views rest_framework", "require_http_methods require_GET require_POST require_safe api_view"
)
RESTRICTED = {"require_GET": ["GET"], "require_POST": ["POST"], "require_safe": ["GET", "HEAD"]}
LIBRARY = Api("django rest_framework")
ACTION = Api("rest_framework", "action")
# What the libraries' own classes handle. A library view that is not listed takes GET.
INHERITED_METHODS = {
    name: methods.split()
    for methods, names in {
        "": "View APIView GenericAPIView",
        "GET POST PUT": "FormView CreateView UpdateView BaseFormView BaseCreateView BaseUpdateView "
        "ProcessFormView LoginView PasswordChangeView PasswordResetView PasswordResetConfirmView",
        "GET POST DELETE": "DeleteView BaseDeleteView",
        "POST DELETE": "DeletionMixin",
        "GET POST PUT PATCH DELETE": "RedirectView",
        "POST": "LogoutView CreateAPIView ObtainAuthToken",
        "DELETE": "DestroyAPIView",
        "PUT PATCH": "UpdateAPIView",
        "GET POST": "ListCreateAPIView",
        "GET PUT PATCH": "RetrieveUpdateAPIView",
        "GET DELETE": "RetrieveDestroyAPIView",
        "GET PUT PATCH DELETE": "RetrieveUpdateDestroyAPIView",
    }.items()
    for name in names.split()
}
INHERITED_ACTIONS = {
    "ModelViewSet": "list create retrieve update partial_update destroy",
    "ReadOnlyModelViewSet": "list retrieve",
    "ListModelMixin": "list",
    "CreateModelMixin": "create",
    "RetrieveModelMixin": "retrieve",
    "UpdateModelMixin": "update partial_update",
    "DestroyModelMixin": "destroy",
}
LIST_ACTIONS = {"list": "GET", "create": "POST"}
DETAIL_ACTIONS = {"retrieve": "GET", "update": "PUT", "partial_update": "PATCH", "destroy": "DELETE"}


def view_of(project: Project, view: Value, depth: int = 0) -> tuple[str | None, list[str]]:
    """The handler inside any wrappers, such as `login_required(Home.as_view())`, and its methods."""
    held = project.constant(view)
    if not isinstance(held, dict) or depth > 8:
        return None, ANY
    if callee(held).endswith(".as_view"):
        entity = project.entities[callee(held).removesuffix(".as_view")]
        actions = [verb.upper() for verb in project.mapping(argument(held, 0, "actions"))]
        return project.name_of({"ref": entity}), _allowed(
            project, entity, actions or _handled(project, entity)
        )
    if "call" in held and callee(inner := argument(held, 0)):
        handler, methods = view_of(project, inner, depth + 1)
        return handler, RESTRICTED.get(project.value_is(held, RESTRICTORS), methods)
    found = project.lookup(held)
    if found and (restrictor := project.decorator(found, RESTRICTORS)):
        listed = listed_methods(project, argument(restrictor, 0, "request_method_list", "http_method_names"))
        return found.name, RESTRICTED.get(project.value_is(restrictor, RESTRICTORS), listed or ["GET"])
    return project.name_of(held), ANY


def _handled(project: Project, view_class: str) -> list[str]:
    methods = verbs_of(project, view_class)
    for ancestor in project.lineage(view_class):
        if not project.definition(ancestor) and (name := LIBRARY.match(ancestor)):
            methods += INHERITED_METHODS.get(name, ["GET"] if name.endswith(("View", "Catalog")) else [])
    return methods


def _allowed(project: Project, view_class: str, methods: list[str]) -> list[str]:
    names = listed_methods(project, project.attribute(view_class, "http_method_names"))
    return [method for method in methods if not names or method in names] or ANY


def lookup_of(project: Project, viewset: str, router: Value, nested: str = "") -> str:
    """The part of a path that picks one object."""

    def setting(name: str) -> str:
        return project.text(project.attribute(viewset, name))

    lookup = nested + (setting("lookup_url_kwarg") or setting("lookup_field") or "pk")
    if argument(router, None, "use_regex_path") is False:
        return f"<{setting('lookup_value_converter') or 'str'}:{lookup}>"
    return f"(?P<{lookup}>{setting('lookup_value_regex') or '[^/.]+'})"


def viewset_routes(project: Project, registration: MethodCall, router: Value, outer: str) -> Iterator[Route]:
    viewset = project.lookup(argument(registration.call, 1, "viewset"))
    if not viewset:
        return
    members = project.members(viewset.key)
    inherited = (INHERITED_ACTIONS.get(LIBRARY.match(each), "") for each in project.lineage(viewset.key))
    actions = {*members, *" ".join(inherited).split()}
    prefix = project.text(argument(registration.call, 0, "prefix"))
    base = project.text(argument(registration.call, 2, "basename"))
    regex = argument(router, None, "use_regex_path") is not False
    one = f"{prefix}/{lookup_of(project, viewset.key, router)}"
    found = [
        (path, [method for action, method in table.items() if action in actions], viewset.name, name)
        for path, table, name in ((prefix, LIST_ACTIONS, "list"), (one, DETAIL_ACTIONS, "detail"))
    ]
    for name, member in members.items():
        if action := project.decorator(member, ACTION):
            tail = project.text(argument(action, 2, "url_path")) or name
            methods = listed_methods(project, argument(action, 0, "methods")) or ["GET"]
            mapped = (callee(each).split(".")[-3:] for other in members.values() for each in other.decorators)
            methods += [steps[2].upper() for steps in mapped if steps[:2] == [name, "mapping"] and steps[2:]]
            path = f"{one if argument(action, 1, 'detail') else prefix}/{tail}"
            found.append((path, methods, member.name, name.replace("_", "-")))
    ending = argument(router, None, "trailing_slash")
    slash = ending if isinstance(ending, str) else "" if ending is False else "/"
    for path, methods, handler, name in found:
        if methods:
            path = outer + (path + slash).removeprefix("" if prefix else "/")
            allowed = _allowed(project, viewset.key, methods)
            yield Route(
                registration,
                f"^{path}$" if regex else path,
                allowed,
                handler,
                f"{base}-{name}" if base else None,
            )
