import ast

import pytest

from syntax.bindings import names_bound, sole_name_bound


@pytest.mark.parametrize(
    ("text", "names", "sole"),
    [
        ("a = 1", ["a"], "a"),
        ("a = b = 1", ["a", "b"], None),
        ("a = b.c = 1", ["a"], None),
        ("a, b = c", [], None),
        ("a += 1", [], None),
        ("import os.path", ["os"], "os"),
        ("from a import b as c, d", ["c", "d"], None),
        ("async def f(): x = 1", ["f"], "f"),
        ("class C: pass", ["C"], "C"),
    ],
)
def test_what_a_statement_binds(text, names, sole):
    (statement,) = ast.parse(text).body
    assert (names_bound(statement), sole_name_bound(statement)) == (names, sole)
