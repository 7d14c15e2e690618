import json
import shutil
import threading
import venv

import pytest

from messages.improve_settings import Commands, Feature
from tests.repositories import (
    BRANCH,
    CARGO,
    PYPROJECT,
    ambiguous_names,
    commit,
    git,
    improve,
    make_repo,
    needs_cargo,
    rename_l,
    subjects,
    tasks,
    workdir,
)
from tests.scripted_model import Reply, ScriptedModel, fenced

QUICK = Commands(test="true")
UNUSED = {"pyproject.toml": PYPROJECT, "a.py": "import os\n\nA = 1\n"}


async def test_without_a_model_safe_fixes_are_made_until_done_and_again_when_the_code_moves(tmp_path):
    typed = b"\xef\xbb\xbffrom typing import List\r\n\r\nNAME = '\xc3\xa9'; X: List[int] = []"
    repo = make_repo(tmp_path / "repo", {**ambiguous_names(1), "typed.py": typed})
    (repo / "typed.py").chmod(0o755)
    commit(repo, {"pyproject.toml": PYPROJECT.replace('"E"', '"E741"')})
    first, second = [await improve(repo, python=QUICK) for _ in range(2)]
    assert (first.outcome, first.task) == ("committed", "clear UP006 in typed.py")
    assert git(repo, "show", f"{BRANCH}:typed.py") == "\ufeff\r\nNAME = 'é'; X: list[int] = []"
    assert git(repo, "ls-tree", BRANCH, "typed.py").startswith("100755")
    assert (second.outcome, second.phase, second.left) == ("done", "done", {"waiting": 1})
    commit(repo, {"new.py": "import os\n\nA = 1\n"})
    assert (await improve(repo, python=QUICK)).task == "clear F401 in new.py"
    state = json.loads((workdir(repo) / "orchestrator_state.json").read_text())
    assert (state["cycle"], state["runs"], state["phase"]) == (2, 3, "lint-1")


@needs_cargo
async def test_clippys_fixes_in_a_workspace_with_crlf_macros_denied_lints_and_a_nightly_bench(tmp_path):
    lib = (
        "#![deny(warnings)]\n// é\nmacro_rules! make {\n    ($name:ident) => {\n"
        "        pub fn $name(v: &[u8]) -> bool {\n            v.len() == 0\n        }\n    };\n}\n"
        "make!(a);\nmake!(b);\npub fn c() -> u8 {\n    return 1;\n}\npub fn d() -> u8 {\n    return 2;\n}\n"
    ).replace("\n", "\r\n")
    files = {"Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n', "shop/src/lib.rs": lib}
    files |= {"shop/Cargo.toml": CARGO["Cargo.toml"], "shop/benches/b.rs": "#![feature(test)]\n"}
    repo = make_repo(tmp_path / "repo", files)
    await improve(repo / "shop", workdir=str(workdir(repo)), max_tasks=5)
    assert git(repo, "show", f"{BRANCH}:shop/src/lib.rs").endswith(
        "    1\r\n}\r\npub fn d() -> u8 {\r\n    2\r\n}\r\n"
    )
    assert git(repo, "diff", "--name-only", "main", BRANCH) == "shop/src/lib.rs\n"


async def test_tests_that_failed_before_stop_the_run(tmp_path):
    repo = make_repo(tmp_path / "repo", {**ambiguous_names(1), "test_a.py": "def test_a():\n    assert 0\n"})
    with ScriptedModel(rename_l) as model:
        result = await improve(repo, model)
    assert (result.outcome, result.left, model.prompts) == ("blocked", {"pending": 1}, [])
    assert result.reason.startswith("before any change, the tests fail")
    assert "test_a.py::test_a" in result.reason


async def test_a_safe_fix_that_breaks_a_test_is_not_committed_whatever_is_installed(tmp_path):
    files = {"pyproject.toml": PYPROJECT, "code/here/__init__.py": "", "code/here/a.py": "import os\n"}
    repo = make_repo(tmp_path / "repo", files)
    venv.create(repo / ".venv", symlinks=True)
    (site,) = (repo / ".venv").glob("lib/*/site-packages")
    (site / "editable.pth").write_text(f"{repo / 'code'}\n")
    result = await improve(repo, interpreter="", python=Commands(test="python -c 'from here.a import os'"))
    assert (result.outcome, subjects(repo)) == ("done", [])
    assert "ImportError" in tasks(repo, "lint")["clear F401 in code/here/a.py"]["reason"]


async def test_a_test_that_stops_running_is_noticed(tmp_path):
    test = "import a\n\nif hasattr(a, 'os'):\n\n    def test_os():\n        assert a.os\n"
    repo = make_repo(
        tmp_path / "repo", {**UNUSED, "test_a.py": test, "pytest.ini": "[pytest]\naddopts = -qq -rN\n"}
    )
    await improve(repo)
    assert "no longer run: test_a.py::test_os" in tasks(repo, "lint")["clear F401 in a.py"]["reason"]


async def test_a_failed_task_is_not_tried_again_and_the_run_goes_on(tmp_path):
    repo = make_repo(tmp_path / "repo", ambiguous_names(2))
    with ScriptedModel("No.", "No.", rename_l) as model:
        first, second = [await improve(repo, model, attempts=2, python=QUICK) for _ in range(2)]
    assert (first.task, second.outcome) == ("clear E741 in part1.py", "done")
    assert (second.left, len(model.prompts)) == ({"failed": 1}, 3)


@pytest.mark.parametrize(
    ("reply", "llm"),
    [(Reply(status=503), {"retries": 0}), pytest.param("", {"token_budget": 9}, marks=pytest.mark.long)],
)
async def test_an_unavailable_model_fails_no_task(tmp_path, reply, llm):
    repo = make_repo(tmp_path / "repo", ambiguous_names(2))
    with ScriptedModel(reply) as model:
        result = await improve(repo, model, llm=llm, python=QUICK)
    assert (result.outcome, result.phase, result.left) == ("blocked", "lint-1", {"pending": 2})


async def test_a_file_too_large_is_skipped_with_that_reason(tmp_path):
    files = ambiguous_names(1)
    repo = make_repo(tmp_path / "repo", files | {"part0.py": files["part0.py"] + "# padding\n" * 500})
    with ScriptedModel(rename_l) as model:
        await improve(repo, model, llm={"context_tokens": 2000}, python=QUICK)
    (task,) = tasks(repo, "lint").values()
    assert (task["status"], task["reason"][:23], model.prompts) == ("skipped", "too large for the model", [])


async def test_edits_to_a_list_are_obeyed_and_a_finding_that_is_gone_is_passed(tmp_path):
    repo = make_repo(tmp_path / "repo", {**UNUSED, **dict.fromkeys(["b.py", "c.py", "d.py"], UNUSED["a.py"])})
    await improve(repo, python=QUICK)
    listed = tasks(repo, "lint")
    listed["clear F401 in b.py"]["status"] = "ignored"
    (workdir(repo) / ".todo_lint.json").write_text(json.dumps({"tasks": list(listed.values())}))
    commit(repo, {"c.py": "A = 1\n"})
    await improve(repo, python=QUICK, max_tasks=9)
    assert subjects(repo) == ["style: clear F401 in a.py", "style: clear F401 in d.py"]


async def test_our_commits_go_if_they_break_the_users_new_code(tmp_path):
    repo = make_repo(tmp_path / "repo", UNUSED)
    await improve(repo, python=QUICK)
    commit(repo, {"check.py": "import a\n\nprint(a.os)\n"})
    result = await improve(repo, python=Commands(test="python check.py"))
    assert (result.outcome, subjects(repo)) == ("done", [])


async def test_replies_to_one_file_overlap_and_are_merged(tmp_path):
    text = "def f(x):\n    l = x\n    return l\n\n\ndef g(x):\n    return x == None\n"
    repo = make_repo(tmp_path / "repo", {"pyproject.toml": PYPROJECT, "a.py": text})
    both_asked = threading.Barrier(2, timeout=30)

    def reply(prompt):
        both_asked.wait()
        changed = text.replace(" l", " y") if "E741" in prompt else text.replace("== None", "is None")
        return f"```python\n# path: a.py\n{changed}```"

    with ScriptedModel(reply) as model:
        await improve(
            repo, model, max_tasks=2, python=Commands(test="python -c 'import a; assert a.g(None)'")
        )
    assert (len(subjects(repo)), len(model.prompts)) == (2, 2)
    assert git(repo, "show", f"{BRANCH}:a.py") == text.replace(" l", " y").replace("== None", "is None")


@pytest.mark.long
async def test_a_work_directory_deleted_under_a_run_stops_it_and_the_next_starts_anew(tmp_path):
    repo = make_repo(tmp_path / "repo", ambiguous_names(1))

    def reply(prompt):
        shutil.rmtree(workdir(repo))
        return rename_l(prompt)

    with ScriptedModel(reply, rename_l) as model:
        first, second = [await improve(repo, model, python=QUICK) for _ in range(2)]
    assert (first.outcome, second.outcome) == ("blocked", "committed")
    assert first.reason.endswith("No such file or directory")


async def test_a_generated_file_is_left_alone(tmp_path):
    repo = make_repo(tmp_path / "repo", UNUSED | {"a.py": "# File generated by a tool\nimport os\n"})
    commit(repo, {"conf.py": "# Not all values are present in this autogenerated file.\nimport os\n"})
    result = await improve(repo, python=QUICK)
    assert (result.task, result.left) == ("clear F401 in conf.py", {"skipped": 1})


async def test_an_editable_finder_is_turned_to_the_copy(tmp_path):
    repo = make_repo(tmp_path / "repo", {"pyproject.toml": PYPROJECT, "code/a.py": "import os\n"})
    venv.create(repo / ".venv", symlinks=True)
    (site,) = (repo / ".venv").glob("lib/*/site-packages")
    (site / "editable.pth").write_text("import __editable___finder\n")
    (site / "__editable___finder.py").write_text(
        "import sys, importlib.util as util\n"
        "class Finder:\n    def find_spec(name, path=None, target=None):\n"
        f"        if name == 'a': return util.spec_from_file_location(name, '{repo}/code/a.py')\n"
        "sys.meta_path.append(Finder)\n"
    )
    await improve(repo, interpreter="", python=Commands(test="python -c 'from a import os'"))
    assert "ImportError" in tasks(repo, "lint")["clear F401 in code/a.py"]["reason"]


@needs_cargo
async def test_dependencies_are_fetched_though_builds_cannot_write_to_cargos_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    (tmp_path / "cargo").mkdir()
    used = make_repo(tmp_path / "used", {**CARGO, "src/lib.rs": "pub const N: u8 = 1;\n"})
    manifest = CARGO["Cargo.toml"].replace("shop", "user") + f'[dependencies]\nshop.git = "file://{used}"\n'
    lib = "pub fn n() -> u8 {\n    return shop::N;\n}\n"
    repo = make_repo(tmp_path / "repo", {"Cargo.toml": manifest, "src/lib.rs": lib})
    result = await improve(repo)
    assert (result.reason, result.task) == (None, "clear clippy::needless_return in src/lib.rs")


async def test_a_kill_between_a_features_commit_and_its_record_doubles_nothing(tmp_path):
    repo = make_repo(tmp_path / "repo", {"pyproject.toml": PYPROJECT, "a.py": "A = 1\n"})
    features = (Feature(description="Add B", accept="grep -q B a.py"),)
    with ScriptedModel(fenced({"a.py": "A = 1\nB = 2\n"})) as model:
        made = (await improve(repo, model, python=QUICK, features=features)).commit
        path = workdir(repo) / ".todo_features.json"
        path.write_text(path.read_text().replace('"done"', '"committing"').replace(made, ""))
        await improve(repo, model, python=QUICK, features=features)
    task = tasks(repo, "features")["Add B"]
    assert (task["status"], task["commit"], len(subjects(repo))) == ("done", made, 1)
