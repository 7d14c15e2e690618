"""StatsActor: a run's totals, their time series, and the load on each actor."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import anyio

from actors.stats.load import LoadMeter, with_nodes
from actors.stats.store import FILE, Numbers, StatsStore
from messages.cluster import Loads
from messages.fuzz import Count, MeasureLoads, NodeLoads, StatsMessage, Totals
from supervisor.actor import Actor
from supervisor.budget import Share
from supervisor.mailbox import Mailbox
from supervisor.stores import explained

ALWAYS = ("seconds", "programs", "reached_jit", "valid", "uops", "pairs", "corpus", "findings", "restarts")
LOG_SECONDS = 10.0
# Points are this far apart, in seconds or as a share of the run so far, so a long run's series stays small.
LEAST_INTERVAL, RELATIVE_INTERVAL = 1.0, 0.01


class StatsActor(Actor[StatsMessage]):
    drain_seconds = 0.3

    def __init__(
        self, workdir: Path, run: int, began: float, watched: Sequence[Mailbox[Any]], workers: Share
    ) -> None:
        self._workdir = workdir
        self._run = run
        self._began = began
        self._watched = watched
        self._workers = workers
        self._meter = LoadMeter(watched, anyio.current_time())
        self._nodes: Sequence[Loads] = ()

    async def start(self) -> None:
        self.resources.enter_context(explained(self._workdir / FILE))
        self._store = self.resources.enter_context(closing(StatsStore(self._workdir)))
        self._totals: Numbers = dict.fromkeys(ALWAYS, 0) | self._store.runs()[-1].totals
        self.resources.enter_context(self._store.under_way(self._run))
        self.resources.callback(self._add_point)
        self.tasks.start_soon(self._keep_series)
        self.tasks.start_soon(self._log_now_and_then)

    async def receive(self, message: StatsMessage) -> object:
        match message:
            case Count(added, levels):
                for name, amount in added.items():
                    self._totals[name] = self._totals.get(name, 0) + amount
                self._totals.update(levels)
                self._store.update(self._run, self._current())
            case Totals():
                return dict(self._current())
            case MeasureLoads():
                return self._loads()
            case NodeLoads(nodes):
                self._nodes = nodes
        return None

    def _loads(self) -> dict[str, Numbers]:
        return with_nodes(self._meter.read(anyio.current_time()), self._nodes)

    def _current(self) -> Numbers:
        self._totals["seconds"] = round(anyio.current_time() - self._began, 2)
        self._totals["restarts"] = sum(mailbox.restarts for mailbox in self._watched)
        self._totals["workers"] = self._workers.total
        return self._totals

    def _add_point(self) -> None:
        self._store.update(self._run, self._current(), self._loads())
        self._store.extend_series(self._run, self._totals)

    async def _keep_series(self) -> None:
        while True:
            await anyio.sleep(max(LEAST_INTERVAL, self._totals["seconds"] * RELATIVE_INTERVAL))
            self._add_point()

    async def _log_now_and_then(self) -> None:
        while True:
            before = dict(self._current())
            await anyio.sleep(LOG_SECONDS)
            rate = (self._current()["programs"] - before["programs"]) / LOG_SECONDS
            self._store.update(self._run, self._totals, loads := self._loads())
            self.log.info("stats", per_second=round(rate, 1), **self._totals, actors=loads)
