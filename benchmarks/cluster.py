"""A real two-worker cluster against a local run, and what coordination costs with simulated workers."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

from actors.stats.store import Run, StatsStore
from benchmarks.cluster_simulation import PROGRAMS_PER_CORE
from benchmarks.figures import Figure

ROOT = Path(__file__).parent.parent
RUN = (sys.executable, str(ROOT / "run.py"))
SIMULATION = (sys.executable, "-m", "benchmarks.cluster_simulation")
TARGET = "3.15.1"
SECONDS, SEEDS = 60, (1, 2, 3)
RECORDING = f"local-{SEEDS[0]}"  # the run that the simulations replay
SETTLING_SECONDS, WATCHED_SECONDS = 5, 10

clusters = import_module("tests.clusters")  # by name, because the tests are not type-checked


def fuzz(
    workdir: Path, seconds: float, *options: str, program: tuple[str, ...] = RUN, seed: int = 1
) -> list[str]:
    flags = [f"--target={TARGET}", f"--workdir={workdir}", f"--duration={seconds}s", f"--seed={seed}"]
    return [*program, "fuzz", *flags, "--json", *options]


def run(command: list[str]) -> None:
    subprocess.run(command, capture_output=True, check=True, cwd=ROOT)


def last_run(workdir: Path) -> Run:
    with closing(StatsStore(workdir)) as store:
        return store.runs()[-1]


def locally(folder: Path, seed: int) -> Run:
    run(fuzz(folder / f"local-{seed}", SECONDS, "--workers=2", seed=seed))
    return last_run(folder / f"local-{seed}")


def on_dask(folder: Path, seed: int) -> tuple[Run, float]:
    """With the cores that Dask's own processes took. They are gone while a local run is timed."""
    with clusters.DaskCluster(folder / f"dask-{seed}") as cluster:
        nannies = [psutil.Process(cluster.add_worker(nanny=True).pid) for _ in range(2)]
        cluster.wait_for_workers(2)
        dask = [psutil.Process(cluster.scheduler.pid), *nannies, *(p for n in nannies for p in n.children())]
        for process in dask:
            process.cpu_percent()
        run(fuzz(folder / f"cluster-{seed}", SECONDS, "--cluster", cluster.address, seed=seed))
        return last_run(folder / f"cluster-{seed}"), sum(process.cpu_percent() for process in dask) / 100


def rate_of(runs: Sequence[Run]) -> float:
    return fmean(each.totals["programs"] / each.totals["seconds"] for each in runs)


def load_of(runs: Sequence[Run], actor: str) -> float:
    return fmean(each.actors[actor]["busy"] for each in runs)


def real_workers(folder: Path) -> Iterator[Figure]:
    """Runs differ by what they happen to find, and machines drift, so pairs take turns in going first."""
    local, remote, dask = [], [], []
    for seed in SEEDS:
        if seed % 2:
            local.append(locally(folder, seed))
        result, cores = on_dask(folder, seed)
        remote.append(result)
        dask.append(cores)
        if not seed % 2:
            local.append(locally(folder, seed))
        name = f"two Dask workers, seed {seed}"
        yield Figure(name, rate_of(remote[-1:]), "programs/s", "--workers 2", rate_of(local[-1:]))
    yield Figure("two Dask workers", rate_of(remote), "programs/s", "--workers 2", rate_of(local))
    triage, local_triage = (load_of(runs, "crash") for runs in (remote, local))
    yield Figure("two Dask workers: triage", triage, "workers", "--workers 2", local_triage)
    yield Figure("two Dask workers: Dask's own CPU", fmean(dask), "cores")
    yield Figure("local run: coordinator's CPU per worker", load_of(local, "coordinator") / 2, "cores")


def simulated_cores(folder: Path, cores: int) -> Iterator[Figure]:
    workdir, program = folder / f"cores-{cores}", (*SIMULATION, "local", str(folder / RECORDING))
    run(fuzz(workdir, SETTLING_SECONDS + WATCHED_SECONDS, f"--workers={cores}", program=program))
    with closing(StatsStore(workdir)) as store:  # two real cores take a while to start so many processes
        first, *_, last = store.series(store.runs()[-1].id, since=SETTLING_SECONDS)
    rate = (last["programs"] - first["programs"]) / (last["seconds"] - first["seconds"])
    yield Figure(f"{cores} simulated cores", rate, "programs/s", "never idle", cores * PROGRAMS_PER_CORE)
    yield Figure(
        f"{cores} simulated cores: coordinator's CPU", load_of([last_run(workdir)], "coordinator"), "cores"
    )


def _totals(workdir: Path) -> dict[str, float]:
    with closing(StatsStore(workdir)) as store:
        return next((run.totals for run in store.runs()), {})


def simulated_cluster(folder: Path, workers: int, cores: int) -> Iterator[Figure]:
    name, workdir = f"{workers} simulated workers of {cores} cores", folder / f"workers-{workers}"
    workdir.mkdir()
    with clusters.DaskCluster(folder / f"dask-{workers}") as cluster:
        arguments = (folder / RECORDING, cluster.address, str(workers), str(cores))
        cluster.start(*SIMULATION[1:], "workers", *arguments, env={"PYTHONPATH": str(ROOT)})
        cluster.wait_for_workers(workers)
        command = fuzz(workdir, 3600, "--cluster", cluster.address)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as coordinator:
            try:
                clusters.wait_until(lambda: _totals(workdir).get("cluster_cores") == workers * cores)
                time.sleep(SETTLING_SECONDS)
                processes = {"coordinator": coordinator, "Dask scheduler": cluster.scheduler}
                watched = {role: psutil.Process(process.pid) for role, process in processes.items()}
                before: dict[str, Any] = _totals(workdir)
                for process in watched.values():
                    process.cpu_percent()
                time.sleep(WATCHED_SECONDS)
                loads = {role: process.cpu_percent() / 100 for role, process in watched.items()}
                after = _totals(workdir)
            finally:
                coordinator.terminate()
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

    timed("export", folder / "scripts", "--workdir", folder / RECORDING)
    rerunning, _ = timed("import", folder / "scripts", "--workdir", folder / "imported", "--target", TARGET)
    seconds, gained = timed("merge", folder / RECORDING, "--workdir", folder / "merged")
    yield Figure(f"corpus merge, {gained['entries']:,} entries", seconds, "s", "corpus import", rerunning)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from real_workers(folder)
        yield from simulated_cores(folder, 32)
        yield from simulated_cluster(folder, 32, 32)
        yield from merging(folder)
