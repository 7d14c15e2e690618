"""What analyzers find, and how a linter's own fixes are applied."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from messages.improve import Category, Kind, Task

LISTED = 5  # of the things that a message could name
METRICS = ("clippy::too_many_lines", "clippy::cognitive_complexity")  # of a whole function; off by default


class Edit(NamedTuple):
    """In raw bytes of the finding's file."""

    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subject: str  # the lint rule, the dotted name or the TODO's text
    path: str
    line: int
    end_line: int
    message: str
    category: Category | None = "lint"  # None for what makes no task, such as a compiler's error
    advice: str = ""
    fix: tuple[Edit, ...] = ()  # only if the linter calls it safe
    group: tuple[str, ...] = ()  # of a duplicate: the names of all the copies

    @property
    def key(self) -> tuple[str, str, str]:
        """What stays the same when lines move."""
        return self.kind, self.subject, self.path

    def belongs_to(self, task: Task) -> bool:
        return self.kind == task.kind and self.subject in task.subjects and self.path in task.files

    def __str__(self) -> str:
        rule = f"{self.subject}: " if self.kind == "lint" else ""
        return f"{self.path}:{self.line}: {rule}{' '.join(self.message.split())}"


def appeared(before: Iterable[Finding], after: list[Finding]) -> list[Finding]:
    """The findings of each sort that there are more of than before."""
    more = Counter(finding.key for finding in after) - Counter(finding.key for finding in before)
    return [finding for finding in after if finding.key in more]


def apply_fixes(content: bytes, fixes: Iterable[tuple[Edit, ...]]) -> bytes:
    """Apply each fix whole, or not at all if it touches an earlier one: the linter will offer it again."""
    pieces, done = [], -1
    for fix in sorted({tuple(sorted(set(fix))) for fix in fixes if fix}):
        if fix[0].start <= done:
            continue
        for edit in fix:
            if edit.start >= done:
                pieces += [content[max(done, 0) : edit.start], edit.text]
                done = edit.end
    return b"".join([*pieces, content[max(done, 0) :]])
