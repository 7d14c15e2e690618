"""For each extractor, a small project and the rows that it must give."""

import ast
import random
from textwrap import dedent

import pytest

ROUTES = """
    import fastapi, flask, flask_restx
    from django.urls import include, path
    from rest_framework import routers, viewsets, decorators
    class V(viewsets.ModelViewSet):
        http_method_names = ["get"]
        @decorators.action(["get"], True)
        def a(self): ...
    r = routers.DefaultRouter()
    r.register("v", V, "v")
    urlpatterns = [path("a/", include(r.urls)), path("b/", V.as_view({"get": "a"}), name="b")]
    app = flask.Flask("a")
    bp = flask.Blueprint("b", "b", url_prefix="/b")
    app.register_blueprint(bp, url_prefix="/c")
    bp.add_url_rule("/", "e", V.as_view("v"), methods=["GET"])
    api = flask_restx.Api(bp)
    ns = api.namespace("n")
    ns.add_resource(V, "/v")
    fast = fastapi.FastAPI(dependencies=[fastapi.Depends(V)])
    fast.include_router(fast, prefix="/p")
    @fast.get("/", dependencies=[fastapi.Depends()])
    @bp.route("/", methods=["GET"])
    def f(a=fastapi.Depends(V)): ...
"""
CORE = """
    import os.path as p
    __all__ = ["f"]
    @p.deco
    async def f(a, /, b: int = 2, *c, d) -> str:
        x: dict = {"k": a, **b}
        async with p.lock() as held:
            yield await g(x, key=f"{a}")
    class C(dict): ...
"""
FLASK = """
    from flask import Flask, Blueprint
    from flask_caching import Cache
    from flask_cors import CORS
    from flask_limiter import Limiter
    from flask_socketio import SocketIO
    from django.core.cache import cache as other
    cache = Cache()
    limiter = Limiter()
    io = SocketIO()
    bp = Blueprint("b", __name__)
    def make():
        app = Flask("a")
        CORS(app)
        @app.cli.command()
        def load_all(): ...
        return app
    @bp.before_request
    @bp.errorhandler(404)
    @io.on("ping")
    @limiter.limit("1/day")
    @cache.cached(timeout=5)
    @other.cached()
    def f(): ...
"""
SECURITY = """
    import hashlib, jwt, subprocess as sp, bcrypt
    from os import system
    from flask_login import login_required
    @login_required
    def f(cursor, x):
        query = "select %s" % x
        cursor.execute(query); cursor.execute("select 1")
        sp.run(x, shell=True); sp.run(x); system(x); eval(x); open(x)
        hashlib.md5(x); hashlib.sha1(x, usedforsecurity=False); jwt.decode(x); bcrypt.hashpw(x)
    def g(eval): eval(1)
"""
TESTING = """
    import pytest, unittest
    from unittest import mock
    from hypothesis import given, strategies as st
    @pytest.fixture(scope="module")
    def test_data(): ...
    @pytest.mark.parametrize("a, b", [(1, 2), (3, 4)])
    @given(n=st.integers())
    def test_one(a, b, n):
        with mock.patch("os.getcwd"), pytest.raises(KeyError): assert a
    class Mixin:
        def test_shared(self): ...
    class TestPlain(Mixin): ...
    class Case(Mixin, unittest.TestCase): ...
    def pytest_configure(): ...
"""
TYPES = """
    import typing as t
    T = t.TypeVar("T")
    Mode = t.Literal["r"]
    Names = list[str]
    class P(t.Protocol[T]):
        def run(self): ...
    class D(t.TypedDict):
        a: int
    @t.overload
    def f(): ...
    def f(): ...
"""
DJANGO = """
    from django import forms
    from django.contrib import admin
    from django.db import models
    from django.db.models.signals import post_save
    from django.dispatch import Signal, receiver
    from django.views.generic import ListView
    class Live(models.QuerySet):
        def recent(self): ...
    class Stamped(models.Model):
        at = models.DateField()
        class Meta: abstract = True
    class Place(Stamped):
        near = models.ForeignKey("self")
        objects = Live.as_manager()
    class Shop(Place):
        class Meta: db_table = "shops"
    class Form(forms.ModelForm):
        note = forms.CharField()
        class Meta: model = Shop
    class Shops(ListView): model = Shop
    @admin.register(Shop)
    class ShopAdmin(admin.ModelAdmin): ...
    sold = Signal()
    @receiver(post_save, sender=Shop)
    def saved(): ...
    sold.connect(saved)
    class Timer:
        def __call__(self): ...
    MIDDLEWARE = ["m.Timer"]
"""
ALCHEMY = """
    from sqlalchemy import Column, ForeignKey, orm, Text
    from sqlmodel import SQLModel, Field
    from flask_sqlalchemy import SQLAlchemy
    db = SQLAlchemy()
    class Base(orm.DeclarativeBase): ...
    class Keyed:
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    class User(Keyed, Base):
        __tablename__ = "users"
        posts: orm.Mapped[list["BlogPost"]] = orm.relationship()
    class BlogPost(db.Model):
        user = db.Column(db.Integer, db.ForeignKey("users.id"))
    class HeroBase(SQLModel):
        name: str
    class Hero(HeroBase, table=True): ...
"""
VALIDATION = """
    import pydantic, marshmallow as ma, wtforms
    from rest_framework import serializers as s
    class A(pydantic.BaseModel):
        n: int
        @pydantic.field_validator("n")
        def check(cls): ...
    class B(ma.Schema):
        n = ma.fields.Int()
    class C(s.Serializer):
        n = s.CharField()
        def validate_n(self): ...
    class D(wtforms.Form):
        n = wtforms.StringField(validators=[wtforms.validators.Email()])
"""
TASKS = """
    import ariadne, celery, graphene, strawberry
    from aws_cdk import aws_s3 as s3, Duration
    app = celery.Celery()
    @app.task(name="mail.send")
    def send(): ...
    @celery.shared_task
    def clean(): send.delay()
    app.conf.beat_schedule = {"nightly": {"task": "m.clean", "schedule": 60}}
    class Q(graphene.ObjectType):
        def resolve_a(self): ...
    query = ariadne.QueryType()
    @query.field("b")
    def b(): ...
    class S:
        @strawberry.field
        def c(self): s3.Bucket(self, "Logs", versioned=True, expiry=Duration.days(1))
"""
FLOW = """
    def f(a):
        while a and a.b:
            try:
                if a: return 1
            finally:
                a.close()
"""
CASES = [
    (
        CORE,
        "name, kind, line",
        "symbols",
        {("m", "module", 1), ("m.__all__", "variable", 3), ("m.f", "function", 5), ("m.C", "class", 9)},
    ),
    (
        CORE,
        "name, kind, default_value",
        "parameters",
        {("a", "positional", None), ("b", "either", "2"), ("c", "*", None), ("d", "keyword", None)},
    ),
    (CORE, "module, alias", "imports", {("os.path", "p")}),
    (CORE, "name, target", "exports", {("f", "m.f")}),
    (CORE, "name, base", "bases", {("m.C", "builtins.dict")}),
    (CORE, "scope, target", "decorators", {("m.f", "os.path.deco")}),
    (CORE, "name, annotation", "annotations", {("return", "str"), ("x", "dict")}),
    (CORE, "name, kind", "assignments", {("__all__", "plain"), ("x", "annotated")}),
    (CORE, "access, line", "uses WHERE name = 'x'", {("write", 6), ("read", 8)}),
    (CORE, "keyword, kind, value", "arguments", {(None, "name", "x"), ("key", "interpolated", 'f"{a}"')}),
    (CORE, "keys", "dict_literals", {('["\\"k\\"","**"]',)}),
    (CORE, "alias, is_async, target", "context_managers", {("held", 1, "os.path.lock")}),
    (CORE, "scope, delegates", "yields", {("m.f", 0)}),
    (CORE, "name, is_generator, awaits", "async_functions", {("m.f", 1, 1)}),
    (CORE, "kind, line", "suspensions", {("await", 8), ("async with", 7)}),
    (FLASK, "factory", "flask_apps", {("m.make",)}),
    (FLASK, "name", "flask_blueprints", {('"b"',)}),
    (FLASK, "name", "flask_extensions", {("m.cache",), ("m.limiter",), ("m.io",), ("m.make",)}),
    (
        FLASK,
        "kind, detail",
        "flask_handlers",
        {("before_request", None), ("error", "404"), ("socket", "ping"), ("command", "load-all")},
    ),
    (
        FLASK,
        "kind, settings",
        "flask_policies",
        {("cors", "CORS(app)"), ("rate_limit", "limit('1/day')"), ("cache", "cached(timeout=5)")},
    ),
    (
        SECURITY,
        "kind, count(*)",
        "security GROUP BY 1",
        {
            ("auth", 1),
            ("sql", 1),
            ("shell", 2),
            ("process", 1),
            ("eval", 1),
            ("path", 1),
            ("weak_crypto", 1),
            ("jwt", 1),
            ("password_hash", 1),
        },
    ),
    (
        TESTING,
        "node_id",
        "tests",
        {("test_m.py::test_one",), ("test_m.py::TestPlain::test_shared",), ("test_m.py::Case::test_shared",)},
    ),
    (TESTING, "fixture, scope", "fixtures", {("test_data", "module")}),
    (TESTING, "parameters, cases", "parametrizations", {('["a","b"]', 2)}),
    (TESTING, "marker", "markers", {("parametrize",)}),
    (TESTING, "kind, patched", "mocks", {("patch", '"os.getcwd"')}),
    (TESTING, "name", "test_cases", {("test_m.Case",)}),
    (TESTING, "kind", "assertions", {("assert",), ("raises",)}),
    (TESTING, "hook", "pytest_hooks", {("pytest_configure",)}),
    (TESTING, "parameter, strategy", "hypothesis_strategies", {("n", "integers()")}),
    (
        TYPES,
        "name, kind",
        "types",
        {
            ("m.T", "type_variable"),
            ("m.Mode", "literal"),
            ("m.Names", "alias"),
            ("m.P", "protocol"),
            ("m.P", "generic"),
            ("m.D", "typed_dict"),
            ("m.f", "overload"),
        },
    ),
    (
        DJANGO,
        "name, table_name",
        "models",
        {("m.Stamped", None), ("m.Place", "m_place"), ("m.Shop", "shops")},
    ),
    (DJANGO, "name", "model_fields WHERE model = 'm.Shop'", {("id",), ("at",), ("near",), ("place_ptr",)}),
    (DJANGO, "name, target", "model_relationships WHERE model = 'm.Place'", {("near", "m.Place")}),
    (DJANGO, "name, model, fields", "django_forms", {("m.Form", "m.Shop", '{"note":"CharField"}')}),
    (DJANGO, "name, model", "django_views", {("m.Shops", "m.Shop")}),
    (DJANGO, "name, model", "django_admins", {("m.ShopAdmin", "m.Shop")}),
    (DJANGO, "name, hooks", "django_middleware", {("m.Timer", '["__call__"]')}),
    (DJANGO, "name", "django_signals", {("m.sold",)}),
    (
        DJANGO,
        "signal, sender",
        "django_receivers",
        {("django.db.models.signals.post_save", "m.Shop"), ("m.sold", None)},
    ),
    (DJANGO, "kind, used_as", "django_managers", {("queryset", '["m.Place.objects"]')}),
    (
        ALCHEMY,
        "name, table_name",
        "models",
        {("m.User", "users"), ("m.BlogPost", "blog_post"), ("m.Hero", "hero")},
    ),
    (
        ALCHEMY,
        "name, type, inherited",
        "model_fields",
        {("id", "Integer", 1), ("user", "Integer", 0), ("name", "str", 1)},
    ),
    (ALCHEMY, "name, target", "model_relationships", {("posts", "BlogPost"), ("user", "users.id")}),
    (
        VALIDATION,
        "schema, type",
        "schema_fields",
        {("m.A", "int"), ("m.B", "Int"), ("m.C", "CharField"), ("m.D", "StringField")},
    ),
    (
        VALIDATION,
        "validator",
        "schema_validators",
        {("m.A.check",), ("m.C.validate_n",), ("wtforms.validators.Email",)},
    ),
    (TASKS, "name, task", "tasks", {("m.send", "mail.send"), ("m.clean", "m.clean")}),
    (TASKS, "scope, target", "task_calls", {("m.clean", "m.send")}),
    (TASKS, "name, task, schedule", "task_schedules", {("nightly", "m.clean", "60")}),
    (
        TASKS,
        "type, field, framework",
        "graphql_resolvers",
        {("Q", "a", "graphene"), ("Query", "b", "ariadne"), ("S", "c", "strawberry")},
    ),
    (TASKS, "class, id", "cdk_constructs", {("aws_cdk.aws_s3.Bucket", "Logs")}),
    (TASKS, "name, value", "cdk_properties", {("versioned", "True"), ("expiry", "Duration.days(1)")}),
    (FLOW, "complexity", "functions", {(4,)}),
    (FLOW, "value", "returns", {("1",)}),
    (
        FLOW,
        "block, kind",
        "cfg_blocks",
        {*enumerate(["entry", "exit", "loop", "try", "if", "basic", "finally", "basic"])},
    ),
    (
        FLOW,
        "source, target, kind",
        "cfg_edges WHERE kind <> 'next'",
        {
            (2, 3, "true"),
            (2, 1, "false"),
            (4, 5, "true"),
            (4, 6, "false"),
            (5, 6, "return"),
            (3, 6, "exception"),
            (7, 2, "back"),
            (7, 1, "return"),
            (7, 1, "raise"),
        },
    ),
]


@pytest.mark.parametrize(
    ("source", "columns", "table", "rows"), CASES, ids=[case[2].split()[0] for case in CASES]
)
def test_rows(index, source, columns, table, rows):
    assert index({"test_m.py" if source is TESTING else "m.py": source}).rows(columns, table) == rows


@pytest.mark.parametrize("seed", range(3))
def test_a_framework_used_with_senseless_arguments_breaks_no_extractor(index, seed):
    chance = random.Random(seed)
    odd = [
        "1",
        "None",
        "'s'",
        "[]",
        "[[1], 'a']",
        "{}",
        "{1: 2}",
        "x",
        "x()",
        "x[0]",
        "x + 1",
        "(lambda: 0)",
        "f'{x}'",
    ]
    files = {}
    for number in range(150):
        tree = ast.parse(dedent(chance.choice([*dict.fromkeys(case[0] for case in CASES), ROUTES, ROUTES])))
        for node in ast.walk(tree):
            senseless = ast.parse(chance.choice(odd), mode="eval").body
            if isinstance(node, ast.keyword | ast.Assign) and chance.random() < 0.2:
                node.value = senseless
            elif isinstance(node, ast.Call) and chance.random() < 0.4:
                node.args[chance.randrange(3) :] = [senseless][: chance.randrange(2)]
        files[f"test_{number}.py"] = ast.unparse(tree)
    assert index(files).outcome.skipped == []


def test_extensions_in_factories_mockers_and_literal_parameters(index):
    index({"m.py": """
        import flask, flask_caching, flask_wtf, typing
        class Login(flask_wtf.FlaskForm): pass
        def make(mode: typing.Literal["a", "b"]):
            return flask_caching.Cache(flask.Flask("m")), Login()
        def test_it(mocker, client):
            mocker.patch("os.getcwd"), mocker.patch.object(flask, "g"), client.patch("/")
    """})  # fmt: skip
    assert index.rows("name, extension", "flask_extensions") == {("m.make", "flask_caching.Cache")}
    assert index.rows("kind, patched", "mocks") == {("patch", '"os.getcwd"'), ("patch.object", "flask")}
    assert index.rows("name, kind", "types") == {("m.make.mode", "literal")}
