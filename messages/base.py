"""What all messages and settings have in common."""

from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

R_co = TypeVar("R_co", covariant=True)


class Message(Struct, frozen=True):
    pass


class Request(Message, Generic[R_co], frozen=True):
    """A message that is answered with an `R_co`."""

    @property
    def answer_type(self) -> R_co | None:
        """Only for the type checker, which learns from it what `Mailbox.ask` returns."""
        return None


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of the config. Each field has a default and a `Meta(description=...)`, which `init` prints."""


class Job(Settings, frozen=True, kw_only=True):
    weight: Annotated[float, Meta(gt=0, le=1000, description="This job's share of the budget.")] = 1.0
