"""`python index_truth.py PROJECT` prints, as JSON, what a project's framework reports at run time.

It runs in the project's own environment, and leaves out what other packages declare.
"""

import asyncio
import gc
import json
import os
import runpy
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

AUTOMATIC = {"HEAD", "OPTIONS"}
Truth = dict[str, list[Any]]


def flask(app: Any, package: str, db: Any) -> Truth:
    routes = [
        (rule.rule, method)
        for rule in app.url_map.iter_rules()
        for view in [app.view_functions[rule.endpoint]]
        if getattr(view, "view_class", view).__module__.startswith(package)
        for method in rule.methods - AUTOMATIC
    ]
    return {"routes": routes, **mapped(db.Model.registry.mappers, package)}


def mapped(mappers: Iterable[Any], package: str) -> Truth:
    own = [each for each in mappers if each.class_.__module__.startswith(package)]
    fields = [
        (each.class_.__name__, attribute.key)
        for each in own
        for attribute in each.column_attrs
        if hasattr(attribute.columns[0], "table")
    ]
    return {"models": [(each.class_.__name__, each.local_table.name) for each in own], "fields": fields}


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


def pretix() -> Truth:
    os.environ["DJANGO_SETTINGS_MODULE"] = "pretix.testutils.settings"
    import_module("django").setup()
    app = import_module("pretix.celery_app").app
    app.loader.import_default_modules()
    domains = ("maindomain", "organizer_domain", "organizer_alternative_domain", "event_domain")
    patterns = [
        each for name in domains for each in import_module(f"pretix.multidomain.{name}_urlconf").urlpatterns
    ]
    tasks = [(name,) for name, task in app.tasks.items() if task.__module__.startswith("pretix")]
    return {"tasks": tasks, "paths": list(django_paths(patterns, "pretix")), **django_models("pretix")}


def helpdesk() -> Truth:
    contrib = ("admin", "auth", "contenttypes", "sessions", "sites", "messages")
    apps = [*(f"django.contrib.{each}" for each in contrib), "rest_framework", "helpdesk"]
    import_module("django.conf").settings.configure(
        INSTALLED_APPS=apps, HELPDESK_TEAMS_MODE_ENABLED=False, SECRET_KEY="x"
    )
    import_module("django").setup()
    patterns = import_module("helpdesk.urls").urlpatterns
    return {"paths": list(django_paths(patterns, "helpdesk")), **django_models("helpdesk")}


def ihatemoney() -> Truth:
    return flask(
        import_module("ihatemoney.run").create_app(), "ihatemoney", import_module("ihatemoney.models").db
    )


def optuna() -> Truth:
    models = import_module("optuna.storages._rdb.models")
    scripts = sorted(Path(str(models.__file__)).with_name("alembic").glob("versions/*.py"))
    gc.disable()  # a registry holds its classes weakly
    bases = [
        models.BaseModel,
        *(runpy.run_path(str(each), run_name="optuna").get("BaseModel") for each in scripts),
    ]
    return mapped([mapper for base in bases if base for mapper in base.registry.mappers], "optuna")


def fastapi_routes(app: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for path, methods in type(app).openapi(app)["paths"].items():  # an instance may override it
        yield from ((prefix + path, method.upper()) for method in methods)
    for route in app.routes:
        if hasattr(getattr(route, "app", None), "openapi"):
            yield from fastapi_routes(route.app, prefix + route.path)


def autogenstudio() -> Truth:
    import_module("autogenstudio.datamodel")
    return mapped(import_module("sqlmodel").SQLModel._sa_registry.mappers, "autogenstudio")


def prefect() -> Truth:
    """Each of its five applications, with the settings on that add a route."""
    os.environ |= {"PREFECT_API_ENABLE_METRICS": "true", "PREFECT_TESTING_TEST_MODE": "true"}
    apps = (
        import_module("prefect.server.api.server").create_app(ephemeral=True),
        asyncio.run(import_module("prefect.runner.server").build_server(MagicMock())),
        import_module("prefect.workers.server")._build_healthcheck_server(bool).config.app,
        import_module("prefect.task_worker").create_status_server(MagicMock()),
        import_module("prefect.cli._cloud_utils").login_api,
    )
    return {"routes": [route for app in apps for route in fastapi_routes(app)]}


def pytest_tests(package: str) -> Truth:
    found: set[str] = set()

    class Collector:
        def pytest_itemcollected(self, item: Any) -> None:
            found.add(item.nodeid.partition("[")[0])

    def stand_in(name: str, *_: Any, **__: Any) -> Any:
        """Tests are declared whether or not what they need is installed."""
        return import_module(name) if find_spec(name.partition(".")[0]) else MagicMock()

    vars(import_module("pytest"))["importorskip"] = stand_in
    folder = import_module(package).__path__[0]
    import_module("pytest").main(
        ["--collect-only", "-qq", "-p", "no:cacheprovider", "--rootdir", folder, folder], [Collector()]
    )
    return {"tests": [(each,) for each in sorted(found)]}


if __name__ == "__main__":
    sys.path.pop(0)
    name, _, detail = sys.argv[1].partition(":")
    truth = globals()[name](*filter(None, [detail]))
    print(f"\n{json.dumps(truth)}")
