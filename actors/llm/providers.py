"""The two APIs, streamed through their makers' SDKs, which also retry 429s, 5xx and failed connections."""

import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio

from messages.llm import Complete
from messages.llm_settings import LLMSettings

if TYPE_CHECKING:
    import anthropic
    import openai

NO_KEY = "none"  # local servers need no key, but the SDKs insist on one
MAX_CHARACTERS_PER_TOKEN = 32  # past this, the server is ignoring the limit


@dataclass
class Stream:
    """What has arrived of a reply."""

    max_tokens: int
    pieces: list[str] = field(default_factory=list)
    characters: int = 0
    stop_reason: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    opened: bool = False
    reading: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    @property
    def has_overrun(self) -> bool:
        return self.characters > self.max_tokens * MAX_CHARACTERS_PER_TOKEN

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self.characters += len(piece)
        if self.has_overrun:
            self.reading.cancel()  # unlike a `break`, this unwinds the SDK's generators


class Provider(ABC):
    """Building one imports its SDK, which is slow."""

    client: "openai.AsyncOpenAI | anthropic.AsyncAnthropic"
    finished: str  # the one stop reason that means a whole reply

    def __init__(self, settings: LLMSettings, usual_variable: str) -> None:
        self.model = settings.model or "default"
        self._key = os.environ.get(settings.key_variable or usual_variable, "").strip()
        self._options: dict[str, Any] = {
            "api_key": self._key or NO_KEY,
            "timeout": settings.silence_seconds,
            "max_retries": settings.retries,
        }

    def redacted(self, text: str) -> str:
        """Servers quote keys in their errors, and URLs may hold passwords."""
        return re.sub(r"//[^/@\s]+@", "//", text.replace(self._key, "[key]") if self._key else text)

    @abstractmethod
    async def read(self, request: Complete, stream: Stream) -> None: ...


class OpenAIProvider(Provider):
    client: "openai.AsyncOpenAI"
    finished = "stop"

    def __init__(self, settings: LLMSettings) -> None:
        from openai import AsyncOpenAI

        super().__init__(settings, "OPENAI_API_KEY")
        url = settings.url.rstrip("/").removesuffix("/chat/completions")
        if url and not urlsplit(url).path:
            url += "/v1"
        self.client = AsyncOpenAI(base_url=url or None, **self._options)
        self._completions = self.client.chat.completions
        # OpenAI's newer models reject the old name, and some other servers know no other.
        is_openai = self.client.base_url.host.endswith(("openai.com", "azure.com"))
        self._limit = "max_completion_tokens" if is_openai else "max_tokens"

    async def read(self, request: Complete, stream: Stream) -> None:
        chunks = await self._completions.create(
            model=self.model,
            messages=[
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.prompt},
            ],
            stream=True,
            stream_options={"include_usage": True},
            extra_body={self._limit: stream.max_tokens},
        )
        stream.opened = True
        async with chunks:
            async for chunk in chunks:
                if usage := chunk.usage:
                    stream.input_tokens, stream.output_tokens = usage.prompt_tokens, usage.completion_tokens
                for choice in chunk.choices or ():
                    stream.stop_reason = choice.finish_reason or stream.stop_reason
                    stream.add((choice.delta and choice.delta.content) or "")


class AnthropicProvider(Provider):
    client: "anthropic.AsyncAnthropic"
    finished = "end_turn"

    def __init__(self, settings: LLMSettings) -> None:
        from anthropic import AsyncAnthropic

        super().__init__(settings, "ANTHROPIC_API_KEY")
        url = settings.url.rstrip("/").removesuffix("/messages").removesuffix("/v1")
        self.client = AsyncAnthropic(base_url=url or None, **self._options)
        self._messages = self.client.messages

    async def read(self, request: Complete, stream: Stream) -> None:
        events = await self._messages.create(
            model=self.model,
            system=request.system,
            messages=[{"role": "user", "content": request.prompt}],
            max_tokens=stream.max_tokens,
            stream=True,
        )
        stream.opened = True
        async with events:
            async for event in events:
                if event.type == "message_start":
                    usage = event.message.usage
                    stream.input_tokens = usage.input_tokens + (usage.cache_read_input_tokens or 0)
                elif event.type == "message_delta":
                    stream.stop_reason, stream.output_tokens = (
                        event.delta.stop_reason,
                        event.usage.output_tokens,
                    )
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    stream.add(event.delta.text)


def provider_for(settings: LLMSettings) -> Provider:
    hint = "anthropic.com" in settings.url if settings.url else settings.model.startswith("claude")
    is_anthropic = hint if settings.api == "auto" else settings.api == "anthropic"
    return AnthropicProvider(settings) if is_anthropic else OpenAIProvider(settings)
