"""Bringing scripts from outside into a run's corpus."""

import stat
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import structlog

from commands.jobs.fuzz_tree import Fuzzer
from commands.jobs.workdir import open_corpus
from commands.output import printable, say
from messages.fuzz import Offer
from supervisor.errors import BadInput
from syntax.scripts import read_script

LAFLEUR_PROGRAMS = Path("corpus", "jit_interesting_tests")
AT_ONCE = 16


class Seeds(NamedTuple):
    scripts: dict[str, str]  # by path
    unreadable: dict[str, str]  # the reason, by path


class Taken(NamedTuple):
    admitted: int
    redundant: int  # the corpus has them, or their coverage, already
    unusable: dict[str, str]  # the reason, by path


def read_seeds(folder: Path) -> Seeds:
    """The scripts below a folder; of a lafleur work directory, its programs and nothing else."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder of scripts")
    if (folder / LAFLEUR_PROGRAMS).is_dir():
        folder /= LAFLEUR_PROGRAMS
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".py" and not path.is_dir())
    if not paths:
        raise BadInput(f"{folder} has no .py files")
    seeds = Seeds({}, {})
    for path in paths:
        try:
            if not stat.S_ISREG(path.stat().st_mode):  # a pipe would be waited for
                raise ValueError("not a regular file")
            seeds.scripts[str(path)] = read_script(path)
        except (ValueError, OSError) as error:
            seeds.unreadable[str(path)] = (
                f"it is {error}" if isinstance(error, ValueError) else str(error.strerror)
            )
    return seeds


def _name_unusable(name: str, reason: str) -> None:
    structlog.get_logger().warning("seed_unusable", path=name, reason=reason)
    say(printable(f"cannot use {name}: {reason}"))


async def offer(tree: Fuzzer, seeds: Seeds) -> Taken:
    admitted, unusable = 0, dict(seeds.unreadable)
    for name, reason in unusable.items():
        _name_unusable(name, reason)
    remaining = iter(seeds.scripts.items())
    while some := dict(islice(remaining, AT_ONCE)):
        offered = await tree.corpus.ask(Offer(some))
        admitted += offered.admitted
        unusable |= offered.unusable
        for name, reason in offered.unusable.items():
            _name_unusable(name, reason)
    if total := len(seeds.scripts) + len(seeds.unreadable):
        structlog.get_logger().info("seeds_read", scripts=total, admitted=admitted, unusable=len(unusable))
    return Taken(admitted, total - admitted - len(unusable), unusable)


async def inherited_programs(tree: Fuzzer) -> None:
    """A target that is new to the work directory starts from the last one's programs, never its coverage."""
    with open_corpus(Path(tree.job.workdir)) as store:
        earlier = list(store.targets())[1:2]
        if not earlier or store.size():
            return
        store.select(earlier[0])
        remaining = iter([(str(entry), source) for entry, source in store.sources()])
    while some := dict(islice(remaining, AT_ONCE)):
        await tree.corpus.ask(Offer(some, origin="inherited", on_merit=True))
