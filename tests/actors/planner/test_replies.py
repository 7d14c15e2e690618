"""Scripted replies, good and bad, through the whole job: in both languages and on both APIs."""

import pytest

from messages.improve_settings import Commands, Feature
from tests.repositories import (
    BRANCH,
    CARGO,
    PYPROJECT,
    git,
    improve,
    make_repo,
    needs_cargo,
    subjects,
    tasks,
)
from tests.scripted_model import Reply, ScriptedModel, fenced

long = pytest.mark.long
PYTHON = '''\
# Licensed to everyone.
def total(prices):
    """
    >>> total([2])
    2
    """
    l = list(prices)
    return sum(l)


def untested():
    return 7
'''
PYTHON_TEST = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
RUST = """\
// Licensed to everyone.
pub fn total(prices: &[u32]) -> u32 {
    let mut sum = 0;
    for i in 0..prices.len() {
        sum += prices[i];
    }
    sum
}

pub fn untested() -> u32 {
    7
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::total(&[1, 2]), 3);
    }
}
"""
GOOD_PYTHON = PYTHON.replace("l =", "each =").replace("(l)", "(each)")
GOOD_RUST = RUST.replace("i in 0..prices.len()", "price in prices").replace("prices[i]", "price")


def bad_anywhere(path, original, good, comment):
    whole = fenced({path: good})
    return [
        (Reply(whole, ending="length"), "did not end properly"),
        (whole.removesuffix("```\n"), "fence is not closed"),
        ("Looks fine to me.", "no fenced block"),
        (fenced({path: original}), "unchanged"),
        (fenced({path: good + f"{comment} ... rest unchanged\n"}), "elides"),
        *(
            (whole + fenced({other: "x\n"}), "may not touch")
            for other in ("../outside.py", "/tmp/outside.py", ".git/hooks/pre-commit", "link/outside.py")
        ),
        (fenced({path: good.replace("7", "8")}), "nothing to do with the task"),
        (fenced({path: good.replace("untested", "_renamed")}), "public API"),
        (fenced({path: good.partition("\n")[2]}), "drops the comment"),
        (fenced({path: original + f"{comment} Tidied.\n"}), "still there"),
    ]


def bad_python():
    def shop(old, new, text=GOOD_PYTHON):
        return fenced({"shop.py": text.replace(old, new)})

    return [
        *bad_anywhere("shop.py", PYTHON, GOOD_PYTHON, "#"),
        (shop("(prices)\n    return", "(prices)  # noqa: E741\n    return", PYTHON), "silences a lint"),
        (shop("", "") + fenced({"test_shop.py": ""}), "may not touch"),
        (shop("    2\n", "    3\n"), "doctest"),
        (shop("def total", "import os\ndef total"), "new finding appeared"),
        (shop("sum(each)", "sum(each"), "does not parse"),
        (shop("sum(each)", "max(each)"), "the tests fail"),
    ]


def bad_rust():
    def lib(old, new, text=GOOD_RUST):
        return fenced({"src/lib.rs": text.replace(old, new)})

    return [
        *bad_anywhere("src/lib.rs", RUST, GOOD_RUST, "//"),
        (lib("pub fn total", "#[allow(clippy::all)]\npub fn total", RUST), "silences a lint"),
        (lib("#[test]", "#[test]\n#[ignore]"), "skips a test"),
        (fenced({"src/lib.rs": GOOD_RUST.partition("#[cfg")[0]}), "removes the test"),
        (lib("assert_eq!(super::total(&[1, 2]), 3)", "super::total(&[1, 2])"), "weaken"),
        (lib("+= price", "+= missing"), "E0425"),
        (lib("sum = 0", "sum = 1"), "the tests fail"),
    ]


IN_PYTHON = (
    {"pyproject.toml": PYPROJECT, "shop.py": PYTHON, "test_shop.py": PYTHON_TEST},
    *("shop.py", GOOD_PYTHON, bad_python()),
)
IN_RUST = ({**CARGO, "src/lib.rs": RUST}, "src/lib.rs", GOOD_RUST, bad_rust())
# The API and the language do not meet in the code, so by default each runs with one of the other.
LANGUAGES = [
    pytest.param(*IN_PYTHON, "openai", id="python-openai"),
    pytest.param(*IN_PYTHON, "anthropic", id="python-anthropic", marks=long),
    pytest.param(*IN_RUST, "anthropic", id="rust-anthropic", marks=needs_cargo),
    pytest.param(*IN_RUST, "openai", id="rust-openai", marks=[needs_cargo, long]),
]


@pytest.mark.parametrize(("files", "path", "good", "bad", "api"), LANGUAGES)
async def test_each_bad_reply_is_refused_and_goes_back(tmp_path, events, api, files, path, good, bad):
    (tmp_path / "repo").mkdir()
    (tmp_path / "outside").mkdir()
    (tmp_path / "repo/link").symlink_to(tmp_path / "outside")
    repo = make_repo(tmp_path / "repo", files)
    whole = fenced({path: good})
    troubles = (Reply(status=429), Reply(status=500), Reply(whole.replace("7", "9"), ending="dropped"))
    with ScriptedModel(*troubles, *(reply for reply, _ in bad), whole) as model:
        result = await improve(repo, model, api, attempts=20)
    reasons = [event["reason"] for event in events("change_refused")]
    for (_, expected), reason, prompt in zip(bad, reasons, model.prompts[len(troubles) + 1 :], strict=True):
        assert expected in reason
        assert reason in prompt
    assert (result.outcome, len(subjects(repo))) == ("committed", 1)
    assert git(repo, "show", f"{BRANCH}:{path}") == good
    assert git(repo, "diff", "--name-only", "main", BRANCH) == f"{path}\n"
    assert not list(tmp_path.rglob("outside.py"))


def growing(path, text, *changes):
    """Replies that each make one more change, and maybe add files."""
    for old, new, *more in changes:
        assert old in text
        text = text.replace(old, new)
        yield fenced({path: text, **dict(more)})


BRANCHES = "".join(f"    if size == {n}:\n        return {n * 2}\n" for n in range(14))
STUB = "    raise NotImplementedError\n"


@pytest.mark.parametrize("api", ["anthropic", pytest.param("openai", marks=long)])
async def test_python_gets_a_commit_in_each_phase(tmp_path, api):
    shop = (
        f"{PYTHON}\n\ndef postage(size):\n{BRANCHES}    return 0\n\n\n"
        f"def doubled(prices):\n    out = []\n    for price in prices:\n"
        "        out.append(price * 2)\n    return out\n\n\n"
        f"def tax(price):\n{STUB}"
    )
    caller = "from shop import postage\n\n\ndef parcel():\n    return postage(3)\n"
    checks = "import shop\n\n\ndef test_all():\n    assert shop.doubled([shop.postage(3)]) == [12]\n"
    repo = make_repo(
        tmp_path / "repo",
        {"pyproject.toml": PYPROJECT, "shop.py": shop, "post.py": caller, "test_shop.py": checks},
    )
    test = "from shop import tax\n\n\ndef test_tax():\n    assert tax(10) == 2\n"
    script = growing(
        "shop.py",
        shop,
        (BRANCHES, f"    if size in {(*range(14),)}:\n        return {(*range(0, 28, 2),)}[size]\n"),
        (PYTHON, GOOD_PYTHON),
        (
            "out = []\n    for price in prices:\n        out.append(price * 2)\n    return out",
            "return [price * 2 for price in prices]",
        ),
        (STUB, "    return price // 5\n"),
        ("// 5", "// 5", ("tests/test_tax.py", "def test_nothing():\n    assert 1\n")),
        ("// 5", "// 5", ("tests/test_tax.py", test)),
    )
    with ScriptedModel(*script) as model:
        result = await improve(repo, model, api, max_tasks=9)
    assert subjects(repo) == [
        "refactor: simplify postage in shop.py",
        "style: clear E741 in shop.py",
        "perf: clear PERF401 in shop.py",
        "feat: implement tax in shop.py",
    ]
    assert (result.phase, result.left) == ("done", {})
    assert "post.py:5, in parcel: return postage(3)" in model.prompts[0]
    assert all("needs a new test that fails without it" in prompt for prompt in model.prompts[-2:])


@needs_cargo
@pytest.mark.parametrize("api", ["openai", pytest.param("anthropic", marks=long)])
async def test_rust_gets_a_commit_in_each_phase(tmp_path, api):
    steps = "    n += 1;\n" * 101
    lib = (
        f"pub fn count(mut n: u32) -> u32 {{\n{steps}    n\n}}\n\n"
        "pub fn three() -> u32 {\n    unbox(Box::new(3))\n}\n\nfn unbox(n: Box<u32>) -> u32 {\n    *n\n}\n\n"
        f"pub fn tax(_price: u32) -> u32 {{\n    todo!()\n}}\n\n{RUST}"
    )
    checks = "#[test]\nfn all() {\n    assert_eq!(shop::count(shop::three()), 104);\n}\n"
    repo = make_repo(tmp_path / "repo", {**CARGO, "src/lib.rs": lib, "tests/all.rs": checks})
    script = growing(
        "src/lib.rs",
        lib,
        (steps, "    n += 101;\n"),
        (RUST, GOOD_RUST),
        (
            "Box::new(3))\n}\n\nfn unbox(n: Box<u32>) -> u32 {\n    *n",
            "3)\n}\n\nfn unbox(n: u32) -> u32 {\n    n",
        ),
        ("_price: u32) -> u32 {\n    todo!()", "price: u32) -> u32 {\n    price / 5"),
        (
            "mod tests {\n",
            "mod tests {\n    #[test]\n    fn taxes() {\n        assert_eq!(super::tax(10), 2);\n    }\n",
        ),
    )
    with ScriptedModel(*script) as model:
        await improve(repo, model, api, max_tasks=9)
    assert subjects(repo) == [
        "refactor: clear clippy::too_many_lines in src/lib.rs",
        "style: clear clippy::needless_range_loop in src/lib.rs",
        "perf: clear clippy::boxed_local in src/lib.rs",
        "feat: implement tax in src/lib.rs",
    ]
    assert "fail on the old code: tests::taxes" in git(repo, "log", "-1", BRANCH)


async def test_unused_and_duplicated_code(tmp_path):
    body = "".join(f"    n = n * {k} + 1\n" for k in range(7)) + "    return n\n"
    dead = "\n\ndef _dead():\n    return 1\n"
    shop = f"def one(n):\n{body}\n\ndef two(n):\n{body}{dead}"
    repo = make_repo(tmp_path / "repo", {"pyproject.toml": PYPROJECT, "shop.py": shop})
    script = growing("shop.py", shop, (f"two(n):\n{body}", "two(n):\n    return one(n)\n"), (dead, ""))
    with ScriptedModel(*script) as model:
        check = Commands(test="python -c 'import shop; assert shop.two(1) == shop.one(1)'")
        await improve(repo, model, max_tasks=2, in_flight=1, python=check)
    assert subjects(repo) == ["refactor: merge the copies of one", "refactor: remove the unused _dead"]


async def test_a_benchmark_task_must_be_faster(tmp_path, events):
    bench = "import shop\n\nprint(f'1 loop, best of 1: {shop.STEPS} usec per loop')\n"
    repo = make_repo(
        tmp_path / "repo", {"pyproject.toml": PYPROJECT, "shop.py": "STEPS = 100\n", "bench.py": bench}
    )
    replies = [{"bench.py": "print(1)\n"}, {"shop.py": "STEPS = 99\n"}, {"shop.py": "STEPS = 50\n"}]
    with ScriptedModel(*map(fenced, replies)) as model:
        await improve(repo, model, python=Commands(test="true"))
    cheat, slow = (event["reason"] for event in events("change_refused"))
    assert ("may not touch" in cheat, "not measurably faster" in slow) == (True, True)
    assert "5e-05 s after" in " ".join(git(repo, "log", "-1", BRANCH).split())


async def test_features_come_from_the_users_list_first_and_three_at_most(tmp_path):
    files = {
        "pyproject.toml": PYPROJECT,
        "shop.py": "A = 1\n# TODO: add the constant D\n# TODO: add the constant E\n",
    }
    repo = make_repo(tmp_path / "repo", files)
    features = tuple(
        Feature(description=f"Add {name}", accept=f"grep -q '{name} = ' shop.py") for name in "AB"
    )
    test = ("test_d.py", "import shop\n\n\ndef test_d():\n    assert shop.D\n")
    script = growing(
        "shop.py",
        files["shop.py"],
        ("A = 1\n", "A = 1\nC = 1\n"),
        ("C =", "B ="),
        ("# TODO: add the constant D", "D = 1", test),
    )
    with ScriptedModel(*script) as model:
        await improve(repo, model, max_tasks=9, in_flight=1, features=features)
    assert subjects(repo) == ["feat: add B", "feat: add the constant D"]
    assert [task["status"] for task in tasks(repo, "features").values()] == ["gone", "done", "done"]
    assert "the acceptance command fails" in model.prompts[1]
