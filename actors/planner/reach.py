"""Passing tests say nothing of a function that they never run, so a model may not rewrite such a one.

To learn whether they run it, it is made to stop at once: then they must fail.
"""

import ast
import re
from collections.abc import Mapping, Sequence

from actors.planner.findings import Finding
from actors.planner.gates import outline_of
from actors.planner.outline import Definition
from actors.planner.outline_python import Function, parse_quietly
from actors.planner.project import Project
from actors.planner.source import Refused, to_bytes, to_text
from messages.improve import Task

PYTHON_STOP, RUST_STOP = '__import__("os")._exit(1)', ' if true { panic!("reached") } '
RUST_LOCAL = re.compile(r"\b(?:let|for) (?:mut )?([a-z_]\w*)")


class Untested(Refused):
    """No other reply would fare better."""


async def require_reached(
    project: Project,
    task: Task,
    found: Sequence[Finding],
    originals: Mapping[str, bytes],
    files: dict[str, bytes],
) -> list[str]:
    """Returns the functions that were changed, and are run."""
    reached = []
    for path, original in originals.items():
        for name, (was, stopped) in rewritten(path, original, files[path]).items():
            await project.stage(files | {path: stopped})
            if await _still_passes(project, task):
                is_the_task = any(each.path == path and was.holds(each) for each in found)
                raise (
                    Untested if is_the_task and task.kind in ("lint", "complex", "duplicate") else Refused
                )(f"no test runs `{name}` in {path}, so a change to it cannot be validated")
            reached.append(name)
    return reached


async def _still_passes(project: Project, task: Task) -> bool:
    try:
        await project.test()
    except Refused:
        return False
    return not task.accept or (await project.run_code(task.accept)).status == 0


def rewritten(path: str, original: bytes, changed: bytes) -> dict[str, tuple[Definition, bytes]]:
    """Each function that differs by more than its variables' names, and the file with it stopping."""
    old, new = outline_of(path, original).definitions, outline_of(path, changed).definitions
    text, found = to_text(path, changed), {}
    for name, now in new.items():
        if not (now.is_function and not now.is_test and (was := old.get(name)) and was.steps != now.steps):
            continue
        if path.endswith(".rs"):
            if _rust_essence(was) != _rust_essence(now):
                stopped = text[: now.entry] + RUST_STOP + text[now.entry :]
                found[name] = was, to_bytes(path, stopped, changed)
        elif not was.is_function or _python_essence(to_text(path, original), was) != _python_essence(
            text, now
        ):
            found[name] = was, to_bytes(path, _python_stopped(text, now), changed)
    return found


def _rust_essence(function: Definition) -> list[str | int]:
    words = function.steps
    local = list(dict.fromkeys(RUST_LOCAL.findall(" ".join(words[1:]))))
    outside = set(re.findall(r"\w+", words[0]))
    return [
        local.index(word)
        if word in local and word not in outside and before != "." and after != "("
        else word
        for before, word, after in zip(("", *words), words, (*words[1:], ""), strict=False)
    ]


def _parsed(text: str, function: Definition) -> Function:
    return next(
        node
        for node in ast.walk(parse_quietly(text))
        if isinstance(node, Function) and function.line <= node.lineno <= function.end_line
    )


def _python_essence(text: str, definition: Definition) -> str:
    function = _parsed(text, definition)
    if ast.get_docstring(function) is not None:
        del function.body[0]
    nodes = list(ast.walk(function))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    outside = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    outside |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    local = {each.id for each in names if isinstance(each.ctx, ast.Store)} - outside
    numbers: dict[str, str] = {}
    for each in names:
        if each.id in local:
            each.id = numbers.setdefault(each.id, str(len(numbers)))
    return ast.dump(function)


def _python_stopped(text: str, definition: Definition) -> str:
    function, lines = _parsed(text, definition), text.split("\n")
    first = function.body[bool(ast.get_docstring(function)) and len(function.body) > 1]
    row = min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1
    before = lines[row].encode()[: first.col_offset].decode()
    separator = "; " if before.strip() else f"\n{before}"
    lines[row] = before + PYTHON_STOP + separator + lines[row][len(before) :]
    return "\n".join(lines)
