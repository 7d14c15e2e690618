"""The less usual ways to say what the extractors look for."""


def test_nested_routers_of_rest_framework(index):
    source = """
        from django.urls import include, path
        from rest_framework import viewsets
        from rest_framework_nested import routers
        class View(viewsets.ReadOnlyModelViewSet):
            lookup_value_regex = "[0-9]+"
        top = routers.SimpleRouter(trailing_slash=False)
        top.register("shops", View)
        inner = routers.NestedSimpleRouter(top, "shops", lookup="shop")
        inner.register("carts", View)
        innermost = routers.NestedSimpleRouter(inner, "carts")
        innermost.register("items", View)
        urlpatterns = [path("", include(innermost.urls))]
    """
    items = "^shops/(?P<shop_pk>[0-9]+)/carts/(?P<nested_2_pk>[0-9]+)/items"
    assert index({"urls.py": source}).rows("path", "routes") == {
        (f"{items}$",),
        (f"{items}/(?P<pk>[0-9]+)$",),
    }


def test_models_whose_columns_are_in_a_table(index):
    source = """
        import sqlalchemy as sa
        from sqlalchemy.orm import declarative_base, registry
        mappers = registry()
        Base = declarative_base()
        plain = sa.Table("plain", mappers.metadata, sa.Column("id", sa.Integer))
        class Plain: ...
        mappers.map_imperatively(Plain, plain)
        class Hybrid(Base):
            __table__ = sa.Table("hybrid", Base.metadata, sa.Column("title", sa.Text))
    """
    index({"m.py": source})
    assert index.rows("name, table_name", "models") == {("m.Plain", "plain"), ("m.Hybrid", "hybrid")}
    assert index.rows("model, name, type", "model_fields") == {
        ("m.Plain", "id", "Integer"),
        ("m.Hybrid", "title", "Text"),
    }


def test_auth_mixins_and_exec(index):
    source = """
        import os
        from django.contrib.auth.mixins import LoginRequiredMixin
        class Page(LoginRequiredMixin):
            def get(self): os.execv("ls", [])
    """
    assert index({"m.py": source}).rows("kind, name", "security") == {
        ("auth", "m.Page"),
        ("process", "m.Page.get"),
    }


def test_a_joined_path_and_a_query_sets_extra_clause(index):
    source = """
        def read(root, name): return (root / name).read_text()
        def built(rows, name): return rows.extra(where=[f"name = '{name}'"])
        def bound(rows, name): return rows.extra(where=["name = %s"], params=[f"{name}%"])
    """
    assert index({"m.py": source}).rows("kind, name, guess", "security") == {
        ("path", "m.read", 1),
        ("sql", "m.built", 1),
    }


def test_flask_handlers_that_are_added_by_a_call(index):
    source = """
        import click, flask
        @click.command("init-db")
        def init(): ...
        def context(): ...
        app = flask.Flask("m")
        app.cli.add_command(init)
        app.context_processor(context)
    """
    assert index({"m.py": source}).rows("kind, handler, detail", "flask_handlers") == {
        ("command", "m.init", "init-db"),
        ("context_processor", "m.context", None),
    }


def test_a_schedule_under_its_old_name(index):
    source = """
        import celery
        app = celery.Celery()
        app.conf.update(CELERYBEAT_SCHEDULE={"daily": {"task": "m.clean", "schedule": 1}})
    """
    assert index({"m.py": source}).rows("name, task", "task_schedules") == {("daily", "m.clean")}


def test_validators_in_annotations_and_unions_as_aliases(index):
    source = """
        import re, typing, pydantic
        def even(number): ...
        Number = int | float
        FLAGS = re.I | re.M
        class Model(pydantic.BaseModel):
            size: typing.Annotated[int, pydantic.AfterValidator(even)] = 0
    """
    index({"m.py": source})
    assert index.rows("field, validator", "schema_validators") == {("size", "m.even")}
    assert index.rows("name, kind", "types") == {("m.Number", "alias")}


def test_state_machines_and_the_marks_of_a_class(index):
    source = """
        import pytest
        from hypothesis.stateful import RuleBasedStateMachine
        class Machine(RuleBasedStateMachine): ...
        TestMachine = Machine.TestCase
        class TestSlow:
            pytestmark = [pytest.mark.slow]
    """
    index({"test_m.py": source})
    assert index.rows("node_id", "tests") == {("test_m.py::TestMachine::runTest",)}
    assert index.rows("name, marker", "markers") == {("test_m.TestSlow", "slow")}
