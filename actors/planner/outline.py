"""What the gates know of a source file, in the same terms for each language."""

import re
from dataclasses import dataclass, field

from actors.planner.findings import Finding

TEST_FILE = re.compile(
    r"(^|/)((tests?|benches|benchmarks)/|(test_[^/]*|[^/]*_tests?|tests?|conftest)\.(py|rs)$)"
)


def is_test_file(path: str) -> bool:
    return bool(TEST_FILE.search(path))


@dataclass(frozen=True)
class Definition:
    """A function, type, constant or other top-level statement, apart from the definitions inside it."""

    line: int
    end_line: int
    steps: tuple[str, ...]  # its code without layout: the header, and then the body piece by piece
    signature: str = ""
    calling: str = ""  # the part of the signature that not even a lint may change
    is_public: bool = False
    is_test: bool = False
    is_named: bool = True
    is_documented: bool = False
    is_stub: bool = False
    affects_tests: bool = False  # its mere presence changes how tests run
    is_function: bool = False
    required: str = ""  # what every call must give
    optional: tuple[str, ...] = ()
    entry: int = 0  # in Rust, where in the text a function's body starts

    def holds(self, finding: Finding) -> bool:
        return self.line <= finding.end_line and finding.line <= self.end_line

    def serves_callers_of(self, old: "Definition") -> bool:
        offered = iter(self.optional)  # in the same order
        return self.required == old.required and all(name in offered for name in old.optional)


@dataclass
class Outline:
    definitions: dict[str, Definition] = field(default_factory=dict)
    comments: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    examples: list[str] = field(default_factory=list)  # the lines of doctests
    silencers: list[str] = field(default_factory=list)  # what turns a lint or a test off
    enforcers: list[str] = field(default_factory=list)  # what turns a lint on, or holds for a whole module
    imports: dict[str, tuple[int, str]] = field(default_factory=dict)  # each name's line and origin
    unsafe: int = 0
    ellipses: int = 0

    def add(self, name: str, definition: Definition) -> None:
        """A name that is defined again is numbered."""
        unique, count = name, 1
        while unique in self.definitions:
            count += 1
            unique = f"{name}#{count}"
        self.definitions[unique] = definition
