"""Bounded, typed mailboxes. A mailbox is also its actor's address, and outlives the actor's restarts."""

from collections import deque
from typing import Generic, Protocol, TypeVar, cast

import anyio
import structlog

from supervisor.errors import RequestFailed

M = TypeVar("M")
R_co = TypeVar("R_co", covariant=True)

CAPACITY = 64
DEAD_LETTERS_KEPT = 32  # enough to debug with; messages can be large


class Answerable(Protocol[R_co]):
    """A message whose type says what the answer is."""

    @property
    def answer_type(self) -> R_co | None: ...


class Envelope(Generic[M]):
    def __init__(self, message: M, *, wants_answer: bool) -> None:
        self.message = message
        self.settled = anyio.Event() if wants_answer else None
        self.answer: object = None
        self.failure: Exception | None = None

    def settle(self, answer: object = None, failure: Exception | None = None) -> None:
        self.answer, self.failure = answer, failure
        if self.settled:
            self.settled.set()


class Mailbox(Generic[M]):
    def __init__(self, name: str, capacity: int = CAPACITY) -> None:
        self.name = name
        self._inlet, self.outlet = anyio.create_memory_object_stream[Envelope[M]](capacity)
        self.dead_letters: deque[M] = deque(maxlen=DEAD_LETTERS_KEPT)
        self.restarts = 0
        self.handled = 0
        self.busy_seconds = 0.0
        self.waiting_seconds = 0.0

    @property
    def depth(self) -> int:
        statistics = self._inlet.statistics()
        return statistics.current_buffer_used + statistics.tasks_waiting_send

    async def tell(self, message: M) -> None:
        """Queue a message, waiting while the mailbox is full."""
        await self._post(Envelope(message, wants_answer=False))

    async def ask(self, request: Answerable[R_co]) -> R_co:
        """Return the actor's answer. Raises `RequestFailed`, or the handler's `Refusal`, if there is none."""
        envelope = Envelope(cast(M, request), wants_answer=True)
        await self._post(envelope)
        assert envelope.settled
        await envelope.settled.wait()
        if envelope.failure:
            raise envelope.failure
        return cast(R_co, envelope.answer)

    async def _post(self, envelope: Envelope[M]) -> None:
        try:
            await self._inlet.send(envelope)
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            self.bury(envelope, "stopped")

    def bury(self, envelope: Envelope[M], reason: str, *, loudly: bool = False) -> None:
        """Put a message in the dead letters, and fail whoever waits for its answer."""
        self.dead_letters.append(envelope.message)
        kind = type(envelope.message).__name__
        if loudly:
            structlog.get_logger().warning("dead_letter", actor=self.name, message=kind, reason=reason)
        envelope.settle(failure=RequestFailed(f"{self.name} did not answer {kind}: {reason}"))

    def seal(self) -> None:
        """Take no more messages; the queued ones can still be received."""
        self._inlet.close()

    def close(self) -> None:
        self.seal()
        try:
            while True:
                self.bury(self.outlet.receive_nowait(), "stopped")
        except (anyio.EndOfStream, anyio.WouldBlock, anyio.ClosedResourceError):
            self.outlet.close()
