"""What IndexerActor is asked, and what it answers. Files are relative to the indexed folder."""

from messages.base import Message, Request


class Skipped(Message, frozen=True):
    path: str
    reason: str


class Indexed(Message, frozen=True):
    files: int  # in the index now
    read: int  # in this run
    removed: int
    seconds: float
    skipped: list[Skipped]


class Symbol(Message, frozen=True):
    """A definition, or for `FindCallers` the definition that holds a use and the line of that use."""

    name: str  # dotted, from the top-level package
    file: str
    line: int
    end_line: int = 0
    kind: str = ""
    guess: bool = False


class Function(Message, frozen=True):
    name: str
    file: str
    line: int
    end_line: int
    complexity: int


class UpdateIndex(Request[Indexed], frozen=True):
    """Bring the actor's database up to date with a folder or file. Ask this before the others."""

    path: str


class FindComplexFunctions(Request[list[Function]], frozen=True):
    """The functions that reach either limit, most complex first."""

    min_lines: int = 60
    min_complexity: int = 12


class FindDuplicates(Request[list[list[Function]]], frozen=True):
    """Groups of functions whose bodies differ only in layout, comment lines and docstring; longest first."""

    min_lines: int = 6


class FindUnused(Request[list[Symbol]], frozen=True):
    """Functions, methods and classes that nothing in the index names, exports, registers or overrides."""


class FindCallers(Request[list[Symbol]], frozen=True):
    name: str


IndexerMessage = UpdateIndex | FindComplexFunctions | FindDuplicates | FindUnused | FindCallers
