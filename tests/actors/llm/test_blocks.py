import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.llm.blocks import parse_blocks

PYTHON = 'def f():\n    """Use:\n\n```python\nf()\n```\n\n```\nit\'s bare\n```\n    """\n'
RUST = 'const Q: char = \'"\';\n/// ```\nconst D: &str = r#"\n```\n"quoted\n```\n"#;\nfn f<\'a>() {}\n'


def files(reply):
    return [(block.path, block.text, block.closed) for block in parse_blocks(reply)]


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
def test_files_may_contain_fences(fence):
    reply = (
        f"Here:\n{fence}python\n# path: a b.py\n{PYTHON}{fence}\nand\n{fence}\n// src/lib.rs\n{RUST}{fence}"
    )
    assert files(reply) == [("a b.py", PYTHON, True), ("src/lib.rs", RUST, True)]


def test_markdown_nests_by_language():
    text = "Run:\n```sh\nls\n```\n"
    assert files(f"```md\n<!-- path: README.md -->\n{text}```\n") == [("README.md", text, True)]


@pytest.mark.parametrize(
    "reply",
    [
        "```python\r\n# File: `a.py`\r\nx = 1\r\n```\r\n",
        "1. The file:\n   ```python\n   # path: a.py\n   x = 1\n   ```\n",
        "<think>\n```python\n# path: draft.py\n</think>\n```py\n#a.py\nx = 1\n```  ",
    ],
)
def test_other_spellings(reply):
    assert files(reply) == [("a.py", "x = 1\n", True)]


def test_a_block_needs_no_path():
    assert files("```python\n# a comment\nx = 1\n```") == [(None, "# a comment\nx = 1\n", True)]


@pytest.mark.parametrize(
    "tail", ["x = 1\n", 'x = """\n```\n', "x = 1\n```python\n# path: b.py\ny = 2\n```\n"]
)
def test_an_unclosed_fence_is_reported(tail):
    assert [block.closed for block in parse_blocks("```python\n# path: a.py\n" + tail)] == [False]


@pytest.mark.parametrize("unit", ['r#"', "'", '"\\', "/*", "```\n", "`", " ", "```a\n", "#"])
@pytest.mark.parametrize("language", ["python", "rust", "text"])
def test_a_huge_repetitive_reply_is_read(unit, language):
    assert parse_blocks(f"```{language}\n" + unit * 100_000)[0].language == language


NOISE = st.lists(
    st.sampled_from(
        ["```", "````", "~~~", "python", "rust", "\n", "\r\n", " ", "# path: a.py", "// b.rs", '"""']
    )
    | st.text(max_size=5)
).map("".join)


@given(NOISE)
def test_any_text_parses_and_only_the_last_block_is_open(reply):
    blocks = parse_blocks(reply)
    assert all(block.closed for block in blocks[:-1])
    assert sum(len(block.text) for block in blocks) <= len(reply)


DOCSTRINGS = NOISE.map(lambda text: '"""\n' + "".join(c for c in text if c not in '"\\\r') + '\n"""\n')


@given(st.lists(DOCSTRINGS, min_size=1, max_size=3), st.data())
def test_files_round_trip_and_a_cut_never_looks_whole(texts, data):
    reply = "".join(f"```python\n# path: f{n}.py\n{text}```\n" for n, text in enumerate(texts))
    whole = [(f"f{n}.py", text, True) for n, text in enumerate(texts)]
    assert files(reply) == whole
    closed = [each for each in files(reply[: data.draw(st.integers(0, len(reply)))]) if each[2]]
    assert closed == whole[: len(closed)]
