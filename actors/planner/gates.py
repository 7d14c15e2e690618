"""The gates on a model's reply that need no command. Each raises `Refused`."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter

from actors.planner.findings import Finding
from actors.planner.outline import Outline, is_test_file
from actors.planner.outline_python import outline_python
from actors.planner.outline_rust import outline_rust
from actors.planner.scope import Scope
from actors.planner.source import MAX_SOURCE_BYTES, Refused, to_bytes, to_text
from messages.improve import FEATURES, Task
from messages.llm import Block

SETTINGS_FILES = (".toml", ".cfg", ".ini")
CHECK_FILE = re.compile(r"(ruff|clippy|pytest|\.cargo/config)\.\w+$")
CHECK_TABLE = re.compile(r"\b(ruff|pytest|lints)\b")
NEW_TEST = re.compile(r"([\w-]+/)*(test_\w+\.py|tests/\w+\.rs)")
ELISION = re.compile(
    r"^\W*(\.\.\.|…)\W*$|(\.\.\.|…).*\b(rest|code|other|existing|same|more|previous)\b"
    r"|\b(rest|remainder) of (the |this )?(\w+ )?"
    r"(file|code|module|class|functions?|methods|impl\w*|tests)\b"
    r"|\b(rest|code|functions|methods|tests|imports|else)\b.{0,30}"
    r"\b(unchanged|omitted|the same|as before|as is)\b"
    r"|^\W*(unchanged|omitted|same as before|existing code|truncated|snip)\b"
    r"|for brevity|\bcode (goes )?here\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=32)
def outline_of(path: str, content: bytes) -> Outline:
    if len(content) > MAX_SOURCE_BYTES:
        raise Refused(f"too large: {path} has more than {MAX_SOURCE_BYTES:,} bytes")
    reader = {"py": outline_python, "rs": outline_rust}.get(path.rpartition(".")[2])
    return reader(path, to_text(path, content)) if reader else Outline()


def files_of(
    blocks: Sequence[Block], task: Task, shown: Mapping[str, bytes], existing: Collection[str]
) -> dict[str, bytes]:
    """The files that a reply changes. It may name those shown, the task's, and a feature's new tests."""
    if not all(block.closed for block in blocks):
        raise Refused("a fence is not closed")
    files: dict[str, bytes] = {}
    for block in blocks:
        if block.path is None:
            continue
        path = posixpath.normpath(block.path)
        may_create = path in task.files or (task.kind in FEATURES and NEW_TEST.fullmatch(path))
        if path not in shown and (path in existing or not may_create):
            raise Refused(f"the task may not touch {block.path!r}; its files are {', '.join(shown)}")
        if path in files:
            raise Refused(f"{path} is given twice")
        original, text = shown.get(path, b""), block.text
        first_line = f"{block.path_comment}\n"
        if to_text(path, original).startswith(first_line) and not text.startswith(first_line):
            text = first_line + text  # the file's own first line served as the path comment
        files[path] = to_bytes(path, text, original)
    if not files:
        raise Refused("the reply has no fenced block that starts with a path comment")
    if changed := {path: new for path, new in files.items() if new.split() != shown.get(path, b"").split()}:
        return changed
    if task.kind == "lint" and (changed := {path: new for path, new in files.items() if new != shown[path]}):
        return changed  # some lints are about layout
    raise Refused("the files are unchanged")


def check_change(task: Task, found: Sequence[Finding], path: str, original: bytes, changed: bytes) -> None:
    old, new = outline_of(path, original), outline_of(path, changed)
    if not path.endswith((".py", ".rs")):
        _text_kept(path, to_text(path, original), to_text(path, changed))
    _nothing_elided(path, old, new)
    if added := Counter(new.silencers) - Counter(old.silencers):
        raise Refused(f"{path} silences a lint or skips a test with `{next(iter(added))}`")
    if lost := Counter(old.enforcers) - Counter(new.enforcers):
        raise Refused(f"{path} silences a lint or changes the build by dropping `{next(iter(lost))}`")
    if new.unsafe > old.unsafe:
        raise Refused(f"{path} adds `unsafe` code")
    _tests_kept(
        path, old, new, is_new_file=not original and not path.endswith(("conftest.py", "__init__.py"))
    )
    _api_kept(task, found, path, old, new)
    Scope(task, found, path, to_text(path, original), old, new).check()


def touches_tests(found: Sequence[Finding], files: Mapping[str, bytes]) -> bool:
    """Whether mending a finding would mean changing a test, which no model may."""
    return any(
        is_test_file(finding.path)
        or any(
            each.is_test and each.holds(finding)
            for each in outline_of(finding.path, files[finding.path]).definitions.values()
        )
        for finding in found
    )


def _nothing_elided(path: str, old: Outline, new: Outline) -> None:
    known = {text for _, text in old.comments}
    for line, text in new.comments:
        if text not in known and ELISION.search(text):
            raise Refused(f"{path}:{line} elides code with `{text[:80]}`; return the whole file")
    if new.ellipses > old.ellipses:
        raise Refused(f"{path} elides code with `...`; return the whole file")


def _tests_kept(path: str, old: Outline, new: Outline, *, is_new_file: bool) -> None:
    """A test may only grow at its end. Nothing less is sure to catch every way to weaken it."""
    for name, was in old.definitions.items():
        if was.is_test:
            if not (now := new.definitions.get(name)):
                raise Refused(f"{path} removes the test code `{name}`")
            if now.steps[: len(was.steps)] != was.steps:
                raise Refused(f"{path} changes the test code `{name}`, which may weaken it")
    for name, now in new.definitions.items():
        is_added = now.is_test and not is_new_file and name not in old.definitions
        if is_added and (now.affects_tests or "#" in name):
            raise Refused(f"{path} adds `{name}`, which may weaken the tests beside it")
    if lost := Counter(old.examples) - Counter(new.examples):
        raise Refused(f"{path} removes or changes the doctest line `{next(iter(lost))}`")


def _api_kept(task: Task, found: Sequence[Finding], path: str, old: Outline, new: Outline) -> None:
    is_lint = bool(found) and all(each.category == "lint" for each in found)
    for name, was in old.definitions.items():
        now = new.definitions.get(name)
        if was.is_public and not (now and now.is_public) and not (task.kind == "lint" and "#" in name):
            raise Refused(f"{path} drops `{name}` from the public API")
        part = attrgetter("calling" if is_lint else "signature")
        if now and was.is_public and part(now) != part(was) and task.kind not in FEATURES:
            raise Refused(f"{path} changes the signature of `{name}`, which is public API")
        if now and was.is_public and task.kind in FEATURES and not now.serves_callers_of(was):
            raise Refused(f"{path} breaks the callers of `{name}`, which is public API")
        if now and now.is_public and not was.is_public and task.kind not in FEATURES:
            raise Refused(f"{path} adds `{name}` to the public API")
        if now and was.is_documented and not now.is_documented:
            raise Refused(f"{path} drops the documentation of `{name}`")


def _text_kept(path: str, old: str, new: str) -> None:
    """For a file that is not code, which a feature of the user's may name."""
    before, after = (Counter(filter(None, map(str.strip, text.split("\n")))) for text in (old, new))
    added, lost = after - before, before - after
    if elision := next(filter(ELISION.search, added), None):
        raise Refused(f"{path} elides text with `{elision[:80]}`; return the whole file")
    if lost.total() > added.total() + before.total() // 4:
        raise Refused(f"{path} lacks {lost.total()} of its lines; return the whole file")
    if _check_settings(path, old) != _check_settings(path, new):
        raise Refused(f"{path} changes the settings of the linter or the tests")


def _check_settings(path: str, text: str) -> list[str]:
    """The lines that say how the project is linted and tested."""
    lines, applies = [], bool(CHECK_FILE.search(path))
    for line in filter(None, map(str.strip, text.split("\n")) if path.endswith(SETTINGS_FILES) else ()):
        if line.startswith("[") and not CHECK_FILE.search(path):
            applies = bool(CHECK_TABLE.search(line))
        if applies:
            lines.append(line)
    return lines
