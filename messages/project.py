"""What ExecutorActor is asked about a project: to build, lint, test or time it."""

from pathlib import Path

from messages.base import Message, Request


class CommandResult(Message, frozen=True):
    status: int | None  # None if it was stopped at a limit, which `stderr` then names
    stdout: bytes
    stderr: bytes
    seconds: float


class RunCommand(Request[CommandResult], frozen=True):
    """Run an untrusted command. It may write only below `writable` and in a temporary folder of its own.

    Besides those it may read `readable`, and the system and the tools less what is `private`.
    """

    command: tuple[str, ...]
    folder: Path
    seconds: float
    writable: tuple[Path, ...] = ()
    env: dict[str, str] = {}  # laid over the few variables that are passed on  # noqa: RUF012
    readable: tuple[Path, ...] = ()
    private: tuple[Path, ...] = ()
    network: bool = False
    is_trusted: bool = False  # it runs none of the project's code, so it may read anything and connect
