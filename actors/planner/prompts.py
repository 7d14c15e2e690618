"""What a model is told."""

import difflib
import re
from collections.abc import Mapping, Sequence

from actors.planner.findings import Finding
from actors.planner.gates import outline_of
from actors.planner.project import Project, Snapshot
from actors.planner.source import Refused, to_text
from actors.planner.structure import short
from messages.improve import FEATURES, Task
from messages.index import FindCallers, Symbol
from supervisor.errors import BadInput, RequestFailed

MAX_FINDINGS, MAX_CALLERS, MAX_SUBJECTS, MAX_DIFF = 30, 12, 5, 4000
SYSTEM = """\
You make one small change to a repository. Reply with each file that you change, whole, in a fenced block \
whose first line is a comment with its path: `# path: pkg/name.py` or `// path: src/name.rs`.
No patches. Never leave code out or stand a comment in for it. Change nothing that the task does not need: \
keep behaviour, comments, documentation and the public API. Do not change, remove or skip a test. \
Do not silence a lint."""
ADVICE = {
    "lint": "Mend the cause of each finding.",
    "complex": "Split it into private helpers, or simplify it. "
    "Keep its signature, and every call, number, text and comment.",
    "duplicate": "Keep one body and have the others call it. Keep every name and signature.",
    "unused": "Delete it, with the imports that only it needed.",
    "benchmark": "Make the code that it runs measurably faster, with the same results.",
    "todo": "Do what the comment asks, and remove the comment.",
    "stub": "Give it the body that its name, signature and documentation call for.",
    "feature": "Build it.",
}


def fenced(path: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    language, comment = (
        ("rust", "//") if path.endswith(".rs") else ("python" if path.endswith(".py") else "", "#")
    )
    return f"{fence}{language}\n{comment} path: {path}\n{text.removesuffix(chr(10))}\n{fence}"


def prompt_for(
    task: Task, found: Sequence[Finding], files: Mapping[str, bytes], callers: Sequence[str], setback: str
) -> str:
    parts = [f"Task: {task.description}\n{ADVICE[task.kind]}"]
    parts += ["\n".join(f"{finding}\n{finding.advice}".strip() for finding in found[:MAX_FINDINGS])]
    if task.accept:
        parts.append(f"This command must pass afterwards: {task.accept}")
    elif task.kind in FEATURES:
        is_rust = any(path.endswith(".rs") for path in task.files)
        place = (
            f"tests/feature_{task.id}.rs, or a `#[cfg(test)]` module"
            if is_rust
            else f"tests/test_{task.id}.py"
        )
        parts.append(f"Add a test that fails without your change, in a new file such as {place}.")
    parts += [fenced(path, to_text(path, content)) for path, content in files.items()]
    parts += [f"You may create {path}." for path in task.files if path not in files]
    if callers:
        parts.append("Callers, which must keep working:\n" + "\n".join(callers))
    return "\n\n".join(filter(None, [*parts, setback]))


def setback_for(refusal: Refused, shown: Mapping[str, bytes], changed: Mapping[str, bytes]) -> str:
    lines: list[str] = []
    for path, content in changed.items():
        old, new = (each.decode(errors="replace").splitlines() for each in (shown.get(path, b""), content))
        lines += difflib.unified_diff(old, new, path, path, n=1, lineterm="")
    diff = "It made this change, which was undone:\n" + "\n".join(lines)[:MAX_DIFF] if lines else ""
    return f"Your last reply was refused: {refusal}\n{diff}\nReply again, with whole files."


async def callers_of(
    project: Project, tip: Snapshot, found: Sequence[Finding], files: Mapping[str, bytes]
) -> list[str]:
    """The lines in other files that use the Python definitions which hold the findings."""
    holders = {
        (finding.path, name): None
        for finding in found
        if finding.path.endswith(".py")
        for name, each in outline_of(finding.path, files[finding.path]).definitions.items()
        if each.is_named and each.line <= finding.line <= each.end_line
    }
    uses: dict[tuple[str, int], Symbol] = {}
    for path, name in list(holders)[-MAX_SUBJECTS:]:
        module = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        try:
            callers = await project.team.indexer.ask(FindCallers(f"{module}.{name}"))
        except (BadInput, RequestFailed):  # the index cannot tell, and the task can do without
            continue
        uses |= {(use.file, use.line): use for use in callers if use.file not in files}
    chosen = list(uses.values())[:MAX_CALLERS]
    texts = await project.read(tip, tuple({use.file for use in chosen}))
    return [
        f"{use.file}:{use.line}, in {short(use.name)}: {line.decode(errors='replace').strip()[:200]}"
        for use in chosen
        for line in texts.get(use.file, b"").splitlines()[use.line - 1 : use.line]
    ]
