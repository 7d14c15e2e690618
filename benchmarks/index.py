"""The index's speed, as the wall time of whole processes, on Django 5.2 and on ten copies of it."""

import ast
import gc
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from actors.indexer.start import WORKER
from benchmarks.figures import Figure
from supervisor import pythons
from syntax.nodes import NodeCache

RUN = Path(__file__).parent.parent / "run.py"
AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed copy has its bytecode
QUERIES = (
    *("symbols", "symbols Model", "routes", "models", "tasks", "tests", "security", "unused", "complex"),
    *("duplicates", "callers django.urls.reverse", "references django.db.models.Model"),
    *("callees django.db.models.Model.save", "imports django.db.models.base", "importers django.db.models"),
    *("subclasses django.db.models.Field", "cfg django.db.models.Model.save", "impact django.urls.reverse"),
)


def fetched(*requirements: str) -> Path:
    """A folder in the user's cache with these packages installed."""
    site = pythons.cache_folder() / "benchmarks" / "+".join(requirements)
    if not site.exists():
        shutil.rmtree(draft := site.with_name(f"{site.name}.draft"), ignore_errors=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", str(draft)]
        subprocess.run([*install, *requirements], check=True)
        draft.rename(site)
    return site


def backedge(*arguments: object) -> bytes:
    command = [sys.executable, str(RUN), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, env=AS_INSTALLED).stdout


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    backedge(*arguments)
    return time.perf_counter() - began


def parse_floor(folder: Path) -> float:
    """The CPU time that this Python takes just to parse the files."""
    paths = sorted(folder.rglob("*.py"))
    gc.disable()
    began = time.process_time()
    for path in paths:
        ast.parse(path.read_bytes())
    spent = time.process_time() - began
    gc.enable()
    return spent


def cold(folder: Path, database: Path) -> float:
    database.unlink(missing_ok=True)
    return seconds("index", folder, "--db", database)


def watched(folder: Path, database: Path) -> tuple[float, list[float]]:
    """A cold index's time, and the peak megabytes of the writer, and of a reader."""
    database.unlink(missing_ok=True)
    began = time.perf_counter()
    host = psutil.Popen([sys.executable, RUN, "index", folder, "--db", database], stdout=subprocess.DEVNULL)
    peaks: dict[psutil.Process, int] = {}
    while host.poll() is None:
        with suppress(psutil.Error):
            # Looking for children is slow enough to disturb the run, so it ends once both are found.
            for child in host.children() if len(peaks) < 2 else ():
                if WORKER in child.cmdline():
                    peaks.setdefault(child, 0)
            for worker, peak in peaks.items():
                peaks[worker] = max(peak, worker.memory_info().rss)
        time.sleep(0.02)
    if host.returncode:
        raise subprocess.CalledProcessError(host.returncode, host.args)
    return time.perf_counter() - began, [peak / 1e6 for peak in peaks.values()]


def copies(original: Path, folder: Path, count: int) -> Path:
    """Each copy is a package of its own, which imports itself."""
    for number in range(count):
        name = f"django{number or ''}"
        for path in original.rglob("*.py"):
            (copy := folder / name / path.relative_to(original)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(re.sub(rb"\b(from|import) django\b", rb"\1 " + name.encode(), path.read_bytes()))
    return folder


def node_cache_megabytes(original: Path) -> float:
    names = ("db/models/query.py", "db/models/base.py", "db/models/sql/query.py", "contrib/admin/options.py")
    source = "".join((original / name).read_text() for name in names)
    tree = ast.parse(source)
    tracemalloc.start()
    NodeCache(tree)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6 * 10_000 / source.count("\n")


def at_size(label: str, folder: Path, database: Path, peaks: list[float], runs: int) -> Iterator[Figure]:
    """Re-indexing and the queries, on an index that is up to date."""
    edits = []
    for number in range(runs):
        with (folder / "django/shortcuts.py").open("a") as file:
            file.write(f"\ndef added_{number}(): return render()\n")
        edits.append(seconds("index", folder, "--db", database))
    yield Figure(f"{label}: index after one edit", statistics.median(edits), "s")
    times = {
        query: statistics.median(
            seconds("query", *query.split(), "--db", database, "--json") for _ in range(runs)
        )
        for query in QUERIES
    }
    for query in ("symbols", "duplicates"):
        yield Figure(f"{label}: query {query}", times.pop(query), "s")
    slowest = max(times, key=times.__getitem__)
    yield Figure(f"{label}: slowest other query ({slowest.split()[0]})", times[slowest], "s")
    for role, peak in zip(("writer", "reader"), peaks, strict=False):
        yield Figure(f"{label}: peak memory of the {role}", peak, "MB")


def measure() -> Iterator[Figure]:
    pythons.ensure("3.15")
    original = fetched("django==5.2") / "django"
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "index.db")
        pairs = [(cold(original, database), parse_floor(original)) for _ in range(5)]
        once, floor = map(statistics.median, zip(*pairs, strict=True))
        yield Figure("Django: cold index", once, "s", "ast.parse", floor)
        _, peaks = watched(one := copies(original, Path(scratch, "one"), 1), database)
        yield from at_size("Django", one, database, peaks, 3)
        spent, peaks = watched(ten := copies(original, Path(scratch, "ten"), 10), database)
        yield Figure("10 x Django: cold index", spent, "s", "Django", once)
        yield from at_size("10 x Django", ten, database, peaks, 1)
    yield Figure("node cache of 10,000 lines", node_cache_megabytes(original), "MB")
