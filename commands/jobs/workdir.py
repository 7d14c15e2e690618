"""Opening a work directory's stores from outside a run. A live run is not disturbed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from actors.corpus import store as corpus
from actors.crash import store as findings
from commands.settings import first_job, load_config, with_flags
from messages.fuzz_settings import FuzzJob
from supervisor.errors import BadInput
from supervisor.pythons import matches
from supervisor.stores import explained

LOCK = "run.lock"


@contextmanager
def holding(workdir: Path) -> Iterator[None]:
    """Be the only writer of a work directory's corpus."""
    import filelock

    workdir.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(workdir / LOCK).acquire(timeout=0.2)  # `status` may be looking at it
    except filelock.Timeout:
        raise BadInput(f"another run is using {workdir}. Stop it, or pass another --workdir.") from None
    with lock:
        yield


def configured_job(config: Path | None, **flags: object) -> FuzzJob:
    return with_flags(first_job(load_config(config).fuzz, FuzzJob), **flags)


def workdir_of(workdir: Path | None, config: Path | None) -> Path:
    return workdir or Path(configured_job(config).workdir)


def require_workdir(workdir: Path) -> None:
    if not (workdir / corpus.FILE).exists():
        raise BadInput(f"{workdir} is not a work directory. Run `fuzz` first, or pass --workdir.")


@contextmanager
def open_findings(workdir: Path, *, create: bool = False) -> Iterator[findings.FindingStore]:
    if create:
        workdir.mkdir(parents=True, exist_ok=True)
    elif not (workdir / findings.FILE).exists():
        require_workdir(workdir)
    with explained(workdir / findings.FILE), closing(findings.FindingStore(workdir)) as store:
        yield store


@contextmanager
def open_corpus(workdir: Path, target: str | None = None) -> Iterator[corpus.CorpusStore]:
    """The corpus of the target that was named, or else of the one that was fuzzed last."""
    with explained(workdir / corpus.FILE), closing(corpus.CorpusStore(workdir)) as store:
        if target:
            known = store.targets()
            named = (
                key
                for key, each in known.items()
                if matches(each.label, target) or each.python.startswith(str(Path(target).absolute()))
            )
            if (key := next(named, None)) is None:
                labels = ", ".join(each.label for each in known.values())
                raise BadInput(f"{workdir} has no corpus for {target}. It has: {labels}")
            store.select(key)
        yield store
