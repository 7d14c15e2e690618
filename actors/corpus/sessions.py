"""How the programs of a batch share processes, and with which allocator and warm-up they run."""

from collections.abc import Sequence
from random import Random

from actors.corpus.schedule import Schedule
from messages.records import Batch, Parent, Program, Setup

# Forking costs more than a program does, so the modes that fork often are the rare ones.
MIX = {"shared": 0.8, "long": 0.1, "after-corpus": 0.05, "after-parent": 0.04, "alone": 0.01}
CORPUS_OPENERS = 3
LONG_SESSION_OPENERS = 16
PRIMED_SHARE = 0.95  # the other batches take a third of the time, and reach side traces
DEBUG_ALLOCATOR_SHARE = 0.2  # it is slower, but it turns a use after free into a crash


def plan(
    programs: Sequence[Program], parents: Sequence[Parent], schedule: Schedule, per_fork: int, mode: str
) -> Batch:
    match mode:
        case "alone":
            return Batch(programs, 1)
        case "after-parent":
            return Batch(programs, per_fork, [parent.source for parent in parents])
        case "after-corpus":
            return Batch(programs, per_fork, schedule.any_sources(CORPUS_OPENERS))
        case "long":
            return Batch(programs, max(len(programs), 1), schedule.any_sources(LONG_SESSION_OPENERS))
    return Batch(programs, per_fork)


def choose_mode(allowed: Sequence[str], random: Random) -> str:
    modes = allowed or list(MIX)
    return random.choices(modes, [MIX[mode] for mode in modes])[0]


def vary(setup: Setup, random: Random) -> Setup:
    if random.random() < PRIMED_SHARE and not setup.timing:
        setup = setup.primed()
    if setup.target.debug or setup.target.sanitized or random.random() > DEBUG_ALLOCATOR_SHARE:
        return setup
    return setup._replace(environment={**setup.environment, "PYTHONMALLOC": "debug"})
