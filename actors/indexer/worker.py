"""What runs in the indexer's worker processes, which may be of another Python than the host's.

Any worker can `read` and `link`. One, the writer, holds the update's lock from `begin` to `finish`, so that
if anything dies or is stopped before then, the previous index stays whole.
"""

import gc
import pickle
import select
import sys
from contextlib import closing
from functools import lru_cache, partial
from typing import Any

from actors.indexer import extractors
from actors.indexer.library import Decoded, Library
from actors.indexer.reader import SYNTAX_ERROR, Reading, read_file
from actors.indexer.source import Module
from actors.indexer.steps import Step, run_step
from supervisor.errors import BadInput

MAX_RECURSION = 20_000  # above what the parser allows: each `elif` and `+` nests one level deeper

extractors.load()
sys.setrecursionlimit(MAX_RECURSION)
gc.disable()  # nothing here makes cycles, and the collector would take a third of the time
# Freeing one large block makes glibc keep the memory that each parse frees, and not fault it in again.
bytes(24 << 20)


@lru_cache(maxsize=1)
def _decoded(_stamps: str) -> Decoded:
    """A worker outlives an update that fails, and the files may have changed before the next."""
    return Decoded()


def read(root: str, modules: list[tuple[Any, ...]]) -> bytes:
    """Pickled here, so that the host passes the rows on without looking at them."""
    return pickle.dumps([read_file(root, Module(*module)) for module in modules])


def link(database: str, steps: list[tuple[Any, ...]]) -> bytes:
    from actors.indexer.database import peek

    with closing(peek(database)) as connection:
        (stamps,) = connection.execute("SELECT group_concat(module || stamp) FROM files").fetchone()
        library = Library(connection, _decoded(stamps))
        return pickle.dumps([run_step(library, Step(*step)) for step in steps])


class _Writer:
    def __init__(self, path: str, database: str) -> None:
        from actors.indexer.database import guarded
        from actors.indexer.update import Update

        self.guarded = partial(guarded, database)
        self.saw_syntax_error = False
        try:
            with self.guarded():
                self.update = Update(path, database)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None

    def store(self, readings: list[Reading]) -> None:
        self.saw_syntax_error |= any((each.skipped or "").startswith(SYNTAX_ERROR) for each in readings)
        with self.guarded():
            self.update.store(readings)


_writers: list[_Writer] = []


def begin(path: str, database: str, pathspec: str, host_ready: int | None = None) -> None:
    """Given a head start, work alone until the host, which is still importing, is ready."""
    from actors.indexer.ignores import lend_pathspec

    lend_pathspec(pathspec)
    _writers[:] = [writer := _Writer(path, database)]
    unread = writer.update.unread
    while host_ready is not None and not select.select([host_ready], [], [], 0)[0]:
        if not unread:
            with writer.guarded():
                return writer.update.link()
        writer.store([read_file(writer.update.root, unread.pop().module)])
    return None


def take_unread() -> tuple[str, list[tuple[int, tuple[Any, ...]]]]:
    update = _writers[0].update
    return update.root, [(found.size, tuple(found.module)) for found in update.unread]


def store_read(results: list[bytes], modules: list[tuple[Any, ...]], lost: list[str]) -> bool:
    """Store other workers' results, and read some files too. Tells if any file had a syntax error."""
    writer = _writers[0]
    for result in results:
        writer.store(pickle.loads(result))
    for module in modules:
        writer.store([read_file(writer.update.root, Module(*module))])
    writer.store([Reading(path, "its worker process died, perhaps for lack of memory") for path in lost])
    return writer.saw_syntax_error


def take_steps() -> list[tuple[Any, ...]]:
    with _writers[0].guarded():
        return list(map(tuple, _writers[0].update.share_steps()))


def store_link(results: list[bytes], steps: list[tuple[Any, ...]], _lost: list[str]) -> None:
    """Store other workers' results, and run some steps too. The linker makes up for lost ones."""
    linker = _writers[0].update.linker
    with _writers[0].guarded():
        for result in results:
            for linked in pickle.loads(result):
                linker.store(linked)
        for step in steps:
            linker.run(Step(*step))


def finish() -> tuple[Any, ...]:
    writer = _writers[0]
    with writer.guarded():
        return tuple(writer.update.finish())


def query(name: str, database: str, *arguments: object) -> Any:
    from actors.indexer.database import reading
    from actors.indexer.queries import graph, listings

    with reading(database) as index:
        return (getattr(listings, name, None) or getattr(graph, name))(index, *arguments)
