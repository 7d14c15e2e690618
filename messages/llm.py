"""What LLMActor is asked, and answers."""

from enum import StrEnum

from messages.base import Message, Request


class Block(Message, frozen=True):
    """A fenced block of a reply. `text` has LF line ends, and lacks the path comment."""

    language: str
    path: str | None
    text: str
    closed: bool = True
    path_comment: str = ""


class Completion(Message, frozen=True):
    """A reply that ended properly."""

    text: str
    blocks: tuple[Block, ...]
    input_tokens: int
    output_tokens: int


class Reason(StrEnum):
    UNREACHABLE = "unreachable"  # no model, no connection, or an error that retries did not mend
    BUDGET_SPENT = "budget spent"
    CUT_SHORT = "cut short"  # the model stopped for another reason than having finished
    TOO_LARGE = "too large"


class NoCompletion(Message, frozen=True):
    reason: Reason
    detail: str


class Complete(Request[Completion | NoCompletion], frozen=True):
    system: str
    prompt: str
    max_tokens: int  # lowered to what the settings and the budget allow
    least_characters: int = 0  # the call is not made unless a reply this long would fit


class WarmUp(Message, frozen=True):
    """A call is likely soon: load the SDK, which takes a second, meanwhile."""


LLMMessage = Complete | WarmUp
