"""A Conventional Commit that says what was wrong, and how the change was validated."""

import textwrap
from collections.abc import Sequence

from actors.planner.findings import LISTED, Finding
from messages.improve import Task

SUBJECT_WIDTH = 72
TYPES = {"lint": "style", "refactoring": "refactor", "performance": "perf", "features": "feat"}


def commit_message(task: Task, found: Sequence[Finding], maker: str, evidence: Sequence[str]) -> str:
    usual = "performance" if task.kind == "benchmark" else "features"
    kind = TYPES[(found[0].category if found else None) or usual]
    wish = " ".join(task.description.split())
    subject = f"{kind}: {wish[:1].lower() if wish[1:2].islower() else wish[:1]}{wish[1:].rstrip('.')}"
    if len(subject) > SUBJECT_WIDTH and task.files:
        subject = subject.replace(task.files[0], task.files[0].rpartition("/")[2])
    problems = list(map(str, found[:LISTED])) or [f"Wanted: {wish}"]
    if len(found) > LISTED:
        problems.append(f"and {len(found) - LISTED} more")

    def bullets(lines: Sequence[str]) -> str:
        plain = ("".join(filter(str.isprintable, line)) for line in lines)
        return "\n".join(
            textwrap.fill(
                line, SUBJECT_WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
            )
            for line in plain
        )

    subject = textwrap.shorten("".join(filter(str.isprintable, subject)), SUBJECT_WIDTH, placeholder="…")
    body = f"What was wrong:\n{bullets(problems)}\n\nChanged by {maker}. Validated:\n{bullets(evidence)}"
    return f"{subject}\n\n{body}"
