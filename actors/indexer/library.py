"""What linking reads: the stored files, and answers to questions about all of them.

Nothing here grows with the project but the list of its files and the postings. Each step of linking reads
through its own `Inputs`, which remembers what it read, so that a later run can tell if it must run again.
"""

import json
import sqlite3
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any
from zlib import crc32

from actors.indexer.reader import to_json
from actors.indexer.vocabulary import Api, ByEntity

DECODED_BYTES = 5 << 20  # of JSON, which is a little more than Django's facts; decoded, it is 7 times that
FEW_NAMES = 4  # each is one search of the text of all targets; for more, the targets are decoded


class Decoded:
    """The packed rows and facts that were used last."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, str], tuple[Any, int]] = OrderedDict()
        self._bytes = 0

    @property
    def has_room(self) -> bool:
        return self._bytes < DECODED_BYTES

    def get(self, kind: str, file: str) -> Any:
        if (kind, file) not in self._kept:
            return None
        self._kept.move_to_end((kind, file))
        return self._kept[kind, file][0]

    def add(self, kind: str, file: str, text: str) -> Any:
        while not self.has_room:
            self._bytes -= self._kept.popitem(last=False)[1][1]
        self._kept[kind, file] = (value := json.loads(text)), len(text)
        self._bytes += len(text)
        return value


def with_packages(modules: Iterable[str]) -> set[str]:
    found = set(modules)
    for module in list(found):
        while (module := module.rpartition("/")[0]) and module not in found:
            found.add(module)
    return found


class Library:
    def __init__(self, database: sqlite3.Connection, decoded: Decoded) -> None:
        self._database, self._decoded = database, decoded
        (settings,) = database.execute("SELECT value FROM meta WHERE key = 'settings'").fetchone()
        self.settings: dict[str, Any] = json.loads(settings)
        listed = database.execute("SELECT replace(module, '.', '/'), path FROM files WHERE skipped IS NULL")
        self.files: dict[str, str] = dict(listed)  # by module
        self.module_of = {file: module for module, file in self.files.items()}
        self.modules = with_packages(self.files)
        self._answers: dict[tuple[str, ...], tuple[Any, int]] = {}
        self._postings: dict[str, ByEntity[str]] = {}

    def text(self, kind: str, file: str) -> str:
        if kind == "targets":
            found = self._database.execute("SELECT rows FROM targets WHERE file = ?", [file])
        else:
            found = self._database.execute(
                "SELECT rows FROM packed WHERE file = ? AND kind = ?", (file, kind)
            )
        return next(found, ["[]"])[0]

    def packed(self, kind: str, file: str) -> Any:
        found = self._decoded.get(kind, file)
        return self._decoded.add(kind, file, self.text(kind, file)) if found is None else found

    def notes(self, kind: str) -> Iterator[Any]:
        statement = "SELECT value FROM notes WHERE kind = ? ORDER BY step"
        return (json.loads(value) for (value,) in self._database.execute(statement, [kind]))

    def all_targets(self) -> Iterator[list[str]]:
        return (json.loads(rows) for (rows,) in self._database.execute("SELECT rows FROM targets"))

    def answer(self, question: tuple[str, ...]) -> tuple[Any, int]:
        """What one of the methods below gives, and its checksum."""
        if question not in self._answers:
            found = getattr(self, question[0])(*question[1:])
            self._answers[question] = found, crc32(to_json(found).encode())
        return self._answers[question]

    def paths(self) -> list[str]:
        return sorted(self.files.values())

    def has_path(self, *patterns: str) -> bool:
        """Whether any file is at or below a path that matches one of these."""
        return any(fnmatchcase(f"{file}/", f"{each}/*") for each in patterns for file in self.module_of)

    def imports(self, package: str) -> bool:
        return package in self._packages

    def assigning(self, name: str) -> list[str]:
        """The files with a module's variable of this name; or for `.name`, a class's."""
        return self._variables.get(name, [])

    def naming(self, *names: str) -> list[str]:
        """The files in which something resolves to one of these dotted names."""
        if len(names) > FEW_NAMES:
            wanted, stored = set(names), self._database.execute("SELECT * FROM targets")
            return sorted(file for file, rows in stored if not wanted.isdisjoint(json.loads(rows)))
        return self._holding(map(to_json, names))

    def ending(self, *names: str) -> list[str]:
        """The files in which something resolves to a dotted name with one of these last parts."""
        return self._holding(to_json(f".{name}")[1:] for name in names)

    def _holding(self, texts: Iterable[str]) -> list[str]:
        search = "SELECT file FROM targets WHERE instr(rows, ?)"
        return sorted({file for text in texts for (file,) in self._database.execute(search, [text])})

    def posted(self, kind: str, *keys: str) -> list[str]:
        """The files that the postings of this kind have under one of the keys."""
        postings = self._merged(kind)
        return sorted({file for key in keys for file in postings.get(key, ())})

    def posted_in(self, kind: str, packages: str, names: str) -> list[str]:
        return self.posted(kind, *self._merged(kind).matching(Api(packages, names)))

    def _merged(self, kind: str) -> ByEntity[str]:
        if kind not in self._postings:
            merged = self._postings[kind] = ByEntity()
            for postings in self.notes(kind):
                for key, files in postings.items():
                    merged[key] += files
        return self._postings[kind]

    @cached_property
    def _packages(self) -> set[str]:
        imported = self._database.execute("SELECT DISTINCT key FROM files, json_each(imported)")
        return {
            "builtins",
            *(name for (name,) in imported),
            *(each for each in self.modules if "/" not in each),
        }

    @cached_property
    def _variables(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file, names in self._database.execute("SELECT path, variables FROM files ORDER BY path"):
            for name in (names or "").split():
                found[name].append(file)
        return found


class Inputs:
    """One step's view of the library. `own` is the files of a shard, or None for the whole project."""

    def __init__(self, library: Library, own: list[str] | None) -> None:
        self.library, self.own = library, own
        self.modules: set[str] = (
            set()
        )  # looked into, or looked for: only the bindings that were sought matter
        self.files: set[str] = set(own or ())  # any change to these matters
        self.asked: dict[tuple[str, ...], int] = {}
        self.is_sweeping = False  # any change at all matters

    def interface(self, module: str) -> Any:
        self.modules.add(module)
        file = self.library.files.get(module)
        return file and self.library.packed("facts", file)

    def packed(self, kind: str, file: str) -> Any:
        self.files.add(file)
        return self.library.packed(kind, file)

    def ask(self, *question: str) -> Any:
        found, self.asked[question] = self.library.answer(question)
        return found

    def sweep(self) -> Library:
        """For a step that reads the notes or targets of all files."""
        self.is_sweeping = True
        return self.library

    def record(self, names: set[str]) -> dict[str, Any]:
        return {
            "own": self.own,
            "is_sweeping": self.is_sweeping,
            "files": sorted(self.files),
            "modules": sorted(self.modules),
            "names": f" {' '.join(sorted(names))} ",
            "asked": sorted(self.asked.items()),
        }
