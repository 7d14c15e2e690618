"""Supervision, after Erlang/OTP.

Children start in order and stop in reverse. One that ends is restarted as its `Restart` says, after a
back-off; under rest-for-one, so are the children after it. More than `max_restarts` within `period`
seconds escalates: the supervisor stops its children and raises. Trees nest through `task`, whose
function may run a supervisor of its own.
"""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeVar

import anyio
import structlog
from anyio.abc import TaskGroup

from supervisor.actor import Actor, live
from supervisor.errors import Refusal, TooManyRestarts
from supervisor.mailbox import Mailbox

M = TypeVar("M")


class Restart(Enum):
    PERMANENT = auto()  # whenever it ends
    TRANSIENT = auto()  # only when it fails
    TEMPORARY = auto()  # never


class Strategy(Enum):
    ONE_FOR_ONE = auto()
    REST_FOR_ONE = auto()


@dataclass(frozen=True)
class Policy:
    strategy: Strategy = Strategy.ONE_FOR_ONE
    max_restarts: int = 12
    period: float = 30.0
    first_backoff: float = 0.05
    max_backoff: float = 2.0


@dataclass(eq=False)
class Child:
    name: str
    run: Callable[[Callable[[], None]], Awaitable[None]]
    restart: Restart
    mailbox: Mailbox[Any] | None = None
    drain_seconds: float = 0.0
    failure: Exception | None = None
    current: "_Life | None" = None
    restarted_at: list[float] = field(default_factory=list)


def actor(mailbox: Mailbox[M], build: Callable[[], Actor[M]], restart: Restart = Restart.PERMANENT) -> Child:
    async def run(started: Callable[[], None]) -> None:
        instance = build()
        child.drain_seconds = instance.drain_seconds
        await live(instance, mailbox, started)

    child = Child(mailbox.name, run, restart, mailbox)
    return child


def task(name: str, work: Callable[[], Awaitable[object]], restart: Restart = Restart.TRANSIENT) -> Child:
    async def run(started: Callable[[], None]) -> None:
        started()
        await work()

    return Child(name, run, restart)


class _Life:
    def __init__(self) -> None:
        self.scope = anyio.CancelScope(shield=True)  # only the supervisor ends it, so that order holds
        self.launched = anyio.Event()
        self.ended = anyio.Event()
        self.dismissed = False


class Supervisor:
    def __init__(self, children: Sequence[Child], policy: Policy, tasks: TaskGroup) -> None:
        self.children = children
        self._policy = policy
        self._tasks = tasks
        self._ended: deque[Child] = deque()
        self._wake = anyio.Event()
        self._restarts: deque[float] = deque()

    @property
    def restarts(self) -> int:
        return sum(child.mailbox.restarts for child in self.children if child.mailbox)

    async def start(self, children: Sequence[Child]) -> None:
        for child in children:
            child.failure, child.current = None, _Life()
            self._tasks.start_soon(self._run, child, child.current)
            await child.current.launched.wait()
            if isinstance(child.failure, Refusal) and child.restart is not Restart.TEMPORARY:
                raise child.failure

    async def stop(self, children: Sequence[Child], *, for_good: bool) -> None:
        for child in reversed(children):
            if life := child.current:
                life.dismissed = True
                if for_good and child.mailbox:
                    child.mailbox.seal()
                life.scope.deadline = anyio.current_time() + (child.drain_seconds if for_good else 0)
                await life.ended.wait()
                child.current = None
            if for_good and child.mailbox:
                child.mailbox.close()

    async def _run(self, child: Child, life: _Life) -> None:
        try:
            with life.scope:
                await child.run(life.launched.set)
        except Exception as error:
            child.failure = first_cause(error)
            trace = None if isinstance(child.failure, Refusal) else child.failure
            _log(child).error("actor_failed", error=repr(child.failure), exc_info=trace)
        finally:
            life.launched.set()
            life.ended.set()
        if not life.dismissed:
            self._ended.append(child)
            self._wake.set()

    async def watch(self) -> None:
        while True:
            await self._wake.wait()
            self._wake = anyio.Event()
            while self._ended:
                child = self._ended.popleft()
                if child.current and child.current.ended.is_set():  # else rest-for-one already replaced it
                    await self._react(child)

    async def _react(self, child: Child) -> None:
        if child.restart is Restart.TEMPORARY or (child.restart is Restart.TRANSIENT and not child.failure):
            await self.stop([child], for_good=True)
            return
        if isinstance(child.failure, Refusal):
            raise child.failure
        backoff = self._count_restart(child)
        affected = [child]
        if self._policy.strategy is Strategy.REST_FOR_ONE:
            affected += [later for later in self.children[self.children.index(child) + 1 :] if later.current]
        await self.stop(affected, for_good=False)
        await anyio.sleep(backoff)
        for each in affected:
            if each.restart is Restart.TEMPORARY:
                await self.stop([each], for_good=True)
                continue
            if each.mailbox:
                each.mailbox.restarts += 1
            _log(each).warning("actor_restarted", backoff=backoff, because_of=child.name)
            await self.start([each])

    def _count_restart(self, child: Child) -> float:
        """Return the back-off, which doubles with each recent restart of this child."""
        policy, now = self._policy, anyio.current_time()
        self._restarts.append(now)
        while self._restarts[0] < now - policy.period:
            self._restarts.popleft()
        if len(self._restarts) > policy.max_restarts:
            raise TooManyRestarts(
                f"more than {policy.max_restarts} restarts in {policy.period:g} s; "
                f"the last was {child.name}: {child.failure!r}"
            )
        child.restarted_at = [*(when for when in child.restarted_at if when >= now - policy.period), now]
        return min(policy.first_backoff * 2.0 ** (len(child.restarted_at) - 1), policy.max_backoff)


def _log(child: Child) -> structlog.typing.FilteringBoundLogger:
    log: structlog.typing.FilteringBoundLogger = structlog.get_logger().bind(actor=child.name)
    return log


def first_cause(error: Exception) -> Exception:
    """The exception that matters in a nest of task-group wrappers: a `Refusal` if there is one."""
    if not isinstance(error, ExceptionGroup):
        return error
    return first_cause((error.subgroup(Refusal) or error).exceptions[0])


@asynccontextmanager
async def side_by_side() -> AsyncIterator[TaskGroup]:
    """A task group that fails with its `first_cause`, which a plain `except` can catch."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except ExceptionGroup as group:
        cause = first_cause(group)
        raise cause from cause.__cause__


@asynccontextmanager
async def supervise(children: Sequence[Child], policy: Policy | None = None) -> AsyncIterator[Supervisor]:
    """Run the children for as long as the body runs. Escalation cancels the body, and raises here."""
    async with side_by_side() as lives:
        supervisor = Supervisor(children, policy or Policy(), lives)
        try:
            await supervisor.start(children)
            async with anyio.create_task_group() as watcher:
                watcher.start_soon(supervisor.watch)
                yield supervisor
                watcher.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await supervisor.stop(children, for_good=True)
