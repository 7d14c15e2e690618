"""Where improve keeps its files: never where they would dirty the user's tree."""

import hashlib
import os
from pathlib import Path

import platformdirs

from actors.git.repository import Repository
from actors.planner.store import Places
from supervisor.errors import BadInput


def _short_hash(path: object) -> str:
    return hashlib.sha256(os.fsencode(str(path))).hexdigest()[:10]


def places_for(repository: Repository, workdir: str) -> Places:
    """The worktree is never below the checkout, whose settings cargo, ruff and pytest would then find."""
    checkout = repository.top / repository.prefix
    usual = "backedge" + (f"-{_short_hash(repository.prefix)}" if repository.prefix else "")
    state = Path(workdir).expanduser().resolve() if workdir else repository.common_dir / usual
    if workdir and not state.is_relative_to(repository.top):
        return Places(checkout, state, state, repository.top, repository.common_dir)
    cache = platformdirs.user_cache_path("backedge") / "improve" / f"{checkout.name}-{_short_hash(state)}"
    return Places(checkout, state, cache.resolve(), repository.top, repository.common_dir)


def make_folders(repository: Repository, places: Places) -> None:
    state = places.state
    if state.is_relative_to(repository.top) and not state.is_relative_to(repository.common_dir):
        marker = state / ".gitignore"
        if (
            state.exists()
            and not marker.exists()
            and any(each.name != "log.jsonl" for each in state.iterdir())
        ):
            raise BadInput(
                f"{state} is in the repository and holds other files. Choose another work directory."
            )
        if state in (repository.top, places.checkout):
            raise BadInput("the work directory cannot be the repository itself")
        state.mkdir(parents=True, exist_ok=True)
        if not marker.exists():
            marker.write_text("*\n")
    for folder in (state, places.work):
        folder.mkdir(parents=True, exist_ok=True)
