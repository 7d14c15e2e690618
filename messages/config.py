"""The config file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from messages.base import Settings
from messages.fuzz_settings import FuzzJob
from messages.improve_settings import ImproveJob
from messages.index_settings import IndexJob
from messages.llm_settings import LLMSettings


class Budget(Settings, frozen=True, kw_only=True):
    workers: Annotated[
        int, Meta(ge=0, le=1024, description="Cores to keep busy; 0 is as many as cores and memory allow.")
    ] = 0
    llm_calls: Annotated[int, Meta(ge=1, le=256, description="Model calls in flight at once.")] = 2
    triage: Annotated[
        float, Meta(ge=0, le=1, description="The most of the workers' time that triage takes; 0 is off.")
    ] = 0.2
    batch_size: Annotated[int, Meta(ge=1, le=1024, description="Programs a worker gets at a time.")] = 96
    programs_per_fork: Annotated[
        int, Meta(ge=1, le=1024, description="Programs that share a process, in an ordinary session.")
    ] = 48


class LiveBudget(Struct):
    """The `[budget]` in force, which SIGHUP replaces."""

    settings: Budget


class Config(Settings, frozen=True, kw_only=True):
    backend: Annotated[Literal["trio", "asyncio"], Meta(description="The event loop.")] = "trio"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="The least level that is logged.")
    ] = "info"
    budget: Budget = Budget()
    llm: LLMSettings = LLMSettings()
    fuzz: FuzzJob | tuple[FuzzJob, ...] = ()
    index: IndexJob | tuple[IndexJob, ...] = ()
    improve: ImproveJob | tuple[ImproveJob, ...] = ()
