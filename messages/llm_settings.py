"""The `[llm]` table of the config."""

from typing import Annotated, Literal

from msgspec import Meta

from messages.base import Settings


class LLMSettings(Settings, frozen=True, kw_only=True):
    model: Annotated[str, Meta(description="The model. With neither this nor `url`, nothing is sent.")] = ""
    url: Annotated[
        str,
        Meta(
            pattern=r"^$|^(?i:https?)://[^\s/]\S*$",
            description="The server's base URL; empty is the API's maker.",
            examples=["http://localhost:8080/v1"],
        ),
    ] = ""
    api: Annotated[
        Literal["auto", "openai", "anthropic"],
        Meta(description="The protocol; auto is Anthropic's for its URL or models, and else OpenAI's."),
    ] = "auto"
    key_variable: Annotated[
        str, Meta(description="The variable with the key; empty is OPENAI_API_KEY or ANTHROPIC_API_KEY.")
    ] = ""
    context_tokens: Annotated[int, Meta(ge=256, description="The most tokens in a prompt and its reply.")] = (
        128_000
    )
    reply_tokens: Annotated[int, Meta(ge=16, le=1_000_000, description="The most tokens in a reply.")] = (
        16_384
    )
    token_budget: Annotated[int, Meta(ge=0, description="The most tokens that one run may use.")] = 1_000_000
    silence_seconds: Annotated[float, Meta(gt=0, description="How long the server may send nothing.")] = 300.0
    reply_seconds: Annotated[float, Meta(gt=0, description="How long a call may take in all.")] = 1800.0
    retries: Annotated[
        int, Meta(ge=0, le=20, description="Retries after a 429, a 5xx, a time-out or a lost connection.")
    ] = 3

    @property
    def configured(self) -> bool:
        return bool(self.model or self.url)
