import subprocess

import pytest

from supervisor import pythons


@pytest.mark.long
def test_an_empty_cache_is_filled_without_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKEDGE_CACHE", str(tmp_path))
    version, python = pythons.ensure("3.14.0")
    assert subprocess.check_output([python, "--version"], text=True).split() == ["Python", version]
    assert pythons.installed() == {"3.14.0": python}
