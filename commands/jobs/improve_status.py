"""What `status` shows of improve."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from actors.git.repository import Repository
from actors.planner.store import PHASES, STATE, Store
from commands.jobs.improve_places import places_for
from commands.output import print_json, print_table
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


def show(repo: Path | None, workdir: Path | None, as_json: bool) -> bool:
    """Print the phases and tasks. Returns False, having printed nothing, if improve has no state there."""
    if workdir is None:
        try:
            workdir = places_for(Repository.locate(repo or Path()), "").state
        except (BadInput, FileNotFoundError):
            if repo:
                raise
            return False
    if not (workdir / STATE).exists():
        return False
    store = Store(workdir, read_only=True)
    state, lists = store.state, {str(name): list(tasks.values()) for name, tasks in store.tasks.items()}
    if as_json:
        tasks = [
            {"list": name, **{field: getattr(task, field) for field in task.__struct_fields__}}
            for name, listed in lists.items()
            for task in listed
        ]
        print_json(
            {
                "phase": state.phase,
                "cycle": state.cycle,
                "runs": state.runs,
                "folder": workdir,
                "tasks": tasks,
            }
        )
        return True
    print(f"improve: cycle {state.cycle}, {state.runs} runs, state in {workdir}")
    print(" > ".join(f"[{phase}]" if phase == state.phase else phase for phase in (*PHASES, "done")))
    print_tasks(lists)
    return True
