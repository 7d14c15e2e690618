"""A command that is still running."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from actors.stats.store import StatsStore
from tests.conftest import ROOT, read_events


@contextmanager
def running(folder, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([sys.executable, ROOT / "run.py", *arguments], cwd=folder, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(probe):
    deadline = time.monotonic() + 90
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def logged(log, name, count=1):
    """Wait for so many events with this name, and return them."""
    return eventually(lambda: len(found := read_events(log, name)) >= count and found)


def has_counted(workdir, name="programs"):
    if not (workdir / "corpus.db").exists():
        return False
    with closing(StatsStore(workdir)) as store:
        return bool(store.runs()[-1].totals.get(name))


def interrupted(process):
    """Press Ctrl-C, and return the JSON result."""
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors, errors
    return json.loads(output)
