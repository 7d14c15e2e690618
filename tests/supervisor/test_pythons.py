import subprocess
import sys

import pytest

from supervisor import pythons
from tests.fuzzing import ROOT


def test_python_exits_cleanly_right_after_a_failed_request(offline):
    code = "import contextlib, supervisor.pythons as p\nwith contextlib.suppress(p.BadInput): p.available()"
    # Many at once, since the race is lost only on a busy machine.
    runs = [subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, env=offline) for _ in range(16)]
    assert {run.wait() for run in runs} == {0}


@pytest.mark.long
def test_an_empty_cache_is_filled_without_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKEDGE_CACHE", str(tmp_path))
    version, python = pythons.ensure("3.14.0")
    assert subprocess.check_output([python, "--version"], text=True).split() == ["Python", version]
    assert pythons.installed() == {"3.14.0": python}
