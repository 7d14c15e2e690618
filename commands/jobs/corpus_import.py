"""`corpus import`: the fuzzer's tree, without its loop."""

from pathlib import Path

from actors.corpus.store import FILE
from commands.jobs.fuzz import prepare
from commands.jobs.fuzz_tree import fuzzer
from commands.jobs.lab import require_confinement
from commands.jobs.seeds import Taken, offer, read_seeds
from commands.jobs.workdir import open_corpus
from commands.runtime import Runtime, run_job
from commands.settings import load_config, with_flags
from messages.fuzz_settings import FuzzJob


def import_scripts(folder: Path, job: FuzzJob, config: Path | None, log: str | None) -> Taken:
    require_confinement(job.allow_unconfined, "imported scripts")
    if not job.target and Path(job.workdir, FILE).exists():
        with open_corpus(Path(job.workdir)) as store:
            job = with_flags(job, target=store.target.python)

    async def run(runtime: Runtime) -> Taken:
        seeds = read_seeds(folder)
        async with fuzzer(job, await prepare(job, runtime), runtime, fuzzing=False) as tree:
            return await offer(tree, seeds)

    return run_job(run, load_config(config), log=log or Path(job.workdir, "log.jsonl"))
