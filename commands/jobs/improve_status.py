"""What `status` shows of improve."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import asdict

from actors.git.repository import Repository
from actors.planner.store import PHASES, STATE, Store
from commands.jobs.improve_places import places_for
from commands.output import print_table
from messages.improve import Task
from supervisor.errors import BadInput


def print_tasks(lists: Mapping[str, Sequence[Task]]) -> None:
    rows = [
        (category, task.status, task.description, task.commit[:12] or task.reason.partition("\n")[0])
        for category, tasks in lists.items()
        for task in tasks
    ]
    if rows:
        print_table(("list", "status", "task", "commit or reason"), rows)


def state_folder(repo: Path | None, workdir: Path | None) -> Path | None:
    """None if improve has no state there."""
    if workdir is None:
        try:
            workdir = places_for(Repository.locate(repo or Path()), "").state
        except (BadInput, FileNotFoundError):
            if repo:
                raise
            return None
    return workdir if (workdir / STATE).exists() else None


def summary_of(folder: Path) -> dict[str, object]:
    store = Store(folder, read_only=True)
    tasks = [{"list": name, **asdict(task)} for name, each in store.tasks.items() for task in each.values()]
    state = store.state
    return {"phase": state.phase, "cycle": state.cycle, "runs": state.runs, "folder": folder, "tasks": tasks}


def print_state(folder: Path) -> None:
    store = Store(folder, read_only=True)
    print(f"improve: cycle {store.state.cycle}, {store.state.runs} runs, state in {folder}")
    print(" > ".join(f"[{phase}]" if phase == store.state.phase else phase for phase in (*PHASES, "done")))
    print_tasks({str(name): list(tasks.values()) for name, tasks in store.tasks.items()})
