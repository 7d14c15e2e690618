"""The `[improve]` table of the config."""

from typing import Annotated

from msgspec import Meta

from messages.base import Job, Settings


class Commands(Settings, frozen=True, kw_only=True):
    """Shell commands, run in the changed copy. An empty one is the language's usual."""

    build: Annotated[str, Meta(description="Runs before the tests.")] = ""
    test: Annotated[str, Meta(description="Runs the tests.")] = ""
    lint: Annotated[str, Meta(description="Prints ruff's or cargo's JSON.")] = ""
    format: Annotated[str, Meta(description="Formats standard input, which is the file $1.")] = ""


class Feature(Settings, frozen=True, kw_only=True):
    description: Annotated[str, Meta(pattern=r"\S", max_length=20_000, description="What to build.")]
    files: Annotated[
        tuple[str, ...], Meta(description="The files to change or create; none is those that match best.")
    ] = ()
    accept: Annotated[str, Meta(description="A shell command that fails before, and passes after.")] = ""


class ImproveJob(Job, frozen=True, kw_only=True):
    repo: Annotated[str, Meta(description="The repository, or a project's folder in one.")] = "."
    workdir: Annotated[
        str, Meta(description="For state, log and caches; empty is .git/backedge and the user's cache.")
    ] = ""
    branch: Annotated[str, Meta(description="The branch that gets the commits.")] = "backedge/improve"
    base: Annotated[
        str, Meta(description="The branch to follow; empty is the one checked out at the first run.")
    ] = ""
    max_tasks: Annotated[int, Meta(ge=1, le=10_000, description="The most commits in one run.")] = 1
    in_flight: Annotated[
        int, Meta(ge=0, le=256, description="Tasks under way at once; 0 is one more than `budget.llm_calls`.")
    ] = 0
    attempts: Annotated[int, Meta(ge=1, le=20, description="Replies that a task may use up.")] = 3
    max_features: Annotated[int, Meta(ge=0, le=100, description="The most features in one cycle.")] = 3
    dry_run: Annotated[bool, Meta(description="Show the plan and the diff, and keep nothing.")] = False
    command_seconds: Annotated[float, Meta(gt=0, description="The time limit of each command.")] = 1800.0
    interpreter: Annotated[
        str, Meta(description="The Python that runs the tests; empty is the project's .venv, or PATH's.")
    ] = ""
    env: Annotated[dict[str, str], Meta(description="More variables for the commands.")] = {}  # noqa: RUF012
    readable: Annotated[
        tuple[str, ...], Meta(description="More files and folders that the commands may read.")
    ] = ()
    writable: Annotated[
        tuple[str, ...], Meta(description="More folders that the commands may write to.")
    ] = ()
    network: Annotated[
        bool, Meta(description="Let the commands reach the network and this machine's servers.")
    ] = False
    allow_unconfined: Annotated[
        bool, Meta(description="Run model-written code even where the kernel cannot confine it.")
    ] = False
    benchmark: Annotated[str, Meta(description="A shell command to make faster; empty is detected.")] = ""
    benchmark_files: Annotated[
        tuple[str, ...], Meta(description="The files to speed up; none is those that match best.")
    ] = ()
    python: Annotated[Commands, Meta(description="Replacements for pytest and ruff.")] = Commands()
    rust: Annotated[Commands, Meta(description="Replacements for cargo and clippy.")] = Commands()
    features: Annotated[tuple[Feature, ...], Meta(description="Features to build, in order.")] = ()
