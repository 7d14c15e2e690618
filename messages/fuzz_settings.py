"""The `[fuzz]` table of the config."""

from typing import Annotated, Literal

from msgspec import Meta

from messages.base import Job

DEFAULT_WORKDIR = "backedge-work"
DURATION = r"^(?i:(\d+(\.\d+)?|(\d+(\.\d+)?\s*[smhd]\s*)+)?)$"

Strategy = Literal[
    "generate",
    "deterministic",
    "havoc",
    "spam",
    "splicing",
    "sniper",
    "helper-sniper",
    "slicing",
    "rerouting",
]
Session = Literal["shared", "alone", "after-parent", "after-corpus", "long"]


class FuzzJob(Job, frozen=True, kw_only=True):
    target: Annotated[
        str,
        Meta(description='A version ("3.15", "3.14.0") or a path to a build; empty is the newest release.'),
    ] = ""
    workdir: Annotated[str, Meta(min_length=1, description="Where the corpus, findings and log go.")] = (
        DEFAULT_WORKDIR
    )
    duration: Annotated[
        str,
        Meta(
            pattern=DURATION,
            examples=["90s", "10m", "1h30m"],
            description="How long to run; empty is until stopped.",
        ),
    ] = ""
    seed: Annotated[int, Meta(ge=-1, description="Seeds the random choices; -1 draws one.")] = -1
    seeds: Annotated[str, Meta(description="A folder of Python scripts to start from.")] = ""
    strategies: Annotated[tuple[Strategy, ...], Meta(description="The strategies to use; empty is all.")] = ()
    sessions: Annotated[
        tuple[Session, ...], Meta(description="How programs share processes; empty is a mix.")
    ] = ()
    runs: Annotated[
        int,
        Meta(ge=0, le=100, description="JIT-on runs of each program; 0 is 1 to 3, by its parent's score."),
    ] = 1
    feedback: Annotated[bool, Meta(description="Whether coverage guides the search.")] = True
    timing: Annotated[
        bool, Meta(description="Whether a program much slower with the JIT on is a finding.")
    ] = False
    repository: Annotated[
        str, Meta(description="A git repository that gets a commit for each new finding.")
    ] = ""
    branch: Annotated[str, Meta(min_length=1, description="The branch for those commits.")] = (
        "backedge/findings"
    )
    cluster: Annotated[
        str, Meta(description="The address of a Dask scheduler, whose workers then do the fuzzing.")
    ] = ""
    allow_unconfined: Annotated[
        bool,
        Meta(description="Run seeds and model-written programs even where the kernel cannot confine them."),
    ] = False
