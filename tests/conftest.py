import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from supervisor import pythons
from supervisor.logs import configure_logging

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def events(tmp_path_factory):
    """Call it for the log events of this test, all or those with one name."""
    path = tmp_path_factory.mktemp("log") / "log.jsonl"
    configure_logging(path)
    yield lambda name=None: read_events(path, name)
    configure_logging(None)


def read_events(path, name=None):
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [
        event
        for line in lines
        if line.endswith("\n") and name in (None, (event := json.loads(line))["event"])
    ]


@pytest.fixture(scope="session")
def newest_python():
    return pythons.ensure("3.15.1")[1]


@pytest.fixture
def cli(tmp_path):
    """Run the real command line in the test's folder."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, ROOT / "run.py", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, **{"cwd": tmp_path, "timeout": 240, **options}
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def offline(tmp_path):
    """An environment with an empty cache, and a proxy that refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        proxies = {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
        yield os.environ | proxies | {"BACKEDGE_CACHE": str(tmp_path)}
