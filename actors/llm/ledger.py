"""The token budget. A call reserves its worst case first, so calls in flight cannot overspend together."""

from dataclasses import dataclass, field

from messages.llm import Complete, NoCompletion, Reason
from messages.llm_settings import LLMSettings

CHARACTERS_PER_TOKEN = 3  # code takes 3 to 4; erring low keeps within the limits


def estimate(characters: int) -> int:
    return -(-characters // CHARACTERS_PER_TOKEN)


@dataclass(eq=False)
class Ledger:
    """Made outside the actor, so that a restart forgets no spending."""

    used: int = 0
    sharers: list["Ledger"] = field(default_factory=list, repr=False)  # all that draw on the same budget

    def __post_init__(self) -> None:
        self.sharers.append(self)

    def allowance(self, request: Complete, settings: LLMSettings) -> int | NoCompletion:
        """The most tokens that the reply may have."""
        prompt = estimate(len(request.system) + len(request.prompt))
        least = max(1, estimate(request.least_characters))
        room = min(settings.reply_tokens, settings.context_tokens - prompt)
        if room < least:
            return NoCompletion(
                Reason.TOO_LARGE,
                f"about {prompt:,} tokens in and {least:,} out, where `llm.context_tokens` is "
                f"{settings.context_tokens:,} and `llm.reply_tokens` is {settings.reply_tokens:,}",
            )
        left = settings.token_budget - sum(each.used for each in self.sharers) - prompt
        if left < min(room, request.max_tokens):
            return NoCompletion(
                Reason.BUDGET_SPENT,
                f"`llm.token_budget` ({settings.token_budget:,}) has no room for the call",
            )
        return min(room, request.max_tokens)
