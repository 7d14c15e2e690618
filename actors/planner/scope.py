"""Tests cover only so much, so a change may lose, alter or add nothing that its task does not call for."""

import builtins
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from actors.planner.findings import METRICS, Finding
from actors.planner.outline import Definition, Outline
from actors.planner.source import Refused
from messages.improve import FEATURES, Task

COMMENT_REACH = 3  # lines above a removed definition, or after a TODO, where a comment may go with it
WORD = re.compile(r"\w+")
STRING = r"\"(?:\\.|[^\"\\])*+\""
CALL_OR_NUMBER = r"(?<![\w.])(?<!\. )(?:self ?\. ?)?([A-Za-z_]\w*+)(?: !)? ?\(|\b(\d[\d_]*+(?:\.\d+)?)"
SUBSTANCE = {
    "py": re.compile(rf"({STRING}|'(?:\\.|[^'\\])*+')|{CALL_OR_NUMBER}", re.DOTALL),
    "rs": re.compile(rf"({STRING}|'\\?.')|{CALL_OR_NUMBER}", re.DOTALL),
}
PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[-\d.]*\w|\\.")
IDIOM = {  # these come and go with the way of saying a thing
    *(name for name in dir(builtins) if name.islower() and name not in ("print", "open")),
    *("if", "elif", "while", "in", "not", "and", "or", "return", "for", "match", "let", "yield", "else"),
    *("Some", "Ok", "Err", "new", "from", "vec", "format", "matches", "0", "1"),
}
ANOTHER_OF_THE_NAME = re.compile(r"overload|register|setter|deleter|\bcfg\b")


class Scope:
    """A change to one file. `check` raises `Refused`."""

    def __init__(
        self, task: Task, found: Sequence[Finding], path: str, text: str, old: Outline, new: Outline
    ) -> None:
        self._task, self._path, self._old, self._new = task, path, old, new
        self._here = here = [finding for finding in found if finding.path == path]
        self._named = {
            name.rpartition(".")[2] for each in found for name in re.findall(r"`([\w.]+)`", each.message)
        }
        self._holders = {name for name, each in old.definitions.items() if any(map(each.holds, here))}
        self._is_open_ended = task.kind in (*FEATURES, "benchmark")
        # The lines that are to go or change. A function that is too long is to be rearranged, and no more.
        self._faulty = {
            line
            for each in here
            if each.kind != "complex" and each.subject not in METRICS
            for line in range(each.line, each.end_line + (COMMENT_REACH if each.kind == "todo" else 1))
        }
        lines = text.split("\n")
        self._faulty_words = set(
            WORD.findall(" ".join(lines[at - 1] for at in self._faulty if at <= len(lines)))
        )

    def check(self) -> None:
        self._others_kept()
        self._nothing_added()
        self._imports_kept()
        self._comments_kept()
        if self._task.kind in ("lint", "complex"):
            self._substance_kept()

    @cached_property
    def _before(self) -> dict[str, Definition]:
        return _differing(self._old, self._new)

    @cached_property
    def _after(self) -> dict[str, Definition]:
        return _differing(self._new, self._old)

    def _others_kept(self) -> None:
        holders, kind = self._holders, self._task.kind
        inner = {name for name in holders if not any(other.startswith(name + ".") for other in holders)}
        related = self._named | {name.rpartition(".")[2] for name in inner}
        for name, was in self._before.items():
            is_free = (
                self._is_open_ended
                or name in holders
                or not related.isdisjoint(WORD.findall(" ".join((name, *was.steps))))
            )
            may_go = kind == "benchmark" or (
                kind not in FEATURES and not self._named.isdisjoint(re.split(r"[.#]", name))
            )
            if name not in self._after and not may_go and (was.is_named or not is_free):
                raise Refused(f"{self._path} lacks `{name}`; return the whole file")
            if not is_free:
                raise Refused(f"{self._path} changes `{name}`, which has nothing to do with the task")

    def _nothing_added(self) -> None:
        path, kind, old = self._path, self._task.kind, self._old.definitions
        for name, now in self._after.items():
            if name in old:
                continue
            owner, dot, short = name.rpartition(".")
            if kind == "unused":
                raise Refused(f"{path} adds `{name}` where it should only remove")
            if now.is_named and "#" in short and not ANOTHER_OF_THE_NAME.search(now.steps[0]):
                raise Refused(f"{path} defines `{name.partition('#')[0]}` a second time")
            if path.endswith(".rs") and short.startswith("_") and owner + dot + short.lstrip("_") in old:
                raise Refused(f"{path} silences a lint by the name `{short}`")
            is_wanted = kind in (*FEATURES, "duplicate") or short in self._named or now.is_test
            if now.is_public and not is_wanted and "impl" not in name:
                raise Refused(f"{path} adds `{name}` to the public API")
        gone, added = (
            [name for name, each in side.items() if not each.is_named and not each.is_test]
            for side in (self._before, self._after)
        )
        is_in_statement = any(not old[name].is_named for name in self._holders) or (
            self._here and not self._holders
        )
        if is_in_statement and kind == "lint":
            return
        if len(gone) > len(added):
            raise Refused(f"{path} lacks `{gone[0]}`; return the whole file")
        if len(added) > len(gone) and kind not in FEATURES:
            raise Refused(f"{path} adds `{added[-1]}`, which has nothing to do with the task")

    def _imports_kept(self) -> None:
        freed, used = _words(self._before.values()), _words(self._new.definitions.values())
        for name, (line, origin) in self._old.imports.items():
            now = self._new.imports.get(name)
            if line in self._faulty or name in self._named or (now and now[1] == origin):
                continue
            if name not in freed or (name in used and not self._is_open_ended):
                raise Refused(f"{self._path} changes or drops the import of `{name}`")

    def _comments_kept(self) -> None:
        free = set(self._faulty)
        for name, was in self._before.items():
            if name not in self._after and was.is_named:
                free.update(range(was.line - COMMENT_REACH, was.end_line + 1))
            elif self._task.kind == "benchmark":
                free.update(range(was.line, was.end_line + 1))
        kept = {text for _, text in self._new.comments}
        for line, text in self._old.comments:
            if text not in kept and line not in free:
                raise Refused(f"{self._path} drops the comment `{text[:80]}`")

    def _substance_kept(self) -> None:
        """A branch that no test takes is easily lost, and its messages, numbers and calls go with it."""
        stay = [
            each
            for name, each in self._before.items()
            if name in self._after or name.rpartition(".")[2] not in self._named
        ]
        if pattern := SUBSTANCE.get(self._path.rpartition(".")[2]):
            kept = _substance(pattern, self._after.values()) | _words(self._after.values())
            lost = _substance(pattern, stay) - kept - self._named - IDIOM
            if lost := {each for each in lost if not self._faulty_words.issuperset(WORD.findall(each))}:
                raise Refused(f"{self._path} loses `{min(lost)}`: keep every call, number and text")


def _differing(one: Outline, other: Outline) -> dict[str, Definition]:
    return {
        name: each
        for name, each in one.definitions.items()
        if name not in other.definitions or other.definitions[name].steps != each.steps
    }


def _words(definitions: Iterable[Definition]) -> set[str]:
    return {word for each in definitions for word in WORD.findall(" ".join(each.steps))}


def _substance(pattern: re.Pattern[str], definitions: Iterable[Definition]) -> set[str]:
    return {
        piece
        for each in definitions
        for text, called, number in pattern.findall(" ".join(each.steps))
        for piece in (WORD.findall(PLACEHOLDER.sub(" ", text)) if text else [called or number])
    }
