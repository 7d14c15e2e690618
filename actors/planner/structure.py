"""Long, complex, duplicated and unused Python code, from the index."""

from pathlib import Path

from actors.planner.findings import Finding
from actors.planner.outline import is_test_file
from messages.index import FindComplexFunctions, FindDuplicates, FindUnused, IndexerMessage, UpdateIndex
from supervisor.mailbox import Mailbox

LIMITS = FindComplexFunctions()


def short(dotted: str) -> str:
    return dotted.rpartition(".")[2]


async def structural_findings(indexer: Mailbox[IndexerMessage], folder: Path) -> list[Finding]:
    await indexer.ask(UpdateIndex(str(folder)))
    findings = []
    for each in await indexer.ask(LIMITS):
        message = (
            f"`{short(each.name)}` has {each.end_line - each.line + 1} lines "
            f"and a complexity of {each.complexity}; "
            f"a function should stay under {LIMITS.min_lines} and {LIMITS.min_complexity}"
        )
        findings.append(
            Finding("complex", each.name, each.file, each.line, each.end_line, message, "refactoring")
        )
    for group in await indexer.ask(FindDuplicates()):
        copies = [each for each in group if not is_test_file(each.file)]
        names = tuple(each.name for each in copies)
        for each in copies if len(copies) > 1 else ():
            other = copies[each is copies[0]]
            message = f"`{short(each.name)}` has the same body as `{short(other.name)}` in {other.file}"
            findings.append(
                Finding(
                    "duplicate",
                    each.name,
                    each.file,
                    each.line,
                    each.end_line,
                    message,
                    "refactoring",
                    group=names,
                )
            )
    for unused in await indexer.ask(FindUnused()):
        if short(unused.name).startswith("_"):  # a public name may have users elsewhere
            message = f"`{short(unused.name)}` is never used"
            findings.append(
                Finding(
                    "unused", unused.name, unused.file, unused.line, unused.end_line, message, "refactoring"
                )
            )
    return [finding for finding in findings if not is_test_file(finding.path)]
