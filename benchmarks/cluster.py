"""A real two-worker cluster against a local run, and what coordination costs with simulated workers."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from actors.stats.store import StatsStore
from benchmarks.cluster_simulation import PROGRAMS_PER_CORE
from benchmarks.figures import Figure
from messages.config import Budget

ROOT = Path(__file__).parent.parent
RUN = (sys.executable, str(ROOT / "run.py"))
SIMULATION = (sys.executable, "-m", "benchmarks.cluster_simulation")
TARGET = "3.15.1"
SECONDS = 30
SETTLING_SECONDS, WATCHED_SECONDS = 5, 10

clusters = import_module("tests.clusters")  # by name, because the tests are not type-checked


def fuzz(workdir: Path, seconds: float, *options: str, program: tuple[str, ...] = RUN) -> list[str]:
    flags = [f"--target={TARGET}", f"--workdir={workdir}", f"--duration={seconds}s", "--seed=1", "--json"]
    return [*program, "fuzz", *flags, *options]


def rate_of(command: list[str]) -> float:
    totals = json.loads(subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout)
    return float(totals["programs"] / totals["seconds"])


def coordinator_load(workdir: Path) -> float:
    with closing(StatsStore(workdir)) as store:
        return store.runs()[-1].actors["coordinator"]["busy"]


def real_workers(folder: Path, triage: float) -> Iterator[Figure]:
    folder.mkdir(exist_ok=True)
    (folder / "backedge.toml").write_text(f"[budget]\ntriage = {triage}\n")
    config = f"--config={folder / 'backedge.toml'}"
    local = rate_of(fuzz(folder / "local", SECONDS, config, "--workers=2"))
    with clusters.DaskCluster(folder / "dask") as cluster:
        for _ in range(2):
            cluster.add_worker(nanny=True)
        cluster.wait_for_workers(2)
        rate = rate_of(fuzz(folder / "cluster", SECONDS, config, "--cluster", cluster.address))
    yield Figure(f"two Dask workers, triage = {triage}", rate, "programs/s", "--workers 2", local)
    yield Figure("local run: coordinator's CPU per worker", coordinator_load(folder / "local") / 2, "cores")


def simulated_cores(folder: Path, cores: int) -> Iterator[Figure]:
    workdir, program = folder / f"cores-{cores}", (*SIMULATION, "local", str(folder / "local"))
    rate_of(fuzz(workdir, SETTLING_SECONDS + WATCHED_SECONDS, f"--workers={cores}", program=program))
    with closing(StatsStore(workdir)) as store:  # two real cores take a while to start so many processes
        first, *_, last = store.series(store.runs()[-1].id, since=SETTLING_SECONDS)
    rate = (last["programs"] - first["programs"]) / (last["seconds"] - first["seconds"])
    yield Figure(f"{cores} simulated cores", rate, "programs/s", "never idle", cores * PROGRAMS_PER_CORE)
    yield Figure(f"{cores} simulated cores: coordinator's CPU", coordinator_load(workdir), "cores")


def _totals(workdir: Path) -> dict[str, float]:
    with closing(StatsStore(workdir)) as store:
        return next((run.totals for run in store.runs()), {})


def simulated_cluster(folder: Path, workers: int, cores: int) -> Iterator[Figure]:
    name, workdir = f"{workers} simulated workers of {cores} cores", folder / f"workers-{workers}"
    workdir.mkdir()
    with clusters.DaskCluster(folder / f"dask-{workers}") as cluster:
        arguments = (folder / "local", cluster.address, str(workers), str(cores))
        cluster.start(*SIMULATION[1:], "workers", *arguments, env={"PYTHONPATH": str(ROOT)})
        cluster.wait_for_workers(workers)
        command = fuzz(workdir, 3600, "--cluster", cluster.address)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            try:
                clusters.wait_until(lambda: _totals(workdir).get("cluster_cores") == workers * cores)
                time.sleep(SETTLING_SECONDS)
                processes = {"coordinator": run, "Dask scheduler": cluster.scheduler}
                watched = {role: psutil.Process(process.pid) for role, process in processes.items()}
                before: dict[str, Any] = _totals(workdir)
                for process in watched.values():
                    process.cpu_percent()
                time.sleep(WATCHED_SECONDS)
                loads = {role: process.cpu_percent() / 100 for role, process in watched.items()}
                after = _totals(workdir)
            finally:
                run.terminate()
    seconds = after["seconds"] - before["seconds"]
    rate = (after["programs"] - before["programs"]) / seconds
    yield Figure(name, rate, "programs/s", "all reported", workers * cores * PROGRAMS_PER_CORE)
    yield Figure(f"{name}: merged", (after["corpus"] - before["corpus"]) / seconds, "entries/s")
    yield from (Figure(f"{name}: {role}'s CPU", load, "cores") for role, load in loads.items())


def merging(folder: Path) -> Iterator[Figure]:
    def timed(*arguments: object) -> tuple[float, dict[str, int]]:
        began = time.perf_counter()
        command = [*RUN, "corpus", *map(str, arguments), "--json"]
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        return time.perf_counter() - began, result

    timed("export", folder / "scripts", "--workdir", folder / "local")
    rerunning, _ = timed("import", folder / "scripts", "--workdir", folder / "imported", "--target", TARGET)
    seconds, gained = timed("merge", folder / "local", "--workdir", folder / "merged")
    yield Figure(f"corpus merge, {gained['entries']:,} entries", seconds, "s", "corpus import", rerunning)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In so short a run, what a bug happens to cost to reduce can outweigh all that the cluster does.
        yield from real_workers(folder / "with-triage", Budget().triage)
        yield from real_workers(folder, 0)  # its local run is what the simulations replay
        yield from simulated_cores(folder, 32)
        yield from simulated_cluster(folder, 32, 32)
        yield from merging(folder)
