"""The state and the task lists: JSON that a person may read and edit between runs."""

import hashlib
import json
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from messages.improve import Category, Phase, State, Task
from supervisor.errors import BadInput
from supervisor.stores import read_at_most, write_atomically

T = TypeVar("T")

FORMAT = 1
STATE = "orchestrator_state.json"
MAX_BYTES = 64 << 20  # about 200,000 tasks
PHASES: dict[Phase, Category] = {
    "refactoring": "refactoring",
    "lint-1": "lint",
    "performance": "performance",
    "lint-2": "lint",
    "features": "features",
    "lint-3": "lint",
}
CATEGORIES = tuple(dict.fromkeys(PHASES.values()))


@dataclass(frozen=True)
class Places:
    checkout: Path  # the project's folder in the user's checkout
    state: Path
    work: Path  # holds the worktree, the build caches and the index
    top: Path  # of the checkout
    git_dir: Path

    @property
    def tree(self) -> Path:
        return self.work / "improve-tree"


class TaskList(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    tasks: list[Task] = []


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]


def identified(task: Task) -> Task:
    """The same work gets the same id in every analysis."""
    what = (task.description,) if task.kind == "feature" else (task.kind, task.subjects, task.files[:1])
    files = tuple(map(posixpath.normpath, task.files))
    return msgspec.structs.replace(task, id=task.id or digest(*what), files=files)


class Store:
    """Everything is read and checked before anything is written."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self._folder, self._read_only = folder, read_only
        self.state = _read(folder / STATE, State) or State()
        self.tasks: dict[Category, dict[str, Task]] = {}
        for category in CATEGORIES:
            listed = _read(self._path(category), TaskList) or TaskList()
            self.tasks[category] = {task.id: task for task in map(identified, listed.tasks)}
            if len(self.tasks[category]) < len(listed.tasks):
                raise BadInput(f"{self._path(category)}: two tasks have the same id or description")
        if self.state.phase != "done" and not self._path(PHASES[self.state.phase]).exists():
            self.state = msgspec.structs.replace(self.state, analysed=False)

    def _path(self, category: Category) -> Path:
        return self._folder / f".todo_{category}.json"

    def update(self, **changes: object) -> None:
        self.state = msgspec.structs.replace(self.state, **changes)
        self._write(self._folder / STATE, self.state)

    def save(self, category: Category) -> None:
        self._write(self._path(category), TaskList(tasks=list(self.tasks[category].values())))

    def _write(self, path: Path, value: object) -> None:
        if not self._read_only:
            write_atomically(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def _as_typed(table: dict[str, object]) -> dict[str, object]:
    words = {key: table[key] for key in ("status", "kind", "phase") if key in table}
    return table | {key: word.strip().lower() for key, word in words.items() if isinstance(word, str)}


def _read(path: Path, kind: type[T]) -> T | None:
    if not path.exists():
        return None
    try:
        value = json.loads(read_at_most(path, MAX_BYTES), object_hook=_as_typed)
        if isinstance(value, dict) and isinstance(found := value.get("format"), int) and found > FORMAT:
            raise BadInput(f"{path} has format {found}, and this backedge reads {FORMAT}. Upgrade it.")
        msgspec.json.encode(value)  # JSON can spell half a character, which could not be written back
        return msgspec.convert(value, kind)
    except UnicodeError:
        problem = "it is not saved as UTF-8"
    except (ValueError, msgspec.ValidationError) as error:
        problem = str(error)
    except RecursionError:
        problem = "values are nested too deeply"
    raise BadInput(f"{path} cannot be read: {problem}. It was left as it is: mend or remove it.")
