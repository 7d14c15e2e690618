"""The first call of an update. Light enough to be made before the actor runtime is imported."""

import os
from importlib.util import find_spec

from supervisor.errors import BadInput
from supervisor.launch import HeadStart
from supervisor.pythons import newest_at_hand

WORKER = "actors.indexer.worker"


def begin_arguments(path: str, database: str) -> tuple[str, str, str | None]:
    if not os.path.exists(path):
        raise BadInput(f"{path}: no such file or folder")
    if os.path.isdir(database):
        raise BadInput(f"{database} is a folder; the database must be a file")
    os.makedirs(os.path.dirname(os.path.abspath(database)), exist_ok=True)
    pathspec = find_spec("pathspec")
    if pathspec is None:
        raise ModuleNotFoundError(name="pathspec")
    return os.path.realpath(path), os.path.abspath(database), pathspec.origin


def head_start(path: str, database: str) -> HeadStart:
    return HeadStart(WORKER, newest_at_hand(), "begin", *begin_arguments(path, database))
