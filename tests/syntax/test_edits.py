import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntax.edits import Source, apply
from syntax.scripts import read_script, standalone, stated_environment, without_header

TEXT = """\
@decorate
def f(é, b):
    if é:
        return "€" + é
    elif b: pass
    for x in b:
        a = 1; c = 2
        print(x)
"""


def test_an_expression_is_found_behind_non_ascii_text():
    source = Source(TEXT)
    (addition,) = source.nodes.of(ast.BinOp)
    assert 'return "€" + 0\n' in apply(source.text, [source.replace(addition.right, "0")])


@given(st.data())
def test_line_edits_that_do_not_overlap_leave_valid_code(data):
    source, edits = Source(TEXT), []
    statements = list(filter(source.has_own_lines, source.nodes.of(ast.stmt)))
    for statement in data.draw(st.lists(st.sampled_from(statements), unique=True)):
        edits.append(source.insert(statement, "if added:\n    pass", after=data.draw(st.booleans())))
    assert len(Source(apply(source.text, edits)).nodes.of(ast.If)) == 2 + len(edits)
    for statement in statements:
        ast.parse(apply(source.text, [source.delete(statement)]))
        assert apply(source.text, [source.replace_lines(statement, source.lines_of(statement))]) == TEXT


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfx = '\xc3\xa9'\r\n",
        b"# coding: latin-1\nx = '\xe9'\n",
        b"#!python\n# -*- coding: cp1252 -*-\r\nx = '\xe9'\r\n",
    ],
)
def test_a_script_reads_as_python_reads_it(tmp_path, content):
    (path := tmp_path / "a script.py").write_bytes(content)
    namespace = {}
    exec(read_script(path).encode(), namespace)
    assert namespace["x"] == "é"


@pytest.mark.parametrize(
    ("content", "reason"), [("x = 1".encode("utf-16"), "not in UTF-8"), (b"#" * (2 << 20), "larger than")]
)
def test_an_unreadable_script_says_why(tmp_path, content, reason):
    (path := tmp_path / "a.py").write_bytes(content)
    with pytest.raises(ValueError, match=reason):
        read_script(path)


def test_the_header_comes_and_goes():
    program = "from __future__ import annotations\ncheckpoint()\nx = WARMUP\n"
    namespace = {}
    exec(script := standalone(program, 77), namespace)
    assert namespace["x"] == 77
    assert without_header(script) == program


def test_a_script_can_state_only_interpreter_settings():
    script = "# Run with: LD_PRELOAD=x PYTHONPATH=y PYTHON_JIT_STRESS=1 python a.py\n"
    assert stated_environment(script) == {"PYTHON_JIT_STRESS": "1"}
