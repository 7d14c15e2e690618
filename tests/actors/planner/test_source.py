import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.planner.findings import Edit, apply_fixes
from actors.planner.source import Refused, to_bytes, to_text


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        (b"a\r\nb\r\n", "a\r\né\r\nb\r\n".encode()),
        (b"a\nb", "a\né\nb".encode()),
        (b"\xef\xbb\xbfa\nb\n", "\ufeffa\né\nb\n".encode()),
        (b"a\nb\r\n", "a\né\nb\r\n".encode()),
        (b"# coding: latin-1\na\nb\n", b"# coding: latin-1\na\n\xe9\nb\n"),
    ],
)
def test_an_edit_keeps_the_files_style(original, expected):
    assert to_bytes("a.py", to_text("a.py", original).replace("a\n", "a\né\n"), original) == expected


@pytest.mark.parametrize("text", ["# coding: latin-1\nx = '€'\n", "x = 'é'\n"])
def test_an_edit_cannot_leave_the_encoding(text):
    with pytest.raises(Refused, match="encoding"):
        to_bytes("a.py", text, b"# coding: latin-1\n")


@given(st.lists(st.sampled_from(["a", "é", "\f", "\n", "\r\n", "\r", " "])).map("".join), st.booleans())
def test_an_unchanged_text_gives_the_same_bytes(text, has_bom):
    original = text.encode("utf-8-sig" if has_bom else "utf-8")
    assert to_bytes("a.rs", to_text("a.rs", original), original) == original


def test_a_fix_is_applied_whole_and_once_or_not_at_all():
    both = (Edit(4, 5, b"E"), Edit(0, 1, b"A"))
    assert apply_fixes(b"abcdefg", [both, both, (Edit(2, 3, b"x"),), (Edit(6, 7, b""),)]) == b"AbcdEf"
