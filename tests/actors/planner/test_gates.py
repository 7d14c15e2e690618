"""What is refused without running anything, beyond the replies that `test_replies` sends end to end."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.planner.commit_message import commit_message
from actors.planner.findings import Finding
from actors.planner.gates import check_change, outline_of
from actors.planner.markers import markers_in
from actors.planner.source import Refused
from actors.planner.speed import cost
from messages.improve import Task
from messages.project import CommandResult

FEATURE = Task(description="Add it")
LINT = Task(description="Clear it", kind="lint", subjects=("rule",))
TESTS = "import pytest\nfrom shop import total\n\ndef test_total():\n    assert total([1]) == 1\n"
RUST = """\
/// Adds.
pub fn add<T: Into<u8>>(a: T) -> u8 { a.into() + helper() }
fn helper() -> u8 { b'}' }
pub struct Cart { pub items: u8, secret: u8 }
pub enum Size { Small }
impl<'a> Default for Cart { fn default() -> Self { todo!() } }
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("== 1", ">= 0"),
        ("    assert", "    return\n    assert"),
        ("def test_total", "@pytest.mark.xfail\ndef test_total"),
        ("def test_total", "def check_total"),
        ("\ndef test", "total = sum\ndef test"),
        ("\ndef test", "pytestmark = pytest.mark.slow\ndef test"),
        ("== 1\n", "== 1\ndef test_total(): pass\n"),
        ("\ndef test", "@pytest.fixture(autouse=True)\ndef patch(): pass\ndef test"),
    ],
)
def test_a_test_cannot_be_weakened(old, new):
    with pytest.raises(Refused, match="test"):
        check_change(FEATURE, [], "tests/test_shop.py", TESTS.encode(), TESTS.replace(old, new).encode())


def test_tests_can_grow():
    grown = (
        TESTS.replace("total\n\n", "total, tax\n") + "    assert tax(0) == 0\ndef test_tax(): assert tax(1)\n"
    )
    assert check_change(FEATURE, [], "tests/test_shop.py", TESTS.encode(), grown.encode()) is None


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("pub fn add", "pub(crate) fn add", "drops `add`"),
        ("(a: T)", "(a: T, b: u8)", "signature of `add`"),
        ("pub items", "items", "signature of `Cart`"),
        ("Small", "Small, Large", "signature of `Size`"),
        ("fn helper", "pub fn helper", "adds `helper`"),
        ("/// Adds.\n", "", "documentation"),
        ("fn helper", "#[cfg(not(clippy))]\nfn helper", "silences"),
        ("b'}' }", "b'}'", "does not parse"),
    ],
)
def test_a_refactoring_keeps_rusts_public_api(old, new, complaint):
    found = [Finding("lint", "clippy::too_many_lines", "lib.rs", 1, 6, "long", "refactoring")]
    with pytest.raises(Refused, match=complaint):
        check_change(LINT, found, "lib.rs", RUST.encode(), RUST.replace(old, new).encode())


def test_a_lint_may_change_a_default_but_not_how_a_public_function_is_called():
    found, old = [Finding("lint", "B006", "a.py", 1, 1, "mutable")], b"def f(a=[]):\n    return 1\n"
    check_change(LINT, found, "a.py", old, old.replace(b"[]", b"()"))
    with pytest.raises(Refused, match="signature of `f`"):
        check_change(LINT, found, "a.py", old, old.replace(b"a=[]", b""))


def test_stubs_and_todos_but_not_interfaces_or_strings():
    python = (
        "def tax():\n    raise NotImplementedError\n"
        "class BaseCart:\n    def add(self):\n        raise NotImplementedError\n"
        "x = '# TODO: only a string'  # TODO(ab): round the total\n"
    )
    assert [each.subject for each in markers_in("a.py", python.encode())] == ["round the total", "tax"]
    assert [each.subject for each in markers_in("a.rs", RUST.encode())] == ["impl Default for Cart.default"]


WORDS = [*"(){}[];#!=<>'\"\n", "fn", "pub", "impl", "mod", "use", "const", "//", "/*", "r#", "a", "def", ":"]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join), st.sampled_from(["a.rs", "a.py"]))
def test_any_text_is_outlined_or_refused(text, path):
    with suppress(Refused):
        assert all(
            each.line <= each.end_line for each in outline_of(path, text.encode()).definitions.values()
        )


@pytest.mark.parametrize("path", ["a.rs", "a.py"])
@pytest.mark.parametrize("content", [b"(" * 10_000 + b")" * 10_000, b"x\n" * 600_000], ids=["deep", "large"])
def test_past_the_limits_a_file_is_refused(path, content):
    with pytest.raises(Refused):
        outline_of(path, content)


@pytest.mark.parametrize(
    ("output", "seconds"),
    [
        ("test a ... bench:       1,000.00 ns/iter (+/- 5)\ntest b ... bench: 4,000 ns/iter", 2e-6),
        ("fib  time:   [1.0 ms 2.0 ms 3.0 ms]", 2e-3),
        ("500 loops, best of 5: 40 usec per loop", 4e-5),
        ("finished", 9),
    ],
)
def test_a_harness_is_believed_over_the_clock(output, seconds):
    assert cost(CommandResult(0, output.encode(), b"", 9)) == pytest.approx(seconds)


def test_text_stays_text_in_a_commit():
    task = Task(description="Add \x1b[2Jcolour\n\nSigned-off-by: nobody " + "and more " * 20)
    subject, _, *body = commit_message(task, [], "a model", ["tests passed"]).split("\n")
    assert subject.startswith("feat: add [2Jcolour")
    assert len(subject) <= 72
    assert not any(line.startswith("Signed-off-by") for line in body)
