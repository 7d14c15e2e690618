"""The `index` command's work. It imports next to nothing before its first worker has started."""

import gc
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from commands.output import print_json, printable, say
from commands.startup import import_plain_structlog

DEFAULT_DB = "backedge-index.db"


def chosen(config: Path | None, path: Path | None, db: Path | None) -> tuple[str, str]:
    """The path and the database. The config, which is slow to load, is read only if it can matter."""
    if (path and db) or not (config or Path("backedge.toml").exists()):
        return str(path or "."), str(db or DEFAULT_DB)
    from commands.settings import first_job, load_config
    from messages.index_settings import IndexJob

    job = first_job(load_config(config).index, IndexJob)
    return str(path or job.path), str(db or job.db)


def update_index(
    path: Path | None,
    db: Path | None = None,
    workers: int | None = None,
    config: Path | None = None,
    log: str | None = None,
    as_json: bool = False,
) -> None:
    from actors.indexer.start import head_start

    began = time.monotonic()
    gc.disable()  # the host only imports and passes bytes on, and collecting would add a tenth to that
    folder, database = chosen(config, path, db)
    with closing(head_start(folder, database)) as early:
        import_plain_structlog()
        from msgspec.structs import replace

        from commands.jobs.index import run
        from commands.runtime import run_job
        from commands.settings import load_config
        from messages.index_settings import IndexJob

        job = partial(run, IndexJob(path=folder, db=database), head_start=early)
        result = run_job(job, load_config(config), log=log, config_path=config, workers=workers)
    gc.freeze()  # or the interpreter collects at exit
    result = replace(result, seconds=round(time.monotonic() - began, 3))
    if as_json:
        print_json(result)
        return
    for each in result.skipped:
        say(printable(f"skipped {each.path}: {each.reason}"))
    print(
        f"{result.files:,} files in {printable(database)} ({result.read:,} read, {result.removed:,} removed, "
        f"{len(result.skipped):,} skipped) in {result.seconds:.2f} s"
    )
