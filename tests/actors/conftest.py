from contextlib import closing

import pytest

from actors.executor.lab import Lab


@pytest.fixture
def lab(tmp_path):
    with closing(Lab(tmp_path / "scratch")) as lab:
        yield lab
