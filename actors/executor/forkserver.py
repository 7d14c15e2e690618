"""The worker's end of a fork server. What comes back was written by untrusted code, and is checked."""

import marshal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from actors.executor.environment import environment_for
from actors.executor.oracle import outcome_of_death
from actors.executor.session import LENGTH, MARSHAL_VERSION, PRIMING
from messages.records import Outcome, Setup
from supervisor.errors import JobFailed

HOME = str(Path(__file__).parents[2])
BOOTSTRAP = (
    f"import sys; sys.path.insert(0, {HOME!r}); from actors.executor.server_main import serve; serve()"
)
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(4 << 20)}
FIELD_TYPES = (str, str, str, str, str, float, bytes, list, list, list)

Run = tuple[str | bytes, float]  # source or compiled code, and its CPU limit


class ServerDied(Exception):
    pass


class ForkServer:
    def __init__(self, setup: Setup, scratch: str, *, jit: bool) -> None:
        target = setup.target
        try:
            self.process = subprocess.Popen(
                [target.python, "-S", "-P", "-W", "ignore", "-c", BOOTSTRAP],
                env=environment_for(setup, scratch, jit=jit) | KEEP_FREED_MEMORY,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise JobFailed(f"the target {target.python} can no longer be run: {error.strerror}") from None
        self._send(
            marshal.dumps((list(target.folders), scratch, setup.confined, target.sanitized), MARSHAL_VERSION)
        )

    def _send(self, content: bytes) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(content)
            self.process.stdin.flush()
        except BrokenPipeError:
            raise ServerDied(f"fork server {self.process.pid} ended") from None

    def session(self, runs: Sequence[Run], setup: Setup, wanted: int) -> list[Outcome]:
        """The outcomes of as many of the runs as one fork got through: at least one."""
        request = marshal.dumps(
            (list(runs), setup.warmup, wanted | PRIMING * setup.is_primed), MARSHAL_VERSION
        )
        self._send(LENGTH.pack(len(request)) + request)
        assert self.process.stdout
        if not (header := self.process.stdout.read(LENGTH.size)):
            raise ServerDied(f"fork server {self.process.pid} ended")
        records, status, errors = marshal.loads(self.process.stdout.read(*LENGTH.unpack(header)))
        outcomes = list(decode(records))[: len(runs)]
        if len(outcomes) < len(runs) and (status != 0 or not outcomes):
            outcomes.append(outcome_of_death(status, errors, runs[len(outcomes)][1]))
        return outcomes

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:
            pass


def decode(records: bytes) -> Iterator[Outcome]:
    """The outcomes up to the first damaged one."""
    position = 0
    while position + LENGTH.size <= len(records):
        start = position + LENGTH.size
        position = start + LENGTH.unpack_from(records, position)[0]
        try:
            fields = marshal.loads(records[start:position])
            outcome = Outcome(*fields)
            lists_are_sound = (
                all(type(depth) is int and type(uops) is str for depth, uops in outcome.traces)
                and all(type(name) is type(kind) is str for name, kind in outcome.dependencies)
                and all(type(name) is str for name in outcome.rare_events)
            )
        except (ValueError, EOFError, TypeError, MemoryError, SystemError):
            return
        if not lists_are_sound or tuple(map(type, fields)) != FIELD_TYPES[: len(fields)]:
            return
        yield outcome
