"""LLMActor: the only caller of models."""

import anyio
import anyio.to_thread

from actors.llm.calls import complete
from actors.llm.ledger import Ledger
from actors.llm.providers import Provider, provider_for
from messages.llm import LLMMessage, NoCompletion, Reason, WarmUp
from messages.llm_settings import LLMSettings
from supervisor.actor import Actor
from supervisor.budget import Share


class LLMActor(Actor[LLMMessage]):
    concurrency = 256  # the budget is the limit

    def __init__(self, settings: LLMSettings, calls: Share, ledger: Ledger) -> None:
        self._settings = settings
        self._calls = calls
        self._ledger = ledger
        self._provider: Provider | None = None
        self._loading = anyio.Lock()

    async def receive(self, message: LLMMessage) -> object:
        if not self._settings.configured:
            return NoCompletion(Reason.UNREACHABLE, "no model is configured")
        async with self._loading:
            self._provider = self._provider or await anyio.to_thread.run_sync(
                provider_for, self._settings, abandon_on_cancel=True
            )
        if isinstance(message, WarmUp):
            return None
        async with self._calls.slot(self.mailbox):
            return await complete(message, self._provider, self._settings, self._ledger, self.log)

    async def stop(self) -> None:
        if self._provider:
            await self._provider.client.close()
