"""Findings from the JSON of `cargo clippy`."""

import os
import re
from pathlib import Path

import msgspec

from actors.planner.findings import METRICS, Edit, Finding
from messages.improve import Category

GROUPS: dict[str, Category] = {"complexity": "refactoring", "perf": "performance"}
GROUP_LINE = re.compile(r"^ *clippy::(complexity|perf) +(.*)$", re.MULTILINE)


class Expansion(msgspec.Struct):
    span: "Span"


class Span(msgspec.Struct):
    file_name: str
    byte_start: int
    byte_end: int
    line_start: int
    line_end: int
    is_primary: bool
    suggested_replacement: str | None = None
    suggestion_applicability: str | None = None
    expansion: Expansion | None = None


class Code(msgspec.Struct):
    code: str


class Diagnostic(msgspec.Struct):
    message: str
    level: str
    spans: list[Span]
    code: Code | None = None
    children: "list[Diagnostic]" = []
    rendered: str | None = None


class Line(msgspec.Struct):
    reason: str
    message: Diagnostic | None = None


class ClippyReader:
    def __init__(self, folder: Path, workspace: Path, lint_help: str) -> None:
        """`lint_help` is what `clippy-driver -Whelp` prints, which lists each group's lints."""
        self._folder, self._workspace = folder, workspace
        self._categories: dict[str, Category] = dict.fromkeys((*METRICS, "dead_code"), "refactoring")
        for group, members in GROUP_LINE.findall(lint_help):
            self._categories |= dict.fromkeys(members.replace("-", "_").split(", "), GROUPS[group])

    def findings_in(self, output: bytes) -> list[Finding] | None:
        """None if the output is not that of a whole build."""
        decode = msgspec.json.Decoder(Line).decode
        try:
            lines = [decode(line) for line in output.splitlines() if line.startswith(b'{"reason"')]
        except msgspec.DecodeError:
            return None
        if not any(line.reason == "build-finished" for line in lines):
            return None
        # Each target repeats a file's messages, and each call of a macro repeats the macro's.
        unique: dict[object, Finding] = {}
        for diagnostic in (line.message for line in lines if line.message):
            if primary := next((span for span in diagnostic.spans if span.is_primary), None):
                while primary.expansion and self._path(primary).startswith(".."):
                    primary = primary.expansion.span
                finding = self._finding(diagnostic, primary)
                unique.setdefault((finding.key, primary.byte_start, primary.byte_end), finding)
        return list(unique.values())

    def _path(self, span: Span) -> str:
        return os.path.relpath(self._workspace / span.file_name, self._folder)

    def _finding(self, diagnostic: Diagnostic, primary: Span) -> Finding:
        rule = diagnostic.code.code if diagnostic.code else diagnostic.level
        is_lint = diagnostic.code and not re.fullmatch(r"E\d+", rule)
        safe = [
            span
            for child in diagnostic.children
            for span in child.spans
            if span.suggestion_applicability == "MachineApplicable"
        ]
        if any(span.file_name != primary.file_name for span in safe):
            safe = []
        return Finding(
            *("lint", rule, self._path(primary), primary.line_start, primary.line_end, diagnostic.message),
            category=self._categories.get(rule, "lint") if is_lint else None,
            advice=diagnostic.rendered or "",
            fix=tuple(
                Edit(each.byte_start, each.byte_end, (each.suggested_replacement or "").encode())
                for each in safe
            ),
        )
