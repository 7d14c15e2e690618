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


def pretix() -> Truth:
    os.environ["DJANGO_SETTINGS_MODULE"] = "pretix.testutils.settings"
    import_module("django").setup()
    tasks = celery_tasks(import_module("pretix.celery_app").app, "pretix")
    domains = ("maindomain", "organizer_domain", "organizer_alternative_domain", "event_domain")
    urlconfs = (f"pretix.multidomain.{name}_urlconf" for name in domains)
    return {"tasks": tasks, **django_site("pretix", *urlconfs)}


def pretalx() -> Truth:
    os.environ |= {"DJANGO_SETTINGS_MODULE": "pretalx.settings", "PRETALX_DATA_DIR": os.environ["HOME"]}
    import_module("django").setup()
    site = django_site("pretalx", "pretalx.urls")
    return {"tasks": celery_tasks(import_module("pretalx.celery_app").app, "pretalx"), **site}


def helpdesk() -> Truth:
    set_up_django("rest_framework", "helpdesk", HELPDESK_TEAMS_MODE_ENABLED=False)
    return django_site("helpdesk", "helpdesk.urls")


def oscar() -> Truth:
    defaults = vars(import_module("oscar.defaults"))
    set_up_django(
        *(each for each in import_module("oscar").INSTALLED_APPS),
        HAYSTACK_CONNECTIONS={"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}},
        **{name: value for name, value in defaults.items() if name.isupper()},
    )
    shop = import_module("django.apps").apps.get_app_config("oscar").urls[0]
    site = django_site("oscar", "oscar.test.factories.urls")
    return site | {"paths": [*site["paths"], *django_paths(shop, "oscar")]}


def wagtail() -> Truth:
    """With the applications of its own test site, which the package holds."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "wagtail.test.settings"
    import_module("django").setup()
    return django_site("wagtail", "wagtail.test.urls")


def wiki() -> Truth:
    plugins = ("attachments", "editsection", "globalhistory", "help", "images", "links", "notifications")
    apps = ("django_nyt", "mptt", "sekizai", "sorl.thumbnail", "wiki")
    set_up_django(*apps, *(f"wiki.plugins.{each}" for each in plugins))
    return django_site("wiki", "wiki.urls")


def ihatemoney() -> Truth:
    routes = flask_routes(import_module("ihatemoney.run").create_app(), "ihatemoney")
    mappers = import_module("ihatemoney.models").db.Model.registry.mappers
    return {"routes": routes, **mapped(mappers, "ihatemoney")}


def alerta() -> Truth:
    factory = import_module("alerta.app")
    vars(factory).update(db=MagicMock(), qb=MagicMock())  # they would connect
    import_module("alerta.auth.saml")  # as the setting AUTH_PROVIDER = "saml2" does
    tasks = celery_tasks(import_module("alerta.tasks").celery, "alerta")
    return {"routes": flask_routes(factory.create_app(), "alerta"), "tasks": tasks}


def monitoring_dashboard() -> Truth:
    package = "flask_monitoringdashboard"
    app = import_module(f"{package}.main").app  # its demonstration
    import_module(package).bind(app, schedule=False)
    mappers = import_module(f"{package}.database").Base.registry.mappers
    return {"routes": flask_routes(app, package), **mapped(mappers, package)}


def optuna() -> Truth:
    models = import_module("optuna.storages._rdb.models")
    scripts = sorted(Path(str(models.__file__)).with_name("alembic").glob("versions/*.py"))
    gc.disable()  # a registry holds its classes weakly
    bases = [
        models.BaseModel,
        *(runpy.run_path(str(each), run_name="optuna").get("BaseModel") for each in scripts),
    ]
    return mapped([mapper for base in bases if base for mapper in base.registry.mappers], "optuna")


def fastapi_routes(app: Any, package: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    for route in import_module("fastapi.routing").iter_route_contexts(app.routes):
        if route.endpoint is None:  # a mount
            if hasattr(route.app, "routes"):
                yield from fastapi_routes(route.app, package, prefix + route.path)
        elif route.endpoint.__module__.startswith(package):
            methods = (route.methods or {"WEBSOCKET"}) - AUTOMATIC
            yield from ((prefix + route.path, method) for method in methods)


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
    return {"routes": [route for app in apps for route in fastapi_routes(app, "prefect")]}


def dstack() -> Truth:
    server = import_module("dstack._internal.server.app")
    server.register_routes(app := server.create_app())
    apps = (app, import_module("dstack._internal.proxy.gateway.app").make_app())
    mappers = import_module("dstack._internal.server.models").BaseModel.registry.mappers
    routes = [route for app in apps for route in fastapi_routes(app, "dstack")]
    return {"routes": routes, **mapped(mappers, "dstack")}


def invenio_accounts() -> Truth:
    package = "invenio_accounts"
    import_module(f"{package}.tasks")
    mappers = import_module(f"{package}.models").db.Model.registry.mappers
    return {"tasks": celery_tasks(import_module("celery").current_app, package), **mapped(mappers, package)}


def tiled() -> Truth:
    """With a provider of passwords, which adds the routes for logging in."""
    provider = {"provider": "toy", "authenticator": "tiled.authenticators:DummyAuthenticator"}
    tree = {"path": "/", "tree": "tiled.adapters.mapping:MapAdapter", "args": {"mapping": {}}}
    config = {"authentication": {"providers": [provider], "secret_keys": ["x"]}, "trees": [tree]}
    app = import_module("tiled.server.app").build_app_from_config(config)
    return {"routes": list(fastapi_routes(app, "tiled"))}


def optimade() -> Truth:
    apps = (import_module(f"optimade.server.{name}").app for name in ("main", "main_index"))
    return {"routes": [route for app in apps for route in fastapi_routes(app, "optimade")]}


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
