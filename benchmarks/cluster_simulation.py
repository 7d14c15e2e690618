"""Stand-ins that wait instead of running programs, so that two cores can play many.

`local RECORDING ARGUMENT...` is the command line with its mutator and executor processes simulated.
`workers RECORDING ADDRESS COUNT CORES` is real Dask workers, in one process, with their nodes simulated.
Both replay the corpus of the work directory RECORDING, so that messages have their real sizes.
"""

import os
import sys
import time
from collections.abc import Sequence
from itertools import count
from random import Random
from typing import Any

from messages.records import Batch, BatchResult, Keeper, Parent, Program, Recipe, Setup

PROGRAMS_PER_CORE = 150  # a second; above what a real core does, so the load is not understated
KEPT_PER_SECOND = 50  # by all cores together: a real run's peak, in its first seconds
WORKERS = ("actors.mutator.worker", "actors.executor.worker")
FEATURES_PER_ENTRY = 200
LOADS = {
    actor: {"busy": 0.5, "waiting": 0.5, "queue": 0, "restarts": 0}
    for actor in ("corpus", "mutator", "executor", "crash", "stats", "coordinator")
}

_serial = count()
_random = Random()


def _unique() -> str:
    return f"{os.getpid()}.{next(_serial)}"


def breed(_release: object, parents: Sequence[Parent], size: int, *_: object) -> object:
    chosen = _random.choices(parents, k=size)
    recipe, credited = Recipe("havoc", [("insert", "loop")] * 3), ["havoc", "insert", "loop"]
    return [Program(f"{p.source}# {_unique()}\n", recipe, p.id, credited=credited) for p in chosen], {}


_known: list[str] = []


def run_batch(_scratch: str, _setup: Setup, batch: Batch, newly_known: Sequence[str]) -> BatchResult:
    _known.extend(newly_known)
    size = len(batch.programs)
    time.sleep(size / PROGRAMS_PER_CORE)
    features = [*_random.sample(_known, FEATURES_PER_ENTRY), f"simulated:{_unique()}"]
    keepers = {0: Keeper(batch.programs[0], features, 0.001, [])}  # about KEPT_PER_SECOND on 32 cores
    counts = dict.fromkeys(("programs", "reached_jit", "valid"), size)
    return BatchResult(counts, [1 / PROGRAMS_PER_CORE] * size, keepers, {}, {}, [])


def local(recording: str, *arguments: str) -> None:
    from pathlib import Path
    from unittest.mock import patch

    from commands.jobs.corpus_merge import merge
    from commands.main import run
    from supervisor.launch import worker_command

    def simulated(module: str, python: str) -> list[str]:
        return worker_command("benchmarks.cluster_simulation" if module in WORKERS else module, python)

    async def no_checks(*_: object, **__: object) -> list[object]:
        return []

    workdir = next(each for each in arguments if each.startswith("--workdir=")).partition("=")[2]
    merge([Path(recording)], Path(workdir))
    sys.argv[1:] = arguments
    with (
        patch("supervisor.workers.worker_command", simulated),
        patch("commands.jobs.fuzz.examine", no_checks),
    ):
        run()


def workers(recording: str, address: str, number: str, cores: str) -> None:
    import asyncio
    import hashlib
    from contextlib import closing
    from importlib import import_module
    from pathlib import Path
    from types import SimpleNamespace
    from unittest.mock import patch

    import msgspec

    from actors.corpus.exchange import Outbox
    from actors.corpus.store import CorpusStore, pack
    from commands.jobs.cluster_relay import HEADER
    from messages.cluster import Entry, Parcel, Report

    with closing(CorpusStore(Path(recording))) as store:
        recorded = Outbox(store).everything(-1)

    class Node:
        """It first reports entries that all others report too; then its share of those that are new."""

        def __init__(self) -> None:
            self.stdin, self.stdout = self, asyncio.StreamReader()
            self.stderr = SimpleNamespace(read=asyncio.Event().wait)
            self._turns, self._made, self._began = count(), 0, 0.0

        def write(self, _frame: bytes) -> None:
            message = msgspec.msgpack.encode(self._report(next(self._turns)))
            self.stdout.feed_data(len(message).to_bytes(HEADER) + message)

        def _report(self, turn: int) -> Report:
            if turn <= 1:
                self._began = time.monotonic()
                return Report(Parcel(recorded.names, recorded.entries[:100]) if turn else Parcel())
            seconds = time.monotonic() - self._began
            due = range(self._made, round(seconds * KEPT_PER_SECOND / int(number)))
            self._made += len(due)
            parcel = Parcel([f"simulated:{_unique()}" for _ in due], [self._entry(made) for made in due])
            totals = {"programs": round(seconds * int(cores) * PROGRAMS_PER_CORE), "workers": int(cores)}
            return Report(parcel, totals, loads=LOADS)

        def _entry(self, made: int) -> Entry:
            model = _random.choice(recorded.entries)
            source = f"{model.source}# {_unique()}\n"
            features = model.features + pack([len(recorded.names) + made])
            digest = hashlib.sha256(source.encode()).digest()
            return msgspec.structs.replace(model, digest=digest, source=source, features=features)

        async def drain(self) -> None:
            pass

        def terminate(self) -> None:
            pass

    async def start_node(*_: object, **__: object) -> Node:
        return Node()

    async def serve() -> None:
        # A thousand real workers do not share a process, and its monitors would be all that it has time for.
        quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "10s"}
        import_module("dask").config.set(quiet | {"distributed.admin.system-monitor.interval": "60s"})
        options: dict[str, Any] = {
            "host": "127.0.0.1",
            "dashboard": False,
            "dashboard_address": "127.0.0.1:0",
        }
        options |= {"nthreads": int(cores), "memory_limit": 0, "local_directory": "local"}
        for _ in range(int(number)):
            await import_module("distributed").Worker(address, **options)
        await asyncio.Event().wait()

    with patch("asyncio.create_subprocess_exec", start_node), patch("zipfile.ZipFile.extractall"):
        asyncio.run(serve())


if __name__ == "__main__":
    (local if sys.argv[1] == "local" else workers)(*sys.argv[2:])
