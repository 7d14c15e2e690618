import os
import pty
import re
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest

from supervisor import pythons
from tests.fuzzing import ROOT, target
from tests.repositories import commit, git, make_repo, subjects, unused_imports

COLOUR = re.compile(rb"\x1b\[(\d+;)*(3|4|9|10)[0-8](;\d+)*m")


def test_shell_completion_offers_commands_and_options(tmp_path):
    def complete(words):
        asked = {
            "_RUN.PY_COMPLETE": "complete_bash",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return subprocess.check_output(
            [sys.executable, ROOT / "run.py"], env=os.environ | asked, text=True
        ).split()

    assert complete("backedge fi") == ["findings"]
    assert complete("backedge fuzz --dur") == ["--duration"]


def test_help_loads_no_runtime():
    command = [sys.executable, "-X", "importtime", ROOT / "run.py", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported
    assert not [name for name in ("anyio", "structlog", "actors") if f" {name}\n" in imported]


def on_a_terminal(folder, *arguments, **variables):
    ours, theirs = pty.openpty()
    env = {name: text for name, text in os.environ.items() if "COLOR" not in name}
    command, shown = [sys.executable, ROOT / "run.py", *arguments], b""
    with subprocess.Popen(
        command, cwd=folder, env=env | {"TERM": "xterm"} | variables, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        with suppress(OSError):  # the other end has closed
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
    os.close(ours)
    return shown


def test_colour_is_only_for_a_terminal_that_wants_it(cli, tmp_path):
    (tmp_path / "script.py").write_text("print(1)")
    command = ("reduce", "script.py", "--target", target("3.15.1").python)  # it shows a spinner
    assert COLOUR.search(on_a_terminal(tmp_path, *command))
    assert not COLOUR.search(on_a_terminal(tmp_path, *command, NO_COLOR="1"))
    assert "\x1b" not in cli(*command, status=2).stderr


def test_a_pipe_that_closes_early_is_no_error():
    command = [sys.executable, ROOT / "run.py", "mutate"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("command", ["fuzz", "improve"])
def test_on_another_platform_a_job_says_so_in_one_line(tmp_path, command):
    # The libraries are loaded first, since they would believe it too.
    loaded = "import sys, run, zoneinfo, anyio._backends._trio, commands.jobs.fuzz, commands.jobs.improve"
    done = subprocess.run(
        [sys.executable, "-c", f"{loaded}; sys.platform = 'sunos5'; run.main()", command],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode > 0, done.stderr.count("\n"), "Linux" in done.stderr) == (True, 1, True)


@pytest.mark.long
@pytest.mark.parametrize(("source", "host", "user"), [("wheel", "newest", 0), ("git", "ours", 1000)])
def test_an_installed_copy_runs_all_three_jobs_beside_supervisord(tmp_path, source, host, user):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout

    def backedge(*arguments):
        return run("unshare", f"--map-user={user}", f"--map-group={user}", "venv/bin/backedge", *arguments)

    if subprocess.run(["unshare", f"--map-user={user}", "true"], capture_output=True).returncode:
        pytest.skip("cannot act as another user here")
    run(
        pythons.ensure(pythons.newest_release())[1] if host == "newest" else sys.executable,
        "-m",
        "venv",
        "venv",
    )
    if source == "git":
        names = git(ROOT, "ls-files").splitlines()
        commit(make_repo(tmp_path / "clone", {}), {name: (ROOT / name).read_bytes() for name in names})
        package = f"git+{(tmp_path / 'clone').as_uri()}"
    else:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        (package,) = tmp_path.glob("*.whl")
        with zipfile.ZipFile(package) as archive:
            assert {name.partition("/")[0].partition("-")[0] for name in archive.namelist()} == {"backedge"}
    run("venv/bin/pip", "install", "-c", ROOT / "constraints.txt", package, "supervisor", "ruff", "pytest")
    assert '"programs"' in backedge("fuzz", "--target", "3.15.1", "--duration", "2", "--json")
    backedge("report")
    assert '"files"' in backedge("index", ROOT / "syntax", "--db", "index.db", "--json")
    repo = make_repo(tmp_path / "repo", unused_imports(1))
    backedge("improve", repo, "--workdir", "work")
    assert len(subjects(repo)) == 1
    assert run("venv/bin/supervisord", "--version")
