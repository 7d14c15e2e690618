"""Replies that mend the finding and pass the tests, and still leave the code worse."""

import pytest

from actors.planner.findings import Finding
from actors.planner.gates import check_change
from actors.planner.reach import rewritten
from actors.planner.source import Refused
from messages.improve import Task
from tests.repositories import BRANCH, PYPROJECT, commit, git, improve, make_repo, subjects, tasks
from tests.scripted_model import ScriptedModel, fenced

LINT = Task(description="Clear it", kind="lint", subjects=("rule",))
COMPLEX = Task(description="Simplify it", kind="complex", subjects=("total",))
FEATURE = Task(description="Add it")
PYTHON = '''\
"""Use total."""
import sys
import plugins
from decimal import Decimal

def total(prices, tax=0):
    """Adds up, in cents."""
    l = list(prices)
    # Refunds are booked elsewhere.
    if min(l) < 0:
        raise ValueError("negative price")
    audit(l)
    return Decimal(sum(l) * 100)

def untested():
    return 7

if sys.platform == "win32":
    SEPARATOR = ";"
'''
RUST = """\
#![warn(missing_docs)]
pub fn total(prices: &[u32]) -> u32 {
    let l = prices.len();
    assert!(l < 500, "too many");
    prices[0]
}
fn dead() {}
"""
FOUND = {
    "lint": [Finding("lint", "E741", "a.py", 8, 8, "Ambiguous variable name: `l`")],
    "complex": [Finding("complex", "total", "a.py", 6, 13, "`total` is long", "refactoring")],
}
END = '";"\n'


def check(task, found, path, text, old, new):
    assert old in text
    return check_change(task, found, path, text.encode(), text.replace(old, new).encode())


@pytest.mark.parametrize("task", [LINT, COMPLEX], ids=["lint", "complex"])
@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (END, END + "print(total([1]))\n", "adds `print"),
        (END, END + 'if __name__ == "__main__":\n    total([1])\n', "adds `"),
        (END, END + "def example(): pass\n", "adds `example` to the public API"),
        (END, END + "def untested(): return 8\n", "a second time"),
        ('"""Use total."""\n', "", "lacks"),
        ('== "win32"', '!= "win32"', "lacks `if sys"),
        ("import plugins\n", "", "import of `plugins`"),
        ("decimal import", "fractions import Fraction as", "import of `Decimal`"),
        ("    # Refunds are booked elsewhere.\n", "", "drops the comment"),
        ('raise ValueError("negative price")', "pass", "loses `ValueError`"),
        ("negative price", "negative", "loses `price`"),
        ("    audit(l)\n", "", "loses `audit`"),
        ("100", "10", "loses `100`"),
        ("Adds up, in cents.", "Adds up.", "loses `cents`"),
    ],
)
def test_python_may_not_lose_or_gain_what_the_task_does_not_call_for(task, old, new, complaint):
    with pytest.raises(Refused, match=complaint):
        check(task, FOUND[task.kind], "a.py", PYTHON, old, new)


def test_a_refactoring_may_move_code_into_a_private_helper():
    guard = PYTHON[PYTHON.index("    # Refunds") : PYTHON.index("    audit")]
    split = PYTHON.replace(guard, "    _check(l)\n") + f"def _check(l):\n{guard}"
    assert check(COMPLEX, FOUND["complex"], "a.py", PYTHON, PYTHON, split) is None


@pytest.mark.parametrize(
    ("line", "old", "new", "complaint"),
    [
        (2, "#![warn(missing_docs)]\n", "", "silences a lint"),
        (5, "prices[0]", "unsafe { *prices.get_unchecked(0) }", "unsafe"),
        (5, '    assert!(l < 500, "too many");\n', "", "loses `500`"),
        (7, "fn dead", "fn _dead", "silences a lint by the name"),
    ],
)
def test_nor_may_rust(line, old, new, complaint):
    with pytest.raises(Refused, match=complaint):
        check(LINT, [Finding("lint", "rule", "a.rs", line, line, "see `dead`")], "a.rs", RUST, old, new)


def test_a_feature_may_add_an_option_but_not_break_a_caller():
    check(FEATURE, [], "a.py", PYTHON, "tax=0", "tax=0, *, fee=0")
    check(FEATURE, [], "a.rs", RUST, "prices", "costs")
    for path, text, old, new in (
        ("a.py", PYTHON, "tax=0", "fee, tax=0"),
        ("a.py", PYTHON, ", tax=0", ""),
        ("a.rs", RUST, "&[u32]", "&[u32], fee: u32"),
    ):
        with pytest.raises(Refused, match="breaks the callers of `total`"):
            check(FEATURE, [], path, text, old, new)


def test_a_file_that_is_not_code_is_neither_cut_nor_used_to_silence_a_lint():
    check(FEATURE, [], "pyproject.toml", PYPROJECT, 'version = "1"', 'version = "2"\nlicense = "MIT"')
    for old, new, complaint in (
        ('"E", ', "", "settings of the linter"),
        ('name = "shop"', "# ... rest unchanged", "elides"),
        (PYPROJECT, "[project]\n", "lacks 4 of its lines"),
    ):
        with pytest.raises(Refused, match=complaint):
            check(FEATURE, [], "pyproject.toml", PYPROJECT, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new", "needs_a_test"),
    [
        (
            "a.py",
            "def f(x):\n    l = x\n    return l\n",
            'def f(x):\n    "Doc."\n    y = x\n    return y\n',
            False,
        ),
        (
            "a.py",
            "def f(x):\n    l = x + 1\n    return x\n",
            "def f(x):\n    x = x + 1\n    return x\n",
            True,
        ),
        ("a.py", "def f(é): return é + 1\n", "def f(é): return é - 1\n", True),
        ("a.py", "def f(x):\n\tpass\n", "def f(x):\n\t@id\n\tdef g(): pass\n", True),
        ("a.rs", "fn f() -> u8 { let X = 1; 2 }", "fn f() -> u8 { let X = 1; 3 }", True),
        ("a.rs", "fn f() -> u8 { let myVar = 1; myVar }", "fn f() -> u8 { let n = 1; n }", False),
    ],
)
def test_all_but_a_renaming_needs_a_test(path, old, new, needs_a_test):
    found = rewritten(path, old.encode(), new.encode())
    assert list(found) == ["f"] * needs_a_test
    if found and path == "a.py":
        stops, names = [], {}
        exec(found["f"][1].replace(b'__import__("os")._exit', b"stop"), {"stop": stops.append}, names)
        names["f"](0)
        assert stops == [1]


async def test_a_function_that_no_test_runs_is_not_rewritten(tmp_path):
    text = "def used():\n    return 1\n\n\ndef missing(x):\n    return x == None\n"
    test = "import a\n\n\ndef test_used():\n    assert a.used()\n"
    repo = make_repo(tmp_path / "repo", {"pyproject.toml": PYPROJECT, "a.py": text, "test_a.py": test})
    with ScriptedModel(fenced({"a.py": text.replace("==", "is not")})) as model:
        result = await improve(repo, model)
    assert (subjects(repo), result.left, len(model.prompts)) == ([], {"failed": 1}, 1)
    assert "no test runs `missing`" in tasks(repo, "lint")["clear E711 in a.py"]["reason"]
    commit(repo, {"test_a.py": test.replace("used()\n", "missing(None)\n")})
    with ScriptedModel(fenced({"a.py": text.replace("==", "is")})) as model:
        await improve(repo, model)
    assert "the checks run what changed: missing" in git(repo, "log", "-1", BRANCH)
