"""What is declared through helpers, loops, wrappers and library bases."""


def test_flask_routes_from_helpers_and_loops(index):
    index({
        "fl/__init__.py": """
            from flask import Flask, Blueprint
            from flask.views import MethodView
            from flask_restful import Api, Resource
            from importlib import import_module
            def register_view(bp, routes, view_func, *args, **kwargs):
                for route in routes:
                    bp.add_url_rule(route, view_func=view_func, *args, **kwargs)
            def register_api(app, view, name, pk="id"):
                v = view.as_view(name)
                app.add_url_rule(f"/{name}/", view_func=v, methods=["GET"])
                app.add_url_rule(f"/{name}/<int:{pk}>", view_func=v, methods=["PUT"])
            class Login(MethodView):
                def get(self): ...
                def post(self): ...
            def load(app):
                auth = Blueprint("auth", __name__)
                register_view(auth, routes=["/login", "/in"], view_func=Login.as_view("login"))
                app.register_blueprint(auth, url_prefix="/auth")
            a = Blueprint("a", __name__); b = Blueprint("b", __name__, url_prefix="/bb")
            @a.get("/x")
            def ax(): ...
            @b.get("/x")
            def bx(): ...
            class R1(Resource):
                def get(self): ...
            def create_app():
                app = Flask(__name__)
                for bp, prefix in [(a, "/aa"), (b, None)]:
                    app.register_blueprint(bp, url_prefix=prefix)
                register_api(app, Login, "users"); register_api(app, Login, "groups", pk="gid")
                api = Api(app)
                for res, url in ((R1, "/r1"), (R1, "/r2")):
                    api.add_resource(res, url)
                app.route("/direct", methods=["POST"])(ax)
                for p, h in {"/d1": ax, "/d2": bx}.items():
                    app.add_url_rule(p, view_func=h)
                return app
            class Server:
                def __init__(self):
                    self.app = Flask(__name__)
                    self.app.add_url_rule("/self", "s", self.h)
                    @self.app.route("/self2")
                    def two(): ...
                def h(self): ...
        """,
    })  # fmt: skip
    assert index.rows("path, handler", "routes") == {
        ("/self2", "fl.Server.__init__.two"),
        ("/direct", "fl.ax"),
        ("/aa/x", "fl.ax"),
        ("/bb/x", "fl.bx"),
        ("/auth/login", "fl.Login"),
        ("/auth/in", "fl.Login"),
        ("/users/", "fl.Login"),
        ("/groups/", "fl.Login"),
        ("/users/<int:id>", "fl.Login"),
        ("/groups/<int:gid>", "fl.Login"),
        ("/d1", "fl.ax"),
        ("/d2", "fl.bx"),
        ("/self", "fl.Server.h"),
        ("/r1", "fl.R1"),
        ("/r2", "fl.R1"),
    }


def test_fastapi_routes_from_subclasses_enums_and_lists(index):
    index({
        "fa/__init__.py": """
            from fastapi import FastAPI, APIRouter
            from starlette.applications import Starlette
            from starlette.routing import Route, Mount
            from pydantic_settings import BaseSettings
            from functools import lru_cache
            from enum import Enum
            class Settings(BaseSettings):
                API: str = "/api/v1"
            @lru_cache
            def get_settings(): return Settings()
            settings = get_settings()
            class P(str, Enum):
                users = "/users"
            class UserRouter(APIRouter):
                def __init__(self, tags=None, prefix="", **kw):
                    super().__init__(tags=tags, prefix=prefix, **kw)
            class Fixed(APIRouter):
                def __init__(self):
                    super().__init__(prefix="/fixed")
                    self.add_api_route("/own", self.own, methods=["POST"])
                def own(self): ...
            r = UserRouter(prefix=P.users.value)
            @r.get("/me")
            def me(): ...
            def make_router() -> APIRouter:
                router = APIRouter(prefix="/made")
                @router.get("/a")
                def a(): ...
                return router
            class Ctl:
                def __init__(self):
                    self.router = APIRouter(prefix="/ctl")
                    self.router.add_api_route("/h", self.h, methods=["PUT"])
                    self.router.get("/curried")(self.h)
                def h(self): ...
            def create() -> FastAPI:
                app = FastAPI()
                app.include_router(r, prefix=settings.API)
                app.include_router(make_router(), prefix="/m")
                app.include_router(Ctl().router, prefix="/c")
                app.include_router(Fixed(), prefix="/f")
                return app
            app = create()
            @app.get("/top")
            def top(): ...
            st = Starlette(routes=[Route("/s", top),
              Mount("/m", routes=[Route("/t", top, methods=["POST"])])])
        """,
    })  # fmt: skip
    assert index.rows("path", "routes") == {
        ("/s",),
        ("/m/t",),
        ("/api/v1/users/me",),
        ("/top",),
        ("/m/made/a",),
        ("/c/ctl/curried",),
        ("/f/fixed/own",),
        ("/c/ctl/h",),
    }


def test_django_patterns_from_functions_and_loops(index):
    index({
        "dj/__init__.py": """

        """,
        "dj/urls.py": """
            from django.urls import path, include, re_path
            from django.conf import settings
            from django.contrib import admin
            from . import views
            def crud(name):
                return [path(f"{name}/", views.v), path(f"{name}/new/", views.v)]
            class Site:
                def get_urls(self):
                    urls = [path("one/", views.v)]
                    return urls
                @property
                def urls(self):
                    return self.get_urls(), "site", "site"
            site = Site()
            urlpatterns = [path("admin/", admin.site.urls), path("site/", site.urls),
              *crud("a"), path("b/", include(crud("c"))),
              path("ns/", include(("dj.other", "o"), namespace="o"))]
            urlpatterns += [path(f"{n}.txt", views.v) for n in ("robots", "humans")]
            for n in ["p", "q"]:
                urlpatterns.append(path(n + "/", views.v))
            urlpatterns += [path("dbg/", views.v)] if settings.DEBUG else [path("prod/", views.v)]
            if settings.X:
                urlpatterns = [path("pre/", views.v)] + urlpatterns
        """,
        "dj/views.py": """
            def v(r): ...
        """,
        "dj/other.py": """
            from django.urls import path
            from .views import v
            urlpatterns=(path('o/',v),)
        """,
    })  # fmt: skip
    assert index.rows("path", "routes") == {
        ("pre/",),
        ("prod/",),
        ("site/one/",),
        ("a/",),
        ("a/new/",),
        ("b/c/",),
        ("b/c/new/",),
        ("ns/o/",),
        ("robots.txt",),
        ("humans.txt",),
        ("p/",),
        ("q/",),
        ("dbg/",),
    }


def test_django_fields_from_libraries_and_factories(index):
    index({
        "dj/models.py": """
            from django.db import models
            from django_extensions.db.models import TimeStampedModel
            from mptt.models import MPTTModel, TreeForeignKey
            from taggit.managers import TaggableManager
            from polymorphic.models import PolymorphicModel
            class A(TimeStampedModel):
                n = models.CharField()
                tags = TaggableManager()
            class B(MPTTModel):
                parent = TreeForeignKey("self")
            class C(models.Model):
                a = models.ForeignKey(A)
                class Meta:
                    order_with_respect_to = "a"
            def money(): return models.DecimalField()
            class D(models.Model):
                price = money()
        """,
    })  # fmt: skip
    assert index.rows("model, name", "model_fields") == {
        ("dj.models.A", "id"),
        ("dj.models.A", "created"),
        ("dj.models.A", "modified"),
        ("dj.models.A", "n"),
        ("dj.models.A", "tags"),
        ("dj.models.B", "id"),
        ("dj.models.B", "lft"),
        ("dj.models.B", "rght"),
        ("dj.models.B", "tree_id"),
        ("dj.models.B", "level"),
        ("dj.models.B", "parent"),
        ("dj.models.C", "id"),
        ("dj.models.C", "a"),
        ("dj.models.C", "_order"),
        ("dj.models.D", "id"),
        ("dj.models.D", "price"),
    }


def test_tasks_from_wrapped_decorators(index):
    index({
        "ce/__init__.py": """
            from celery import Celery, Task, shared_task
            from functools import partial
            def make():
                c = Celery("x")
                return c
            app = make()
            task = app.task
            @task
            def a(): ...
            my = partial(shared_task, bind=True)
            @my()
            def b(self): ...
            def retrying(**kw):
                def deco(f):
                    return app.task(bind=True, **kw)(f)
                return deco
            @retrying(name="named")
            def c(): ...
            def simple(**kw):
                return shared_task(acks_late=True, **kw)
            @simple()
            def d(): ...
            def e(): ...
            e_task = app.task(name="ee")(e)
            class K(Task):
                name = "kk"
            app.tasks.register(K())
            class L(Task):
                def run(self): ...
            l = app.register_task(L())
        """,
    })  # fmt: skip
    assert index.rows("task", "tasks") == {
        ("ce.a",),
        ("ee",),
        ("ce.b",),
        ("named",),
        ("ce.d",),
        ("ce.L",),
        ("kk",),
    }


def test_tests_as_pytest_collects_them(index):
    index({
        "t/base.py": """
            def test_shared(): ...
            class TestBase:
              def test_b(self): ...
        """,
        "t/test_x.py": """
            from base import *
            import pytest
            class TestA:
                @property
                def test_prop(self): ...
                @staticmethod
                def test_s(): ...
                test_alias = test_s
            class TestNew:
                def __new__(c): ...
                def test_n(self): ...
        """,
        "t/test_off.py": """
            __test__ = False
            def test_a(): ...
        """,
        "build/test_b.py": """
            def test_b(): ...
        """,
    })  # fmt: skip
    assert index.rows("node_id", "tests") == {
        ("t/test_x.py::TestA::test_alias",),
        ("t/test_x.py::TestA::test_s",),
        ("t/test_x.py::test_shared",),
        ("t/test_x.py::TestBase::test_b",),
    }


def test_testpaths_limit_collection(index):
    test = "def test_it(): ..."
    index({"pytest.ini": "[pytest]\ntestpaths = ./unit", "unit/test_a.py": test, "other/test_b.py": test})
    assert index.rows("node_id", "tests") == {("unit/test_a.py::test_it",)}


def test_an_abstract_test_class_is_collected_only_through_a_complete_subclass(index):
    index({
        "test_x.py": """
            from abc import ABC, abstractmethod
            class TestBase(ABC):
                @abstractmethod
                def make(self): ...
                def test_it(self): ...
            class TestStillAbstract(TestBase): ...
            class TestComplete(TestBase):
                def make(self): ...
            class TestNotEnforced:
                @abstractmethod
                def make(self): ...
                def test_it(self): ...
        """,
    })  # fmt: skip
    assert index.rows("node_id", "tests") == {
        ("test_x.py::TestComplete::test_it",),
        ("test_x.py::TestNotEnforced::test_it",),
    }


def test_an_application_from_a_caching_factory_is_mounted_at_its_default_prefix(index):
    index({
        "server.py": """
            import os
            from fastapi import FastAPI
            CACHE = {}
            def create_api(key):
                if key in CACHE:
                    return CACHE[key]
                api = FastAPI()
                @api.get("/ping")
                def ping(): ...
                CACHE[key] = api
                return api
            def create_app():
                app = FastAPI()
                api = create_api(1)
                if os.getenv("BASE"):
                    app.mount(os.getenv("BASE"), app=api)
                else:
                    app.mount("/api", app=api)
                return app
        """,
    })  # fmt: skip
    assert index.rows("path", "routes") == {("/api/ping",)}


def test_a_task_in_init_subclass_is_made_for_each_subclass(index):
    index({
        "base.py": """
            from celery import Celery
            app = Celery()
            class View:
                def __init_subclass__(cls):
                    def run(): ...
                    if cls.atomic: run = atomic(run)
                    cls.run = app.task(name=f"{cls.__module__}.{cls.__name__}.run")(run)
        """,
        "views.py": """
            from base import View
            class Export(View): ...
            class Bulk(Export): ...
        """,
    })  # fmt: skip
    assert index.rows("task", "tasks") == {("views.Export.run",), ("views.Bulk.run",)}


def test_a_function_that_returns_itself_or_a_stored_value_has_no_certain_result(index):
    index({
        "m.py": """
            class Lazy:
                def get(self, key):
                    if key is None:
                        return self
                    return self.values[key]
                def close(self): ...
            Lazy().get(1).close()
        """,
    })  # fmt: skip
    assert index.rows("guess", "calls WHERE callee LIKE '%close'") == {(1,)}


def test_a_method_called_on_what_a_library_returns_is_not_unused(index):
    index({"m.py": """
        from contextlib import ExitStack, closing
        class Store:
            def save(self): pass
            def spare(self): pass
        store = ExitStack().enter_context(closing(Store()))
        store.save()
    """})  # fmt: skip
    assert index.rows("name", "unused") == {("m.Store.spare",)}


def test_what_a_config_sets_on_self_is_not_its_label(index):
    index({"shop/__init__.py": "", "shop/models.py": """
        from django.apps import AppConfig
        from django.db.models import Model
        class Base(AppConfig):
            def __init__(self, name): self.label = name
        class Shop(Base): name = "shop"
        class Order(Model): pass
    """})  # fmt: skip
    assert index.rows("table_name", "models") == {("shop_order",)}
