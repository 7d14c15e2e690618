"""Work that the code itself asks for: TODO comments and stubs."""

import re

from actors.planner.findings import Finding
from actors.planner.gates import outline_of
from actors.planner.outline import is_test_file
from actors.planner.source import Refused

HINT = re.compile(rb"TODO|todo!|unimplemented!|NotImplementedError")  # most files need no parsing
TODO = re.compile(r"(?:#|//[/!]?|/\*+)\s*TODO\b(?:\([^)]*\))?[\s:-]*(\w.{5,})")
INTERFACE = re.compile(r"\b(ABC|ABCMeta|Protocol)\b|Base|Abstract|Mixin|Interface")


def markers_in(path: str, content: bytes) -> list[Finding]:
    if is_test_file(path) or not HINT.search(content):
        return []
    try:
        outline = outline_of(path, content)
    except Refused:
        return []
    found = []
    for line, comment in outline.comments:
        if todo := TODO.match(comment):
            text = todo[1].removesuffix("*/").strip()
            found.append(Finding("todo", text, path, line, line, f"TODO: {text}", "features"))
    for name, each in outline.definitions.items():
        owner = name.rpartition(".")[0]
        header = f"{owner} {outline.definitions[owner].signature}" if owner in outline.definitions else ""
        if each.is_stub and not each.is_test and not (path.endswith(".py") and INTERFACE.search(header)):
            found.append(
                Finding("stub", name, path, each.line, each.end_line, f"`{name}` is a stub", "features")
            )
    return found
