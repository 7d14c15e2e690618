"""The manual's shell lines, run as they stand but for durations, addresses and placeholders."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import structlog

from commands.jobs.workdir import open_corpus, open_findings
from commands.settings import load_config
from supervisor.logs import configure_logging
from supervisor.pythons import cache_folder
from tests import clusters, model_replies
from tests.commands.live import logged
from tests.conftest import read_events
from tests.fuzzing import CASES, HOT, ROOT, as_json, running, sample, wait_until
from tests.repositories import ambiguous_names, make_repo, rename_l, subjects, unused_imports
from tests.scripted_model import ScriptedModel
from tests.test_docs import PAGES

QUICK = 'fuzz.target = "3.15.1"\nbudget.batch_size = 12\n'
NO_TESTS = 'improve.python.test = "true"\n'
SHORTER = {r"--duration \S+": "--duration 1s", r"--target 3\.15\b(?!\.)": "--target 3.15.1"}
SHOP = """\
class Order:
    def total(self):
        return 1
def function():
    return Order().total()
def checkout(order):
    return function() if order else 0
"""


def blocks_in(name, languages):
    (page,) = (page for page in PAGES if page.name == name)
    return re.findall(rf"```(?:{languages})\n(.*?)```", page.read_text(), re.DOTALL)


def lines_in(name):
    """Without `make` and `pip`, which set up what the tests already run in."""
    lines = "".join(blocks_in(name, "sh|console")).replace("\\\n", " ").splitlines()
    return [line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?(?!make|pip)\w", line)]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture
def run_page(tmp_path, tmp_path_factory):
    """Returns what each line printed. A line that ends in & runs until the test is over."""
    (program := tmp_path_factory.mktemp("bin") / "backedge").write_text(
        f'#!/bin/sh\nexec {shlex.join([sys.executable, str(ROOT / "run.py")])} "$@"\n'
    )
    program.chmod(0o755)
    (tmp_path / "backedge.toml").write_text(QUICK)
    path = os.pathsep.join([str(program.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    caches = {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")), "BACKEDGE_CACHE": str(cache_folder())}

    def run(name, changes=None, only="", **variables):
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path} | caches | variables, "text": True}
        printed = []
        for line in filter(re.compile(only).search, lines_in(name)):
            for shown, meant in (SHORTER | (changes or {})).items():
                line = re.sub(shown, meant, line)
            if line.endswith("&"):
                command = ["bash", "-c", f"exec {line[:-1]}"]
                background.callback(clusters.kill, subprocess.Popen(command, **options))
                continue
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", line], capture_output=True, timeout=240, **options
            )
            assert done.returncode == line.startswith("backedge check"), line + done.stdout + done.stderr
            printed.append(done.stdout)
        assert printed
        return printed

    with ExitStack() as background:
        yield run


def stock_corpus(cli, folder, version):
    """A second of fuzzing may keep nothing, on a busy machine."""
    (folder / "seeds").mkdir()
    (folder / "seeds/hot.py").write_text(HOT)
    cli("corpus", "import", "seeds", "--target", version)


def test_each_page_with_commands_is_run_here():
    tests = Path(__file__).read_text()
    assert [
        page.name for page in PAGES if lines_in(page.name) and f'run_page("{page.name}"' not in tests
    ] == []


def test_each_config_in_the_manual_is_valid(tmp_path):
    blocks = [block for page in PAGES for block in blocks_in(page.name, "toml")]
    assert blocks
    for block in blocks:
        (tmp_path / "shown.toml").write_text(block)
        load_config(tmp_path / "shown.toml")


def test_the_readme_then_the_pages_that_read_its_work(run_page, cli, tmp_path):
    stock_corpus(cli, tmp_path, "3.14.0")
    (tmp_path / "script.py").write_text(blocks_in("README.md", "python")[0])
    (tmp_path / "src/package").mkdir(parents=True)
    (tmp_path / "src/package/module.py").write_text(SHOP)
    repo = make_repo(tmp_path / "path/to/repository", unused_imports(1))
    (tmp_path / "backedge.toml").write_text(QUICK + NO_TESTS)
    printed = "".join(run_page("README.md", {r"--target 3\.14\b(?!\.)": "--target 3.14.0"}))
    assert ("JIT off: B\n  JIT on:  A" in printed, "module.checkout" in printed) == (True, True)
    assert len(subjects(repo)) == 1

    (tmp_path / "backedge.toml").unlink()
    for name in ("A", "B", "C", "D", "from-laptop", "from-server"):
        shutil.copytree(tmp_path / "backedge-work", tmp_path / name)
    printed = "".join(run_page("monitoring.md", {"REPO": str(repo)}))
    assert ("bottleneck" in printed, "clear F401" in printed) == (True, True)
    assert (tmp_path / "all.html").exists()

    shutil.rmtree(tmp_path / "backedge-work")
    run_page("clusters.md", only="corpus merge")
    with open_corpus(tmp_path / "backedge-work") as merged:
        assert merged.size()


def test_findings(run_page, tmp_path):
    shutil.copy(CASES / "bugs" / "comprehension_raises.py", tmp_path / "script.py")
    (tmp_path / "backedge.toml").write_text('fuzz.target = "3.13.0"')
    with open_findings(tmp_path / "backedge-work", create=True) as store:
        finding, _ = store.add(sample({"star"}))
    run_page("findings.md", {r"\bID\b": finding})
    assert (tmp_path / "small.py").read_text().count("\n") < 8


def test_fuzzing(run_page, cli, tmp_path):
    stock_corpus(cli, tmp_path, "3.15.1")
    shutil.copy(CASES / "bugs" / "star_call_code_swap.py", tmp_path / "script.py")
    run_page("fuzzing.md", {"lineage 12": "lineage 1"})
    assert list((tmp_path / "exported").iterdir())


def test_bugs(run_page, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    assert "JIT on" in "".join(run_page("bugs.md"))


@needs("jq")
def test_logs(run_page, tmp_path):
    configure_logging(tmp_path / "backedge-work/log.jsonl")
    structlog.get_logger().info("stats", per_second=1.5)
    assert '"per_second":1.5' in "".join(run_page("logs.md", {"tail -F": "tail"}))


@needs("dot")
def test_index(run_page, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/shop.py").write_text(SHOP)
    assert '"shop.function"' in "".join(run_page("index.md"))


def test_improve(run_page, tmp_path):
    make_repo(tmp_path, unused_imports(1) | ambiguous_names(3))
    (tmp_path / "backedge.toml").write_text(NO_TESTS)
    with ScriptedModel(rename_l) as model:
        # The SDK sends to its maker unless this variable says otherwise.
        server = {"ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"), "ANTHROPIC_API_KEY": "none"}
        run_page("improve.md", {r"http://\S+": model.url}, **server)
    assert ["head" in (tmp_path / f"part{n}.py").read_text() for n in range(3)] == [True, True, False]


@pytest.mark.long
@needs("jq")
def test_config(run_page, tmp_path):
    log = tmp_path / "backedge-work/log.jsonl"
    with running(tmp_path, "fuzz"):
        logged(log, "fuzz_started")
        run_page("config.md", {"backedge tune": "backedge tune --duration 5s"})
        assert logged(log, "budget_applied")[0]["budget"]["workers"] > 0


@pytest.mark.long
def test_model(cli, tmp_path):
    log = tmp_path / "backedge-work/log.jsonl"
    with ScriptedModel(model_replies.fenced(model_replies.AUGMENTED_SLICE)) as model:
        config = re.sub(r'http://[^"]+', model.url, blocks_in("model.md", "toml")[0])
        (tmp_path / "backedge.toml").write_text(config)
        with running(tmp_path, "fuzz", "--target", "3.15.1") as process:
            wait_until(lambda: read_events(log, "model_reply"), seconds=240)
            process.terminate()
            process.communicate()
    assert as_json(cli("status", "--json"))["model"]["tokens"] > 0


@pytest.mark.long
def test_clusters(run_page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    changes = {
        "dask scheduler": f"dask scheduler --port {port}",
        ":8786": f":{port}",
        "duration 1s": "duration 40s",
    }
    run_page("clusters.md", changes, only="dask |--cluster")
    with open_corpus(tmp_path / "backedge-work") as store:
        assert store.size()
