"""`.gitignore` files, read with pathspec."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

# For each file, outermost first: how to turn a path from the root into one from that file, and its patterns.
Rules = tuple[tuple[str, int, Any], ...]

_pathspec_home: list[str] = []


def lend_pathspec(origin: str) -> None:
    """A worker may run under another Python, without the host's packages. This one is pure Python."""
    _pathspec_home[:] = [origin]


def _compile(path: str) -> Any:
    if "pathspec" not in sys.modules and _pathspec_home:
        spec = spec_from_file_location("pathspec", _pathspec_home[0])
        assert spec
        assert spec.loader
        sys.modules["pathspec"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
    from pathspec import GitIgnoreSpec

    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = file.read().splitlines()
    except OSError:
        return GitIgnoreSpec([])
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError:  # git passes over a malformed pattern
        return GitIgnoreSpec.from_lines(filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def read_rules(root: str, folder: str) -> Rules:
    """The rules of a folder's own file. The root's cannot hide everything, as a virtualenv's does."""
    if not os.path.isfile(path := f"{root}/{folder}.gitignore"):
        return ()
    patterns = _compile(path)
    hides_all = [each.pattern.strip() for each in patterns.patterns if each.include is not None] == ["*"]
    return () if hides_all and not folder else (("", len(folder), patterns),)


def inherited_rules(root: str) -> Rules:
    """The rules of the repository around the root, unless they hide the root itself."""
    above = [(root, "")]
    while not os.path.exists(f"{above[-1][0]}/.git"):
        parent, name = os.path.split(above[-1][0])
        if not name:
            return ()
        above.append((parent, f"{name}/{above[-1][1]}"))
    files = [(f"{above[-1][0]}/.git/info/exclude", above[-1][1])]
    files += [(f"{folder}/.gitignore", prefix) for folder, prefix in reversed(above[1:])]
    rules = tuple((prefix, 0, _compile(path)) for path, prefix in files if os.path.isfile(path))
    return () if any(prefix and patterns.match_file(prefix) for prefix, _, patterns in rules) else rules


def is_ignored(rules: Rules, path: str) -> bool:
    for prefix, cut, patterns in reversed(rules):
        verdict: bool | None = patterns.check_file(prefix + path[cut:]).include
        if verdict is not None:
            return verdict
    return False
