"""Asks a running framework for its routes, models and tasks, less those that other packages declare."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

AUTOMATIC = {"HEAD", "OPTIONS"}
Truth = dict[str, list[Any]]


def flask_routes(app: Any, package: str) -> list[tuple[str, str]]:
    return [
        (rule.rule, method)
        for rule in app.url_map.iter_rules()
        for view in [app.view_functions[rule.endpoint]]
        if getattr(view, "view_class", view).__module__.startswith(package)
        for method in rule.methods - AUTOMATIC
    ]


def mapped(mappers: Iterable[Any], package: str) -> Truth:
    own = [each for each in mappers if each.class_.__module__.startswith(package)]
    fields = [
        (each.class_.__name__, attribute.key)
        for each in own
        for attribute in each.column_attrs
        if hasattr(attribute.columns[0], "table")
    ]
    return {"models": [(each.class_.__name__, each.local_table.name) for each in own], "fields": fields}


def sqlmodel_tables(package: str) -> Truth:
    return mapped(import_module("sqlmodel").SQLModel._sa_registry.mappers, package)


def django_models(package: str) -> Truth:
    own = [
        m for m in import_module("django.apps").apps.get_models() if m.__module__.startswith(f"{package}.")
    ]
    fields = [(m.__name__, field.name) for m in own for field in (*m._meta.fields, *m._meta.many_to_many)]
    return {"models": [(model.__name__, model._meta.db_table) for model in own], "fields": fields}


def django_paths(patterns: Iterable[Any], package: str, prefix: str = "") -> Iterator[tuple[str]]:
    for each in patterns:
        path = prefix + str(each.pattern).removeprefix("^") if prefix else str(each.pattern)
        if hasattr(each, "url_patterns"):
            if each.app_name != "admin" and getattr(each.urlconf_module, "__name__", package).startswith(
                package
            ):
                yield from django_paths(each.url_patterns, package, path)
        elif "(?P<format>" not in path and "<drf_format_suffix" not in path and each.name != "api-root":
            yield (path,)


def django_site(package: str, *urlconfs: str) -> Truth:
    patterns = [each for name in urlconfs for each in import_module(name).urlpatterns]
    return {"paths": list(django_paths(patterns, package)), **django_models(package)}


def set_up_django(*apps: str, **settings: Any) -> None:
    contrib = ("admin", "auth", "contenttypes", "sessions", "sites", "messages")
    installed = dict.fromkeys([*(f"django.contrib.{each}" for each in contrib), *apps])
    import_module("django.conf").settings.configure(
        INSTALLED_APPS=list(installed), SECRET_KEY="x", STATIC_URL="/static/", **settings
    )
    import_module("django").setup()


def celery_tasks(app: Any, package: str) -> list[tuple[str]]:
    app.loader.import_default_modules()
    return [(name,) for name, task in app.tasks.items() if task.__module__.startswith(package)]


def fastapi_routes(app: Any, package: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    flattened = getattr(import_module("fastapi.routing"), "iter_route_contexts", iter)  # in newer releases
    for route in flattened(app.routes):
        if getattr(route, "endpoint", None) is None:  # a mount
            if hasattr(route.app, "routes"):
                yield from fastapi_routes(route.app, package, prefix + route.path)
        elif route.endpoint.__module__.startswith(package):
            methods = (getattr(route, "methods", None) or {"WEBSOCKET"}) - AUTOMATIC
            yield from ((prefix + route.path, method) for method in methods)
