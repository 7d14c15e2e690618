"""What an executor's worker process can be asked to do."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from actors.executor.batch import Runner
from actors.executor.lab import Lab
from messages.records import Batch, BatchResult, Setup


@cache
def _lab(scratch: str) -> Lab:
    return Lab(Path(scratch, str(os.getpid())))


@cache
def _runner(scratch: str) -> Runner:
    return Runner(_lab(scratch))


def run_batch(scratch: str, setup: Setup, batch: Batch, newly_known: Sequence[str]) -> BatchResult:
    _runner(scratch).known.update(newly_known)
    return _runner(scratch).run(setup, batch)


def experiment(scratch: str, name: str, arguments: Sequence[object]) -> object:
    return getattr(_lab(scratch), name)(*arguments)
