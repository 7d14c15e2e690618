"""`python -m benchmarks.index_truth PROJECT` starts a project and prints what its framework reports.

It runs in the project's own environment.
"""

import asyncio
import gc
import json
import os
import runpy
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

from benchmarks.index_frameworks import (
    Truth,
    celery_tasks,
    django_paths,
    django_site,
    fastapi_routes,
    flask_routes,
    mapped,
    set_up_django,
    sqlmodel_tables,
)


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


def autogenstudio() -> Truth:
    import_module("autogenstudio.datamodel")
    return sqlmodel_tables("autogenstudio")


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


def plain_flask(module: str) -> Truth:
    return {"routes": flask_routes(import_module(module).app, module.partition(".")[0])}


def plain_fastapi(module: str) -> Truth:
    return {"routes": list(fastapi_routes(import_module(module).app, module.partition(".")[0]))}


def changedetection() -> Truth:
    store = import_module("changedetectionio.store").ChangeDetectionStore(os.environ["HOME"], False)
    factory = import_module("changedetectionio.flask_app").changedetection_app
    app = factory({"datastore_path": os.environ["HOME"], "batch_mode": True}, store)
    return {"routes": flask_routes(app, "changedetectionio")}


def flexget() -> Truth:
    import_module("flexget.plugin").load_plugins()
    routes = flask_routes(import_module("flexget.api").api_app, "flexget")
    registries = import_module("sqlalchemy.orm.mapper")._all_registries()  # each plugin has its own
    return {"routes": routes, **mapped([each for one in registries for each in one.mappers], "flexget")}


def allauth() -> Truth:
    folder = Path(import_module("allauth").__path__[0])
    providers = (each.parent.name for each in sorted(folder.glob("socialaccount/providers/*/provider.py")))
    apps = ("account", "socialaccount", "mfa", "usersessions", "headless", "idp.oidc")
    set_up_django(
        "allauth",
        *(f"allauth.{each}" for each in apps),
        *(f"allauth.socialaccount.providers.{each}" for each in providers if each != "base"),
        MIDDLEWARE=["allauth.account.middleware.AccountMiddleware"],
    )
    return django_site("allauth", "allauth.urls", "allauth.headless.urls", "allauth.idp.urls")


def machina() -> Truth:
    apps = Path(import_module("machina").__path__[0]).glob("apps/**/apps.py")
    names = (".".join(each.parts[each.parts.index("apps") - 1 : -1]) for each in sorted(apps))
    haystack = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
    cache = {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}
    caches = {"default": cache, "machina_attachments": cache}
    set_up_django("mptt", "haystack", "machina", *names, HAYSTACK_CONNECTIONS=haystack, CACHES=caches)
    return django_site("machina", "machina.urls")


def own_site(settings: str) -> Truth:
    """A Django project that brings its settings."""
    os.environ |= {"DJANGO_SETTINGS_MODULE": settings, "SECRET_KEY": "x"}
    import_module("django").setup()
    return django_site(settings.partition(".")[0], import_module("django.conf").settings.ROOT_URLCONF)


def explorer() -> Truth:
    set_up_django("explorer", EXPLORER_TASKS_ENABLED=True)
    import_module("explorer.tasks")
    tasks = celery_tasks(import_module("celery").current_app, "explorer")
    return {"tasks": tasks, **django_site("explorer", "explorer.urls")}


def fractal() -> Truth:
    os.environ |= {"JWT_SECRET_KEY": "x", "POSTGRES_DB": "x"}
    site = plain_fastapi("fractal_server.main")
    return site | sqlmodel_tables("fractal_server")


def argilla() -> Truth:
    site = plain_fastapi("argilla_server._app")
    mappers = import_module("argilla_server.models.base").DatabaseModel.registry.mappers
    return site | mapped(mappers, "argilla_server")


def lnbits() -> Truth:
    app = import_module("fastapi").FastAPI()
    import_module("lnbits.core").init_core_routers(app)
    return {"routes": list(fastapi_routes(app, "lnbits"))}


def mlserver() -> Truth:
    settings = import_module("mlserver.settings").Settings()
    app = import_module("mlserver.rest.app").create_app(settings, MagicMock(), MagicMock())
    return {"routes": list(fastapi_routes(app, "mlserver"))}


def zenml() -> Truth:
    site = plain_fastapi("zenml.zen_server.zen_server_api")
    return site | sqlmodel_tables("zenml")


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
    sys.path.remove(str(Path(__file__).parent.parent))
    name, _, detail = sys.argv[1].partition(":")
    truth = globals()[name](*filter(None, [detail]))
    print(f"\n{json.dumps(truth)}", flush=True)
    os._exit(0)  # some projects leave threads running
