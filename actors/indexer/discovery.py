"""Finds the Python files below a path, and works out the name by which each is imported."""

import os
import stat
import sys
from typing import NamedTuple

from actors.indexer.ignores import Rules, inherited_rules, is_ignored, read_rules
from actors.indexer.source import Module

MAX_FILE_BYTES = 8 << 20  # a tree takes up to 300 times its source, and the largest real modules have 3 MiB
MAX_FOLDER_DEPTH = 100
SUFFIXES = (".py", ".PY")  # Python on Windows imports both
NEVER_SOURCE = frozenset({".git", ".hg", ".svn", "__pycache__"})
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
PROJECT_MARKS = frozenset({"pyproject.toml", "setup.py", "setup.cfg", "manage.py"})
# In a folder without `__init__.py`, `import celery` beside `celery.py` still means the library.
LIBRARIES = sys.stdlib_module_names | {
    "celery",
    "django",
    "fastapi",
    "flask",
    "pydantic",
    "pytest",
    "sqlalchemy",
}


class Found(NamedTuple):
    module: Module
    stamp: str  # changes whenever the content may have
    size: int


class Folder(NamedTuple):
    path: str  # relative to the root: empty, or ending in a slash
    package: str  # what the names of its modules start with: empty, or ending in a slash
    rules: Rules
    search_path: tuple[dict[str, str], ...]  # see `Survey._place`


class Survey:
    def __init__(self, path: str) -> None:
        self.root, only = (path, None) if os.path.isdir(path) else os.path.split(path)
        self.skipped: dict[str, str] = {}
        self._files: list[tuple[str, str, os.stat_result, Folder]] = []
        self._taken: set[str] = set()
        top = Folder("", _enclosing_package(self.root), inherited_rules(self.root), ())
        if only:
            self._add_file(top, only)
            return
        pending = [top]
        for folder in pending:  # breadth first, so that the shallowest claim to a name wins
            pending += self._read_folder(folder)

    def files(self) -> dict[str, Found]:
        renames: dict[tuple[int, ...], dict[str, str]] = {}
        tops = {key.partition("/")[0] for _, key, _, _ in self._files}
        # The root may be a namespace package, whose modules import each other by its name.
        own_name = os.path.basename(self.root)
        base = {} if own_name in tops or own_name in LIBRARIES else {own_name: ""}
        found = {}
        for path, key, status, folder in self._files:
            identity = tuple(map(id, folder.search_path))
            if identity not in renames:
                visible = base | {n: k for each in reversed(folder.search_path) for n, k in each.items()}
                renames[identity] = {n: k for n, k in visible.items() if n != k and n not in LIBRARIES}
            stamp = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
            found[path] = Found(Module(path, key, renames[identity]), stamp, status.st_size)
        return found

    def _read_folder(self, folder: Folder) -> list[Folder]:
        try:
            with os.scandir(f"{self.root}/{folder.path}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            if not folder.path:
                raise
            self.skipped[folder.path[:-1]] = f"unreadable: {error.strerror}"
            return []
        if folder.path and not ENVIRONMENT_MARKS.isdisjoint(entries):
            return []
        if ".gitignore" in entries:
            folder = folder._replace(rules=folder.rules + read_rules(self.root, folder.path))
        if not any(name.endswith(SUFFIXES) or entry.is_dir() for name, entry in entries.items()):
            return []
        folder = self._place(folder, entries)
        below = []
        for name in sorted(entries):
            entry, path = entries[name], folder.path + name
            if entry.is_dir(follow_symlinks=False):
                if name in NEVER_SOURCE or (folder.rules and is_ignored(folder.rules, f"{path}/")):
                    continue
                if path.count("/") >= MAX_FOLDER_DEPTH:
                    self.skipped[path] = f"more than {MAX_FOLDER_DEPTH} folders deep"
                    continue
                below.append(Folder(f"{path}/", f"{folder.package}{_step(name)}/", *folder[2:]))
            elif name.endswith(SUFFIXES) or (entry.is_symlink() and os.path.isdir(entry)):
                if folder.rules and is_ignored(folder.rules, path):
                    continue
                if entry.is_symlink():
                    self.skipped[path] = "a symlink, not followed"
                else:
                    self._add_file(folder, name)
        return below

    def _place(self, folder: Folder, entries: dict[str, os.DirEntry[str]]) -> Folder:
        """Settle the folder's package, now that its contents are known.

        A folder without `__init__.py` may be on `sys.path`, so it joins the search path as a mapping from
        each name in it to that module's key, and from "" to its own package. Names start afresh in `src`,
        and in a nested project unless they would clash.
        """
        name = folder.path[:-1].rpartition("/")[2]
        if "__init__.py" in entries:
            beside = folder.search_path[0] if folder.search_path else None
            if beside and folder.package == f"{beside['']}{name}/":
                beside[name] = folder.package[:-1]
            return folder
        modules = [each[:-3] for each in entries if each.endswith(SUFFIXES)]
        package = folder.package
        if name and (name in ("src", "site-packages") or not PROJECT_MARKS.isdisjoint(entries)):
            claims = {
                *modules,
                *(each for each, entry in entries.items() if entry.is_dir(follow_symlinks=False)),
            }
            if name == "src" or claims.isdisjoint(self._taken - {"setup", "conftest", "tests", "docs"}):
                package = ""
        here = {"": package} | {module: package + module for module in modules}
        return folder._replace(package=package, search_path=(here, *folder.search_path))

    def _add_file(self, folder: Folder, name: str) -> None:
        path = folder.path + name
        try:
            path.encode()
            status = os.stat(f"{self.root}/{path}")
        except UnicodeEncodeError:
            self.skipped[path] = "its name is not UTF-8"
            return
        except OSError as error:
            self.skipped[path] = f"unreadable: {error.strerror}"
            return
        if not stat.S_ISREG(status.st_mode):
            self.skipped[path] = "not a regular file"
        elif status.st_size > MAX_FILE_BYTES:
            self.skipped[path] = f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
        else:
            key = _key(folder.package, name)
            if key in self._taken:
                key = _key("/".join(map(_step, folder.path.split("/"))), name)
            while key in self._taken:
                key += "_"
            self._taken.add(key)
            self._files.append((path, key, status, folder))


def _step(name: str) -> str:
    return name.replace(".", "_").replace("?", "_")  # both mean something in a ref


def _key(package: str, name: str) -> str:
    stem = name[:-3] if name.endswith(SUFFIXES) else name
    return package[:-1] if name == "__init__.py" and package else package + (_step(stem) or "_")


def _enclosing_package(folder: str) -> str:
    """A folder inside a package is named as Python would name it, wherever the index starts."""
    package = ""
    while os.path.isfile(f"{folder}/__init__.py") and os.path.basename(folder):
        folder, name = os.path.split(folder)
        package = f"{_step(name)}/{package}"
    return package
