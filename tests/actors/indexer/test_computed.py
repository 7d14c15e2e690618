"""Routes, models and tests whose names or presence depend on values that the source spells out."""

import subprocess
import sys

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.actors.indexer.conftest import Index


def paths(index):
    assert not index.outcome.skipped
    return sorted(path for path, _ in index.rows("path, rowid", "routes"))


def prefix_of(index, expression, before=""):
    source = f"""
import os
from fastapi import APIRouter
{before}
router = APIRouter(prefix={expression})
@router.get("/x")
def x(): ...
"""
    (path,) = paths(index({"api.py": source}))
    return path.removesuffix("/x")


@pytest.mark.parametrize(
    ("before", "expression", "prefix"),
    [
        ("V = '1.2.0-rc'", "'/v' + '.'.join(V.split('-')[0].split('.')[:2])", "/v1.2"),
        ("P = {'a': '/a', 'b': '/b'}", "P['b']", "/b"),
        ("P = {'a': '/a'}", "P['b']", "{?}"),
        ("", "'/API/'.rstrip('/').lower()", "/api"),
        ("", "input().rstrip('/')", "{?}"),
        ("", "os.environ.get('PREFIX', '/api')", "/api"),
        ("", "os.getenv('PREFIX')", "{?}"),
        ("P = None", "P or '/api'", "/api"),
        ("A = '/a'; B = '/b'", "A if input() else B", "{?}"),
        (
            "class C:\n def __init__(self): self.at = '/c'\n def read(self): self.at = input()\nc = C()",
            "c.at",
            "/c",
        ),
    ],
)
def test_a_prefix_is_worked_out_or_marked_unknown(index, before, expression, prefix):
    assert prefix_of(index, expression, before) == prefix


STEPS = (
    ".strip('/')",
    ".lower()",
    ".replace('a', 'bb')",
    ".split('/')[0]",
    ".removeprefix('/')",
    ".strip()[1:]",
)


@seed(0)
@settings(max_examples=25, deadline=None)
@given(st.text("/aB-", max_size=6), st.lists(st.sampled_from(STEPS), max_size=3))
def test_string_methods_give_what_python_gives(tmp_path_factory, text, steps):
    expression = repr(text) + "".join(steps)
    assert prefix_of(Index(tmp_path_factory.mktemp("text")), expression) == eval(expression)


def test_every_branch_of_conditional_urlpatterns_counts_once(index):
    urls = """
        from django.conf import settings
        from django.urls import path
        if settings.SHOP:
            urlpatterns = [path("shop/", view)]
        else:
            urlpatterns = [path("closed/", view)]
        if settings.DEBUG:
            urlpatterns = [path("debug/", view)] + urlpatterns
        urlpatterns += [path("a/", view)] if settings.A else [path("b/", view)]
    """
    index({"urls.py": urls, "settings.py": "DEBUG = False"})
    assert paths(index) == ["a/", "b/", "closed/", "debug/", "shop/"]


def test_a_class_makes_patterns_from_its_arguments_and_its_subclass(index):
    generic = """
        from django.urls import path
        ACTIONS = {"list": 1, "detail": 2, "delete": 3}
        class Crud:
            key = "pk"
            has_detail = True
            @classmethod
            def pattern(cls, base, action):
                if action == "list":
                    return f"{base}/"
                base = f"{base}/<{cls.key}>"
                if action == "detail":
                    return f"{base}/"
                return f"{base}/{action}/"
            @classmethod
            def get_urls(cls, base, actions=None):
                actions = actions or ACTIONS.keys()
                if not cls.has_detail:
                    actions = [each for each in actions if each != "detail"]
                return [path(cls.pattern(base, action), cls.as_view()) for action in actions]
    """
    urls = """
        from generic import Crud
        class Tags(Crud):
            key = "slug"
            has_detail = False
        urlpatterns = [*Tags.get_urls("tags"), *Crud.get_urls("users", actions=("detail",))]
    """
    index({"generic.py": generic, "urls.py": urls})
    assert index.rows("path, handler", "routes") == {
        ("tags/", "urls.Tags"),
        ("tags/<slug>/delete/", "urls.Tags"),
        ("users/<pk>/", "generic.Crud"),
    }


def test_applications_that_include_each_other_through_their_configs(index):
    base = """
        from django.apps import AppConfig
        class Base(AppConfig):
            def get_urls(self):
                return []
            def checked_urls(self, patterns):
                return patterns
            @property
            def urls(self):
                return self.get_urls(), self.label, None
    """
    apps = """
        from django.apps import apps
        from django.urls import include, path
        from base import Base
        class Shop(Base):
            name = "shop"
            def ready(self):
                self.cart = apps.get_app_config("cart")
            def get_urls(self):
                return self.checked_urls([path("cart/", include(self.cart.urls[0]))])
        class Items(Base):
            def get_urls(self):
                return super().get_urls() + [path("items/", view)]
        class Pay(Base):
            def get_urls(self):
                urls = super().get_urls()
                urls.append(path("pay/", view))
                return urls
        class Cart(Items, Pay):
            name = "shop.cart"
    """
    index({"base.py": base, "apps.py": apps})
    assert index.rows("path, file", "routes") == {("cart/items/", "apps.py"), ("cart/pay/", "apps.py")}


def test_a_lazy_site_has_the_routes_of_the_class_beside_it(index):
    sites = """
        from django.urls import path
        from django.utils.functional import LazyObject
        class Site:
            @property
            def urls(self):
                return [path("page/", self.page)], "site", "site"
        class Default(LazyObject): ...
        site = Default()
    """
    urls = "from django.urls import path\nfrom sites import site\nurlpatterns = [path('w/', site.urls)]"
    assert paths(index({"sites.py": sites, "urls.py": urls})) == ["w/page/"]


@pytest.mark.parametrize(
    ("imports", "router", "mount"),
    [
        ("fastapi import FastAPI as App, APIRouter", "APIRouter(prefix=at)", "include_router"),
        ("flask import Flask as App, Blueprint", "Blueprint(at, 'x', url_prefix=at)", "register_blueprint"),
    ],
)
def test_a_factory_makes_a_router_for_each_call(index, imports, router, mount):
    source = f"""
        from {imports}
        def crud(at, key="id"):
            router = {router}
            @router.get(f"/by-{{key}}")
            def one(): ...
            return router
        app = App()
        tags = crud("/tags", key="slug")
        app.{mount}(tags)
        app.{mount}(crud("/users"))
    """
    assert paths(index({"app.py": source})) == ["/tags/by-slug", "/users/by-id"]


def test_a_loop_over_one_of_two_lists_mounts_both(index):
    router = "from fastapi import APIRouter\nrouter = APIRouter()\n@router.get('/{}')\ndef view(): ..."
    app = """
        import a, b
        from fastapi import FastAPI
        FULL = [a]
        SMALL = [b]
        def create(small):
            app = FastAPI()
            modules = SMALL if small else FULL
            for module in modules:
                app.include_router(module.router, prefix="/v1")
    """
    index({"a.py": router.format("a"), "b.py": router.format("b"), "app.py": app})
    assert paths(index) == ["/v1/a", "/v1/b"]


def test_a_model_may_have_its_base_from_the_registry(index):
    models = "from django.db import models\nclass Offer(models.Model):\n    value = models.IntegerField()"
    proxies = """
        from django.apps import apps
        Offer = apps.get_model("shop", "Offer")
        class Sale(Offer):
            class Meta:
                proxy = True
    """
    index({"shop/__init__.py": "", "shop/models.py": models, "shop/proxies.py": proxies})
    assert ("shop.proxies.Sale", "shop_offer") in index.rows("name, table_name", "models")
    assert ("shop.proxies.Sale", "value") in index.rows("model, name", "model_fields")


def test_columns_that_a_factory_adds_on_a_condition_are_left_out(index):
    source = """
        import sqlalchemy as sa
        def make(base, audited):
            class Log(base):
                __tablename__ = "log"
                id = sa.Column(sa.Integer)
                if audited:
                    user = sa.Column(sa.Integer)
            return Log
    """
    assert index({"log.py": source}).rows("name", "model_fields") == {("id",)}


def test_marked_and_made_tests_are_those_that_pytest_collects(index):
    source = """
        import functools, unittest, pytest
        def test_helper(): ...
        test_helper.__test__ = False
        def check(number=0): ...
        def probe(): ...
        probe.__test__ = True
        class TestHidden:
            def test_a(self): ...
        TestHidden.__test__ = False
        def make(number):
            def test(self=None): ...
            return test
        def make_class():
            class Made:
                def test_b(self): ...
            return Made
        test_made = make(1)
        test_partial = functools.partial(check, 1)
        test_marked = pytest.mark.skipif(False, reason="")(check)
        test_data = dict(a=1)
        TestMade = make_class()
        class Case(unittest.TestCase):
            test_made = make(2)
        class Old(unittest.TestCase):
            def runTest(self): ...
    """
    index({"test_all.py": source})
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "--disable-plugin-autoload"]
    listed = subprocess.run(command, cwd=index.folder, capture_output=True, text=True, check=True).stdout
    collected = {(line,) for line in listed.splitlines() if line.startswith("test_all.py::")}
    assert len(collected) == 7
    assert index.rows("node_id", "tests") == collected


def test_a_loop_over_registered_plugins_takes_the_classes_with_patterns(index):
    urls = """
        from django.urls import include, path
        def plugin_urls():
            found = []
            for plugin in registry.get_plugins():
                slug = getattr(plugin, "slug", None)
                found += [path(f"{slug}/", include(plugin.urlpatterns.get("root", [])))]
            return found
        urlpatterns = plugin_urls()
    """
    plugins = """
        from django.urls import path
        class Links:
            slug = "links"
            urlpatterns = {"root": [path("json/", view)], "other": [path("no/", view)]}
    """
    index({"urls.py": urls, "plugins.py": plugins})
    assert index.rows("path, file", "routes") == {("links/json/", "plugins.py")}


def test_an_imported_factory_may_give_its_name_to_its_router(index):
    factory = """
        from fastapi import APIRouter
        def auth():
            router = APIRouter()
            @router.get("/me")
            def me(): ...
            return router
    """
    app = """
        from fastapi import FastAPI
        def create():
            from factory import auth
            app = FastAPI()
            auth = auth()
            app.include_router(auth, prefix="/auth")
    """
    assert paths(index({"factory.py": factory, "app.py": app})) == ["/auth/me"]


def test_models_on_the_db_of_another_package(index):
    source = """
        import flask, tables
        from invenio_db import db
        class Role(db.Model):
            __tablename__ = "role"
            id = db.Column(db.Integer)
            shown = tables.Column()
        class Report(tables.Table):
            __tablename__ = "report"
            id = tables.Column()
    """
    index({"m.py": source})
    assert index.rows("name, table_name", "models") == {("m.Role", "role")}
    assert index.rows("name, type", "model_fields") == {("id", "Integer")}


def test_a_table_is_named_by_a_method_of_the_base(index):
    source = """
        from sqlalchemy.orm import DeclarativeBase, declared_attr
        class Base(DeclarativeBase):
            @declared_attr.directive
            def __tablename__(cls):
                name = cls.__name__.lower()
                return f"app_{name}s"
        class User(Base): ...
    """
    assert index({"m.py": source}).rows("table_name", "models") == {("app_users",)}


def test_a_model_on_a_base_of_taggit(index):
    source = "import django\nfrom taggit.models import TagBase\nclass Topic(TagBase): ..."
    assert index({"blog/models.py": source}).rows("name", "model_fields") == {("id",), ("name",), ("slug",)}
