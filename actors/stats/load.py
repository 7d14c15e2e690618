"""How hard each actor has worked lately, and which one holds the run back.

`busy` and `waiting` (for a slot of the budget) are in seconds per second, so 2 is two workers' worth.
The coordinator is the process that runs all the actors; its `busy` is CPU time, and cannot pass about 1.
On a cluster each node has such a process, and the busiest of them goes by `node`.
"""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from time import process_time
from typing import Any, NamedTuple

from actors.stats.store import Numbers
from messages.cluster import Loads
from supervisor.mailbox import CAPACITY, Mailbox

WINDOW_SECONDS = 60.0
COORDINATOR, NODE = "coordinator", "node"
SATURATED = 0.8
LONG_QUEUE = CAPACITY // 2
REMEDIES = {
    "executor": "running programs; more cores would help",
    "mutator": "making programs; more cores would help",
    "crash": "triage; a lower `budget.triage` would leave more for fuzzing",
}
PROCESS_REMEDIES = {COORDINATOR: "a larger `budget.batch_size` would help"}
CLUSTER_PROCESS_REMEDIES = {
    COORDINATOR: "fewer and larger workers would help",
    NODE: "more workers with fewer threads, or a larger `budget.batch_size`, would help",
}


class LoadMeter:
    def __init__(self, watched: Sequence[Mailbox[Any]], now: float) -> None:
        self._watched = watched
        self._readings = deque([(now, self._clocks())])

    def _clocks(self) -> dict[str, tuple[float, float]]:
        clocks = {each.name: (each.busy_seconds, each.waiting_seconds) for each in self._watched}
        return clocks | {COORDINATOR: (process_time(), 0.0)}

    def read(self, now: float) -> dict[str, Numbers]:
        while len(self._readings) > 1 and self._readings[1][0] <= now - WINDOW_SECONDS:
            self._readings.popleft()
        (then, before), clocks = self._readings[0], self._clocks()
        self._readings.append((now, clocks))
        seconds = max(now - then, 0.01)
        loads: dict[str, Numbers] = {}
        for name, (handling, waiting) in clocks.items():
            handled, waited = handling - before[name][0], waiting - before[name][1]
            busy = round(max(handled - waited, 0) / seconds, 3)
            loads[name] = {"busy": busy, "waiting": round(waited / seconds, 3), "queue": 0, "restarts": 0}
        for each in self._watched:
            loads[each.name] |= {"queue": each.depth, "restarts": each.restarts}
        return loads


def with_nodes(own: Mapping[str, Numbers], nodes: Sequence[Loads]) -> dict[str, Numbers]:
    """Work adds up over the nodes. A queue or a process is at its limit when the worst one is."""
    loads = {name: dict(load) for name, load in own.items()}
    for node in nodes:
        for name, load in node.items():
            whole = loads.setdefault(NODE if name == COORDINATOR else name, dict.fromkeys(load, 0))
            for key, value in load.items():
                is_limit = key == "queue" or name == COORDINATOR
                whole[key] = max(whole[key], value) if is_limit else round(whole[key] + value, 3)
    return loads


class Bottleneck(NamedTuple):
    actor: str | None
    reason: str


def bottleneck(loads: Mapping[str, Numbers], totals: Numbers) -> Bottleneck:
    on_cluster = "cluster_workers" in totals
    workers = totals.get("cluster_cores" if on_cluster else "workers")
    if on_cluster and not totals["cluster_workers"]:
        return Bottleneck("cluster", "no worker is fuzzing; start some, or see the log for why they do not")
    if not (loads and workers):
        return Bottleneck(None, "nothing is measured yet")
    busy = defaultdict(float, {name: load["busy"] for name, load in loads.items()})
    for name, remedy in (CLUSTER_PROCESS_REMEDIES if on_cluster else PROCESS_REMEDIES).items():
        if busy[name] >= SATURATED:
            return Bottleneck(name, f"it takes {busy[name]:.0%} of the one core that it can use; {remedy}")
    behind = max(loads, key=lambda name: loads[name]["queue"])
    if loads[behind]["queue"] >= LONG_QUEUE:
        return Bottleneck(behind, f"{loads[behind]['queue']:g} messages wait in its mailbox")
    busy["executor"] = max(busy["executor"] - busy["crash"], 0)  # it runs triage's experiments too
    used = sum(busy[name] for name in REMEDIES) / workers
    if used >= SATURATED:
        name = max(REMEDIES, key=busy.__getitem__)
        return Bottleneck(
            name, f"{min(busy[name] / workers, 1):.0%} of the workers' time goes to {REMEDIES[name]}"
        )
    # A node shares its slots with no other job, and the spare batches of all nodes add up.
    if not on_cluster and sum(loads[name]["waiting"] for name in REMEDIES if name in loads) >= 1:
        return Bottleneck("budget", f"other jobs leave this one {used:.0%} of the workers; see its `weight`")
    return Bottleneck(None, f"the workers are only {used:.0%} busy, and no actor is behind")
