"""Findings from ruff's JSON."""

import codecs
import os
import tomllib
from functools import cache
from itertools import accumulate
from pathlib import Path

import msgspec

from actors.planner.findings import Edit, Finding

UNREADABLE = ("invalid-syntax", "E902", "E999")


class Place(msgspec.Struct):
    row: int
    column: int  # from 1, in characters, and a BOM is none


class RuffEdit(msgspec.Struct):
    content: str | None
    location: Place
    end_location: Place


class RuffFix(msgspec.Struct):
    applicability: str
    edits: list[RuffEdit]
    message: str | None = None


class Diagnostic(msgspec.Struct):
    code: str | None
    message: str
    filename: str
    location: Place
    end_location: Place
    fix: RuffFix | None = None
    cell: int | None = None


def findings_in(output: bytes, folder: Path) -> list[Finding] | None:
    """None if the output is not ruff's JSON."""
    try:
        diagnostics = msgspec.json.decode(output, type=list[Diagnostic])
    except msgspec.DecodeError:
        return None
    ignored = _ignored_performance_rules(folder)
    lines = cache(lambda path: _lines(folder / path))
    relative = cache(lambda name: os.path.relpath(folder / name, folder))

    def offset(path: str, place: Place) -> int:
        texts, starts = lines(path)
        text = texts[place.row - 1] if place.row <= len(texts) else b""
        return starts[min(place.row - 1, len(texts))] + len(text.decode()[: place.column - 1].encode())

    findings = []
    for each in diagnostics:
        rule, path = each.code or UNREADABLE[0], relative(each.filename)
        if rule.startswith(ignored):
            continue
        is_task = rule not in UNREADABLE and each.cell is None
        edits = each.fix.edits if is_task and each.fix and each.fix.applicability == "safe" else []
        fix = tuple(
            Edit(offset(path, edit.location), offset(path, edit.end_location), (edit.content or "").encode())
            for edit in edits
        )
        findings.append(
            Finding(
                *("lint", rule, path, each.location.row, each.end_location.row, each.message),
                category=("performance" if rule.startswith("PERF") else "lint") if is_task else None,
                advice=(each.fix and each.fix.message) or "",
                fix=fix,
            )
        )
    return findings


def _lines(file: Path) -> tuple[list[bytes], list[int]]:
    """Each line, and where it starts."""
    content = file.read_bytes()
    body = content.removeprefix(codecs.BOM_UTF8)
    texts = body.splitlines(keepends=True)
    return texts, list(accumulate(map(len, texts), initial=len(content) - len(body)))


def _ignored_performance_rules(folder: Path) -> tuple[str, ...]:
    """A rule selected on the command line overrides the project's `ignore`, which we mean to respect."""
    for name in (".ruff.toml", "ruff.toml", "pyproject.toml"):
        if (folder / name).is_file():
            try:
                table = tomllib.loads((folder / name).read_text("utf-8-sig"))
            except ValueError:
                return ()
            table = table.get("tool", {}).get("ruff", {}) if name == "pyproject.toml" else table
            table |= table.get("lint", {})
            listed = (*table.get("ignore", ()), *table.get("extend-ignore", ()))
            return tuple(rule for rule in listed if rule.startswith("PERF"))
    return ()
