"""What a language gives the planner: its commands, and how to read their output."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable
from pathlib import Path
from typing import ClassVar, Protocol

from actors.planner.findings import Finding
from messages.improve_settings import Commands
from messages.project import CommandResult

NOT_FOUND = 127  # the shell's status for a missing program
MAX_EXCERPT = 6000  # of a command's output, for a model or a person


class Shell(Protocol):
    def __call__(
        self, command: str, *arguments: str, writable: tuple[Path, ...] = (), is_trusted: bool = False
    ) -> Awaitable[CommandResult]: ...


def excerpt(result: CommandResult) -> str:
    """Compilers put what matters first, and test runners last."""
    text = (result.stdout + b"\n" + result.stderr).decode(errors="replace").strip()
    half = MAX_EXCERPT // 2
    return text if len(text) <= MAX_EXCERPT else f"{text[:half]}\n[…]\n{text[-half:]}"


class Toolchain(ABC):
    suffix: ClassVar[str]
    manifests: ClassVar[tuple[str, ...]]
    linter: ClassVar[str]
    tester: ClassVar[str]
    passed_test: ClassVar[re.Pattern[str]]  # its group is the name, less what changes with an edit
    passing_statuses: tuple[int, ...] = (0,)

    folder: Path
    env: dict[str, str]
    commands: Commands
    readable: tuple[Path, ...] = ()  # where its tools and the project's dependencies are
    trouble = ""  # what went wrong in `prepare`, which matters only if a command then fails

    @abstractmethod
    async def prepare(self, shell: Shell) -> None:
        """Called once in a run, before any other command and on unchanged code."""

    @abstractmethod
    def read_lint(self, result: CommandResult) -> list[Finding] | None:
        """None if the linter itself failed."""

    @abstractmethod
    def usual_benchmark(self, files: dict[str, str]) -> str:
        """The command of the project's benchmark, or ""."""

    def passed_tests(self, result: CommandResult) -> Counter[str]:
        return Counter(self.passed_test.findall(result.stdout.decode(errors="replace")))


def overlaid(usual: Commands, own: Commands) -> Commands:
    return Commands(**{name: getattr(own, name) or getattr(usual, name) for name in own.__struct_fields__})
