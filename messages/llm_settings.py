"""The `[llm]` table of the config."""

from messages.base import Settings


class LLMSettings(Settings, frozen=True, kw_only=True):
    pass
