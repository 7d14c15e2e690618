import pytest

from actors.indexer.queries import graph, listings
from supervisor.errors import BadInput

BODY = "".join(f"    x{n} = a + {n}\n" for n in range(6))
SHOP = {
    "src/shop/__init__.py": "from .models import *",
    "src/shop/models.py": """
        class Base:
            def __init__(self): ...
            def save(self): self.total()
            def total(self): ...
        class Order(Base):
            def total(self): return super().total()
            def refund(self): ...
            def forgotten(self): ...
        def orphan(): ...
    """,
    "src/shop/api.py": """
        import shop as s
        from fastapi import Depends
        def load():
            order = s.Order()
            order.save()
            return order
        def view(order=Depends(load)): order.refund()
        def shadowed(load): load()
    """,
    "tests/test_api.py": "from shop.api import view, shadowed\ndef test_view(): view()",
}


def names(rows):
    return [(row["name"], row["guess"]) if "guess" in row else row["name"] for row in rows]


@pytest.mark.parametrize(
    ("query", "name", "expected"),
    [
        (graph.callers, "shop.Order", [("shop.api.load", False)]),
        (graph.callers, "Base.__init__", [("shop.api.load", False)]),
        (graph.callers, "shop.models.Base.save", [("shop.api.load", False)]),
        (graph.callers, "load", [("shop.api.view", False)]),
        (graph.callers, "Order.refund", [("shop.api.view", True)]),
        (graph.callers, "Order.total", [("shop.models.Base.save", True), ("shop.models.Order.total", True)]),
        (graph.callees, "load", [("shop.models.Order", False), ("shop.models.Base.save", False)]),
        (graph.references, "view", [("tests.test_api", False), ("tests.test_api.test_view", False)]),
        (graph.imports, "src/shop/api.py", ["shop", "fastapi.Depends"]),
        (graph.importers, "shop.api", ["tests.test_api"] * 2),
        (graph.importers, "fastapi", ["shop.api"]),
        (graph.subclasses, "Base", ["shop.models.Order"]),
        (listings.unused, "", ["shop.models.Order.forgotten", "shop.models.orphan"]),
    ],
)
def test_answers(index, query, name, expected):
    assert names(index(SHOP).ask(query, name)) == expected


def test_impact_reaches_the_tests(index):
    rows = index(SHOP).ask(graph.impact, "Base.save")
    found = {(row["name"], row["depth"], row["role"]) for row in rows}
    assert found >= {
        ("shop.api.load", 1, None),
        ("shop.api.view", 2, None),
        ("tests.test_api.test_view", 3, "test"),
    }


def test_an_unknown_name_gets_a_hint(index):
    with pytest.raises(BadInput, match=r"Did you mean shop\.models\.Order\?"):
        index(SHOP).ask(graph.callers, "shop.ORDER")


def test_duplicates_ignore_comments_and_docstrings(index):
    index({"m.py": f"def f(a):\n{BODY}def g(a):\n    'Doc.'\n    # why\n{BODY}def h(a):\n{BODY}    return\n"})
    assert [names(group) for group in index.ask(listings.duplicate_groups, 6)] == [["m.f", "m.g"]]


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM symbols", "ATTACH 'x.db' AS x", "PRAGMA query_only = OFF", "VACUUM INTO 'x.db'"],
)
def test_sql_only_reads(index, statement, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match="SQL"):
        index(SHOP).ask(listings.sql, statement)
    assert not (tmp_path / "x.db").exists()
    assert index.ask(listings.sql, "SELECT count(*) AS n FROM calls WHERE guess") == (["n"], [(1,)])


def test_symbols_of_many_files_come_once_and_in_order(index):
    index({f"m{number:02}.py": "def f(): ..." if number % 40 == 0 else "" for number in range(100)})
    assert [row["name"] for row in index.ask(listings.symbols, "", "function")] == ["m00.f", "m40.f", "m80.f"]
    assert [row["name"] for row in index.ask(listings.symbols, "m*", "module")] == [
        f"m{n:02}" for n in range(100)
    ]
    assert index.ask(listings.symbols, "nothing") == []
