"""`fuzz --cluster`: the coordinator keeps a node on each Dask worker, and takes turns with each.

In a turn the node gets what is new in the work directory, and answers with what is new to the coordinator.
Nodes never wait for a turn, so a slow coordinator costs freshness and not programs. A node that is lost is
replaced by a new one, which starts from the work directory: only its last turn's worth is gone.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from random import Random

import anyio
import msgspec
import structlog
from anyio.abc import TaskGroup

from actors.corpus.store import build_of
from commands.jobs.cluster_dask import Connection, NodeEnded, WorkerLost, connected
from commands.jobs.cluster_link import Link
from commands.jobs.fuzz_tree import Fuzzer
from commands.jobs.workdir import open_corpus, open_findings
from commands.output import printable, say
from commands.runtime import Runtime
from commands.settings import with_flags
from messages.cluster import Greeting, Parcel, Report, Turn
from messages.config import Budget
from messages.fuzz import MOST_WAITING, Count, NodeLoads
from messages.fuzz_settings import FuzzJob
from messages.records import Setup
from supervisor import pythons
from supervisor.errors import JobFailed

ROSTER_SECONDS = 1.0
# Turns are at least this far apart, and further in a large cluster, so that their cost does not grow.
TURN_SECONDS, TURNS_PER_SECOND = 2.0, 25
PATIENCE_SECONDS, PATIENCE_TURNS = 30.0, 3  # a node ends after this much silence, and this many missed turns
LAST_TURN_SECONDS, INTERRUPTED_SECONDS = 20.0, 1.0
FIRST_BACKOFF, MAX_BACKOFF = 1.0, 60.0
FRUITLESS_STARTS = 3  # of nodes that ran no program, after which a worker is left out

REPORTS = msgspec.msgpack.Decoder(Report)
WEIGHTS: defaultdict[str, list[float]] = defaultdict(list)  # of the jobs that use each cluster now


class Cluster:
    def __init__(
        self, connection: Connection, job: FuzzJob, runtime: Runtime, tasks: TaskGroup, stores: ExitStack
    ) -> None:
        self._connection = connection
        self._job = job
        self._runtime = runtime
        self._tasks = tasks
        self._stores = stores
        self._log = structlog.get_logger().bind(actor="cluster")
        self._seeds = Random(job.seed if job.seed >= 0 else secrets.randbits(32))
        self._present: dict[str, anyio.CancelScope] = {}
        self._refused: set[str] = set()
        self._links: dict[str, Link] = {}
        self._anyone_ready = anyio.Event()
        self._attached = anyio.Event()
        self._finishing = anyio.Event()

    async def prepare(self, setup: Setup) -> None:
        """Returns when a worker is ready to fuzz; at once if the cluster has none yet."""
        self._setup = setup
        await self._call_roll()
        self._tasks.start_soon(self._keep_roster)
        if not self._present:
            say(f"{self._connection.address} has no workers yet. They are put to work as they join.")
        while self._present and not (self._anyone_ready.is_set() or self._runtime.stopping.is_set()):
            with anyio.move_on_after(ROSTER_SECONDS):
                await self._anyone_ready.wait()

    def attach(self, tree: Fuzzer) -> None:
        """Let the nodes start fuzzing, and merge what they report into this tree."""
        self._tree = tree
        self._corpus = self._stores.enter_context(open_corpus(Path(self._job.workdir)))
        self._findings = self._stores.enter_context(open_findings(Path(self._job.workdir)))
        self._attached.set()

    async def finish(self) -> None:
        """Take a last turn with each node."""
        self._finishing.set()
        interrupted = self._runtime.stopping.is_set()
        with anyio.move_on_after(INTERRUPTED_SECONDS if interrupted else LAST_TURN_SECONDS):
            while self._links:  # noqa: ASYNC110 - once in a run
                await anyio.sleep(0.01)
        for scope in self._present.values():
            scope.cancel()
        if not (interrupted or self._anyone_ready.is_set()):
            raise JobFailed(f"no worker joined {self._connection.address} in time, so nothing was fuzzed")

    async def _keep_roster(self) -> None:
        while True:
            await anyio.sleep(ROSTER_SECONDS)
            await self._call_roll()

    async def _call_roll(self) -> None:
        workers = await self._connection.workers()
        if self._finishing.is_set():
            return
        for worker in self._present.keys() - workers.keys():
            self._present.pop(worker).cancel()
            self._refused.discard(worker)
            self._log.warning("cluster_worker_left", worker=worker)
        for worker in workers.keys() - self._present.keys():
            self._present[worker] = anyio.CancelScope()
            self._tasks.start_soon(self._employ, worker, workers[worker], self._present[worker])
        if self._attached.is_set():
            cores = sum(link.totals.get("workers", 0) for link in self._links.values())
            await self._tree.stats.tell(
                Count(levels={"cluster_workers": len(self._links), "cluster_cores": cores})
            )
            await self._tree.stats.tell(NodeLoads([link.loads for link in self._links.values()]))

    async def _employ(self, worker: str, threads: int, scope: anyio.CancelScope) -> None:
        """Keep a node on the worker for as long as it is there."""
        backoff, fruitless = FIRST_BACKOFF, 0
        with scope:
            while not self._finishing.is_set():
                link = None
                try:
                    await self._greet(worker, threads)
                    await self._attached.wait()
                    link = self._links[worker] = Link(worker, self._tree, self._corpus, self._findings)
                    self._log.info("cluster_worker_joined", worker=worker, threads=threads)
                    await self._take_turns(worker, threads, link)
                    return
                except WorkerLost as error:
                    if link and link.totals.get("programs"):
                        backoff, fruitless = FIRST_BACKOFF, 0
                    else:
                        fruitless += 1
                    if fruitless == FRUITLESS_STARTS or (isinstance(error, NodeEnded) and not link):
                        self._leave_out(worker, str(error))
                        return
                    self._log.warning("cluster_node_lost", worker=worker, error=str(error), backoff=backoff)
                finally:
                    if link and self._links.get(worker) is link:
                        del self._links[worker]
                await anyio.sleep(backoff)
                backoff = min(backoff * 2, MAX_BACKOFF)

    def _leave_out(self, worker: str, reason: str) -> None:
        if reason.startswith("ModuleNotFoundError"):
            reason += ". Install backedge's dependencies in that worker's Python"
        self._refused.add(worker)
        self._log.error("cluster_worker_refused", worker=worker, reason=reason)
        if self._refused >= self._present.keys():
            raise JobFailed(printable(f"no worker of the cluster can fuzz. {worker}: {reason}"))
        say(printable(f"cannot use {worker}: {reason}"))

    @property
    def _interval(self) -> float:
        return max(TURN_SECONDS, len(self._present) / TURNS_PER_SECOND)

    @property
    def _patience(self) -> float:
        return PATIENCE_SECONDS + PATIENCE_TURNS * self._interval

    def _budget(self, threads: int) -> Budget:
        budget = self._runtime.budget.settings
        cores = min(budget.workers or threads, threads, 1024)
        share = self._job.weight / sum(WEIGHTS[self._connection.address])
        return msgspec.structs.replace(budget, workers=max(round(cores * share), 1))

    async def _ask(self, worker: str, message: Greeting | Turn) -> Report:
        return REPORTS.decode(await self._connection.ask_node(worker, msgspec.msgpack.encode(message)))

    async def _greet(self, worker: str, threads: int) -> None:
        target, is_release = self._setup.target, pythons.VERSION.fullmatch(self._job.target or pythons.OLDEST)
        job = with_flags(
            self._job,
            target=target.version if is_release else target.python,  # "3.15" may mean another release there
            seed=self._seeds.getrandbits(62) + 1,  # or all nodes would make the same programs
            **dict.fromkeys(("cluster", "seeds", "repository"), ""),
        )
        await self._connection.start_node(worker)
        greeting = Greeting(
            job, build_of(target), self._setup.confined, self._budget(threads), self._patience
        )
        await self._ask(worker, greeting)
        self._anyone_ready.set()

    async def _take_turns(self, worker: str, threads: int, link: Link) -> None:
        while True:
            last = self._finishing.is_set()
            room = math.ceil(MOST_WAITING / len(self._present)) if last else 0
            turn = Turn(
                Parcel() if last else link.parcel(), self._budget(threads), self._patience, last, room
            )
            await link.merge(await self._ask(worker, turn))
            if last:
                return
            # The jitter keeps nodes that joined together from reporting together.
            with anyio.move_on_after(
                0 if link.outbox.has_more else self._interval * self._seeds.uniform(0.5, 1.5)
            ):
                await self._finishing.wait()


@asynccontextmanager
async def cluster_for(job: FuzzJob, runtime: Runtime) -> AsyncIterator[Cluster]:
    async with connected(job.cluster.strip()) as connection:
        with ExitStack() as stores:
            WEIGHTS[connection.address].append(job.weight)
            stores.callback(WEIGHTS[connection.address].remove, job.weight)
            async with anyio.create_task_group() as tasks:
                yield Cluster(connection, job, runtime, tasks, stores)
                tasks.cancel_scope.cancel()
