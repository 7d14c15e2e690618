import os
import subprocess
import sys
import zipfile

import pytest

from tests.fuzzing import ROOT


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


@pytest.mark.long
def test_a_wheel_has_one_top_level_name_and_works_beside_supervisord(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.partition("/")[0].partition("-")[0] for name in archive.namelist()} == {"backedge"}
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-c", ROOT / "constraints.txt", wheel, "supervisor")
    assert '"programs"' in run("venv/bin/backedge", "fuzz", "--duration", "2", "--json")
    assert '"files"' in run("venv/bin/backedge", "index", ROOT / "syntax", "--db", "index.db", "--json")
    run("venv/bin/backedge", "report")
    assert run("venv/bin/supervisord", "--version")
