"""Everyday ways to declare a route or a model, each with what its framework reports."""

from textwrap import dedent

import pytest

DJANGO = "from django.urls import include, path\ndef view(request): ...\n"
ROUTER = """
from rest_framework import routers, viewsets
class Items(viewsets.ViewSet):
    def list(self, request): ...
"""
FLASK = "from flask import Blueprint, Flask\napp = Flask(__name__)\ndef view(): ...\n"
FASTAPI = "from fastapi import APIRouter, FastAPI\napp = FastAPI()\ndef view(): ...\n"
API = ROUTER + "router = routers.SimpleRouter()\nrouter.register('items', Items)\nurlpatterns = router.urls\n"


def project(opening, source, **others):
    files = {f"shop/{name}.py": text for name, text in others.items()}
    return {"shop/__init__.py": "", "shop/main.py": opening + dedent(source)} | files


ROUTES = {
    "a router's urls as the patterns": (
        project(DJANGO, "urlpatterns = [path('v1/', include('shop.api'))]", api=API),
        {"v1/items/$"},
    ),
    "a URLconf named from the root of a namespace package": (
        {
            "site/urls.py": DJANGO + "urlpatterns = [path('v1/', include('project.api.urls'))]",
            "api/urls.py": API,
        },
        {"v1/items/$"},
    ),
    "a URLconf named from its package": (
        project(DJANGO, "urlpatterns = [path('v1/', include(f'{__package__}.api'))]", api=API),
        {"v1/items/$"},
    ),
    "a URLconf named in parts, and paths that look like one": (
        project(
            DJANGO,
            "APP = 'shop'\nurlpatterns = [path('a/', include(APP + '.urls')), path('.urls', view)]",
            urls=DJANGO + "urlpatterns = [path('urls.txt', view)]",
        ),
        {"a/urls.txt", ".urls"},
    ),
    "patterns that are imported and then added to": (
        project(
            "from .base import *\n" + DJANGO,
            "urlpatterns += [path('b/', view)]",
            base=DJANGO + "urlpatterns = [path('a/', view)]",
        ),
        {"a/", "b/"},
    ),
    "a site that a setting may move": (
        project(DJANGO, """
            from django.conf import settings
            urlpatterns = [path("a/", view)]
            if settings.BASE:
                urlpatterns = [path(settings.BASE + "/", include(urlpatterns))]
        """),
        {"a/"},
    ),
    "a router class with its own ending": (
        project(DJANGO + ROUTER, """
            class Lenient(routers.SimpleRouter):
                def __init__(self):
                    super().__init__()
                    self.trailing_slash = "/?"
            router = Lenient()
            router.register("items", Items)
            urlpatterns = router.get_urls()
        """),
        {"^items/?$"},
    ),
    "a router that takes in another": (
        project(DJANGO + ROUTER, """
            part = routers.SimpleRouter()
            part.register("items", Items)
            whole = routers.SimpleRouter(trailing_slash=False)
            whole.registry.extend(part.registry)
            urlpatterns = [path("v1/", include(whole.urls))]
        """),
        {"v1/items$"},
    ),
    "rows of a table": (
        project(FLASK, """
            for row in [("/a", "a"), ("/b", "b")]:
                app.add_url_rule(row[0], row[1], view)
            for entry in [{"path": "/c"}]:
                app.add_url_rule(entry["path"], "c", view)
        """),
        {"/a", "/b", "/c"},
    ),
    "format strings": (
        project(FASTAPI, """
            app.get("/%(name)s" % {"name": "a"})(view)
            app.get("/{0}/{{id}}".format("b"))(view)
            app.get("/{name:s}".format({"name": "no"}, name="c"))(view)
        """),
        {"/a", "/b/{id}", "/c"},
    ),
    "a default that is no setting's": (project(FASTAPI, "app.get(max(['/a'], default='/b'))(view)"), {"{?}"}),
    "a blueprint class with a prefix": (
        project(FLASK, """
            class Section(Blueprint):
                def __init__(self, name):
                    super().__init__(name, __name__, url_prefix=f"/{name}")
            cart = Section("cart")
            cart.add_url_rule("/a", view_func=view)
            app.register_blueprint(cart)
        """),
        {"/cart/a"},
    ),
    "a prefix with a default in the config": (
        project(FLASK, """
            cart = Blueprint("cart", __name__)
            cart.add_url_rule("/a", view_func=view)
            app.register_blueprint(cart, url_prefix=app.config.get("ROOT", "/shop"))
        """),
        {"/shop/a"},
    ),
    "options in a dictionary": (
        project(FASTAPI, """
            OPTIONS = {"prefix": "/v1"}
            router = APIRouter(**OPTIONS)
            router.get("/a")(view)
            app.include_router(router)
        """),
        {"/v1/a"},
    ),
    "a comprehension that registers": (
        project(FLASK, "[app.add_url_rule(f'/{name}', name, view) for name in ('a', 'b')]"),
        {"/a", "/b"},
    ),
    "a variable that each turn of a loop sets": (
        project(FLASK, """
            for name in ("a", "b"):
                rule = f"/{name}/all"
                app.add_url_rule(rule, name, view)
        """),
        {"/a/all", "/b/all"},
    ),
    "routes given to the application in a factory": (
        project("from fastapi import FastAPI\nfrom fastapi.routing import APIRoute\ndef view(): ...\n", """
            def create():
                routes = [APIRoute("/a", view)]
                app = FastAPI(routes=routes)
                return app
        """),
        {"/a"},
    ),
    "routers that a function returns": (
        project(FASTAPI, """
            def section(name):
                return APIRouter(prefix=f"/{name}")
            a, b = section("a"), section("b")
            a.get("/one")(view)
            b.get("/two")(view)
            app.include_router(a)
            app.include_router(b)
        """),
        {"/a/one", "/b/two"},
    ),
    "blueprints that a function starts": (
        project(FLASK, """
            def section(name):
                made = Blueprint(name, __name__, url_prefix=f"/{name}")
                made.add_url_rule("/all", view_func=view)
                return made
            a = section("a")
            b = section("b")
            a.add_url_rule("/one", view_func=view)
            app.register_blueprint(a)
            app.register_blueprint(b)
        """),
        {"/a/all", "/b/all", "/a/one"},
    ),
    "joined paths and split names": (
        project(FLASK, """
            import os
            for name in "a b".split():
                app.add_url_rule(os.path.join("/v1", name), name, view)
        """),
        {"/v1/a", "/v1/b"},
    ),
    "the application's own router": (project(FASTAPI, "app.router.add_api_route('/a', view)"), {"/a"}),
    "one name for two imported routers": (
        project(
            FASTAPI,
            """
            from .a import router
            app.include_router(router, prefix="/a")
            from .b import router
            app.include_router(router, prefix="/b")
            """,
            a=FASTAPI + "router = APIRouter()\nrouter.get('/one')(view)",
            b=FASTAPI + "router = APIRouter()\nrouter.get('/two')(view)",
        ),
        {"/a/one", "/b/two"},
    ),
}  # fmt: skip

ALCHEMY = (
    "from sqlalchemy import Column, Integer\nfrom sqlalchemy.orm import column_property, declarative_base\n"
)
MODELS = {
    "a wrapped Django field": (
        project("from django.db import models\nfrom crypto import encrypt\n", """
            class Card(models.Model):
                number = encrypt(models.CharField())
        """),
        {"id", "number"},
    ),
    "calls that take a Django field and give none": (
        project("from functools import partial\nfrom django.db import models\n", """
            def describe(field): ...
            again = models.CharField
            again = partial(describe, again())
            class Card(models.Model):
                label = describe(models.CharField())
                text = str(models.CharField())
                other = again()
        """),
        {"id"},
    ),
    "two Django fields on one line": (
        project("from django.db import models\n", """
            class Point(models.Model):
                x, y = models.IntegerField(), models.IntegerField()
        """),
        {"id", "x", "y"},
    ),
    "a partial Django field": (
        project("from functools import partial\nfrom django.db import models\n", """
            Money = partial(models.DecimalField, decimal_places=2)
            class Card(models.Model):
                limit = Money()
        """),
        {"id", "limit"},
    ),
    "columns of the base's own class": (
        project(ALCHEMY, """
            class Keyed:
                id = Column(Integer, primary_key=True)
            Base = declarative_base(cls=Keyed)
            class Card(Base):
                __tablename__ = "card"
        """),
        {"id"},
    ),
    "columns from a function and in a property": (
        project(ALCHEMY, """
            def key():
                return Column(Integer, primary_key=True)
            Base = declarative_base()
            class Card(Base):
                __tablename__ = "card"
                id = key()
                limit = column_property(Column(Integer))
        """),
        {"id", "limit"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", ROUTES)
def test_paths(index, name):
    files, paths = ROUTES[name]
    assert {path for (path,) in index(files).rows("path", "routes")} == paths


@pytest.mark.parametrize("name", MODELS)
def test_fields(index, name):
    files, fields = MODELS[name]
    assert {field for (field,) in index(files).rows("name", "model_fields")} == fields


def test_a_decorator_routes_what_it_decorates_or_a_function_of_its_own(index):
    source = """
        def page(name):
            @app.get(f"/docs/{name}")
            def docs(): ...
            def decorate(function):
                return app.get(f"/{name}")(function)
            return decorate
        @page("a")
        def a(): ...
    """
    assert index(project(FASTAPI, source)).rows("path, handler", "routes") == {
        ("/docs/a", "shop.main.page.docs"),
        ("/a", "shop.main.a"),
    }


def test_a_chain_of_formats_that_repeat_their_argument_ends(index):
    chain = "".join(f"a{n + 1} = {'{0}' * 60!r}.format(a{n})\n" for n in range(6))
    assert len(index(project(FASTAPI, f"a0 = '/x'\n{chain}app.get(a6)(view)")).rows("path", "routes")) == 1


def test_methods_may_be_members_of_an_enum(index):
    source = "from http import HTTPMethod\napp.add_api_route('/a', view, methods=[HTTPMethod.PUT])"
    assert index(project(FASTAPI, source)).rows("methods", "routes") == {('["PUT"]',)}
