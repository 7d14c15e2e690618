"""One life of an actor: start, handle messages until it fails or its mailbox is sealed, stop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Generic, TypeVar

import anyio
import structlog
from anyio.abc import TaskGroup

from supervisor.errors import Refusal
from supervisor.mailbox import Envelope, Mailbox

M = TypeVar("M")

STOP_SECONDS = 1.0  # for one actor's clean-up; the whole tree has 3 s


class Actor(ABC, Generic[M]):
    """Built anew for each life, so whatever must survive a failure belongs in a store.

    `log`, `mailbox`, `tasks` (background work, which ends with this life and whose failure is the actor's)
    and `resources` (closed when this life ends) are set before `start`.
    """

    concurrency = 1  # messages handled at once
    drain_seconds = 0.0  # how long queued messages may still be handled when the tree stops

    log: structlog.typing.FilteringBoundLogger
    mailbox: Mailbox[M]
    tasks: TaskGroup
    resources: ExitStack

    async def start(self) -> None:
        """Recover state. Later children start only after this returns."""

    @abstractmethod
    async def receive(self, message: M) -> object:
        """Handle a message and return its answer.

        A `Refusal` goes to the asker and the actor lives on. Any other exception ends this life.
        """

    async def stop(self) -> None:
        """Clean up. Runs however this life ends, even if `start` failed, shielded from cancellation."""


async def live(actor: Actor[M], mailbox: Mailbox[M], started: Callable[[], None]) -> None:
    actor.mailbox = mailbox
    actor.log = structlog.get_logger().bind(actor=mailbox.name)
    with ExitStack() as actor.resources:
        try:
            async with anyio.create_task_group() as actor.tasks:
                await actor.start()
                started()
                await _serve(actor, mailbox)
                actor.tasks.cancel_scope.cancel()
        finally:
            with anyio.move_on_after(STOP_SECONDS, shield=True):
                await actor.stop()


async def _serve(actor: Actor[M], mailbox: Mailbox[M]) -> None:
    vacancies = anyio.Semaphore(actor.concurrency, fast_acquire=True)
    unanswered: set[Envelope[M]] = set()

    async def handle(envelope: Envelope[M]) -> None:
        began = anyio.current_time()
        try:
            envelope.settle(await actor.receive(envelope.message))
        except Exception as error:
            if not (isinstance(error, Refusal) and envelope.settled):
                unanswered.remove(envelope)
                mailbox.bury(envelope, repr(error), loudly=True)
                raise
            envelope.settle(failure=error)
        finally:
            mailbox.busy_seconds += anyio.current_time() - began
        mailbox.handled += 1
        unanswered.remove(envelope)
        vacancies.release()

    try:
        async with anyio.create_task_group() as handlers:
            while True:
                await vacancies.acquire()
                try:
                    envelope = await mailbox.outlet.receive()
                except anyio.EndOfStream:
                    return
                unanswered.add(envelope)
                handlers.start_soon(handle, envelope)
    finally:
        for envelope in unanswered:
            mailbox.bury(envelope, "interrupted")
