import ast
import gc
import sysconfig
import tracemalloc
import weakref
from collections import Counter
from pathlib import Path
from textwrap import indent

from hypothesis import given
from hypothesis import strategies as st

from syntax.nodes import SHARED, NodeCache

EXPRESSIONS = (
    *("{0}.b", "f({0}, *{1}, k={0}, **{1})", "({0} + -{1})", "({0} < {1} <= 2)", "({0} and {1})"),
    *("(lambda p, /, q={0}, *r, s, t=1, **u: {1})", "[{0} for i in {1} if i]", "{{**{0}, 1: {1}}}"),
    *("{0}[{1}:2, ...]", "(w := {0})", "({0} if {1} else None)", "f'{{a!r:>{{b}}}}'"),
)
STATEMENTS = (
    *("if {0}:\n{1}\nelse:\n{1}", "for i in {0}:\n{1}", "with {0} as c, d:\n{1}"),
    *("@{0}\nasync def f(p: {0} = {0}, *, k) -> {0}:\n{1}", "@{0}\nclass C({0}, m={0}):\n{1}"),
    "try:\n{1}\nexcept {0} as e:\n{1}\nfinally:\n{1}",
    "match {0}:\n case [1, *m] | {{'k': None, **m}} | P(q=True) as m if m:\n{1}",
)
expressions = st.recursive(
    st.sampled_from(["a", "'s'", "None"]),
    lambda inner: st.builds(str.format, st.sampled_from(EXPRESSIONS), inner, inner),
    max_leaves=4,
)
simple = ["x = {}", "x: int = {}", "x += {}", "assert {}", "global g", "from .m import n as o"]
programs = st.recursive(
    st.builds(str.format, st.sampled_from(simple), expressions),
    lambda inner: st.builds(
        str.format, st.sampled_from(STATEMENTS), expressions, inner.map(lambda body: indent(body, "    "))
    ),
    max_leaves=5,
)


def assert_holds_what_walk_finds(tree):
    cache = NodeCache(tree)
    assert Counter(cache.of(ast.AST)) == Counter(ast.walk(tree))
    assert set(cache.of(ast.stmt)) == {node for node in ast.walk(tree) if isinstance(node, ast.stmt)}
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            assert isinstance(child, SHARED) or cache.parent(child) is node
    assert cache.parent(tree) is None


@given(programs)
def test_the_cache_holds_what_walk_finds(source):
    assert_holds_what_walk_finds(ast.parse(source))


def test_the_cache_holds_real_code():
    for name in ("dataclasses.py", "asyncio/tasks.py"):
        assert_holds_what_walk_finds(ast.parse(Path(sysconfig.get_path("stdlib"), name).read_bytes()))


def test_the_head_of_a_definition_is_in_the_outer_scope():
    cache = NodeCache(ast.parse("class C(base):\n @deco\n def f(p: note = default): return lambda: inner"))
    scopes = {name.id: type(cache.scope(name)) for name in cache.of(ast.Name)}
    in_class = dict.fromkeys(["deco", "note", "default"], ast.ClassDef)
    assert scopes == {"base": ast.Module, "inner": ast.Lambda, **in_class}
    assert cache.scope(cache.of(ast.arg)[0]) is cache.of(ast.FunctionDef)[0]


def test_a_long_file_adds_under_5_mb_and_is_freed_without_the_collector():
    tree = ast.parse("def f(self, a):\n  b = self.g(a, 1)\n  if b:\n    return b.c\n  return a\n" * 2000)
    gc.disable()
    tracemalloc.start()
    try:
        cache = NodeCache(tree)
        assert tracemalloc.get_traced_memory()[1] < 5e6
        watched = weakref.ref(tree.body[0])
        del cache, tree
        assert watched() is None
    finally:
        tracemalloc.stop()
        gc.enable()
