"""Running findings on other targets: `findings recheck` and `findings bisect`."""

from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread

from actors.crash import bisection
from actors.executor import confinement
from actors.executor.targets import measure, resolve
from commands.jobs.lab import bench_for, load_script, require_confinement, setup_for_script
from commands.jobs.workdir import configured_job, open_findings
from commands.output import say
from commands.runtime import Runtime, run_job
from commands.settings import load_config
from messages.records import WRONG_RESULT, Sample, Setup, Target
from supervisor import pythons
from supervisor.errors import BadInput

STATUS = {True: "affected", False: "not affected", None: "cannot tell"}


def _setup_of(sample: Sample) -> Setup:
    return Setup(sample.target, sample.environment, sample.warmup, confined=confinement.available())


def _follows(target: Target, affected: Sequence[str]) -> bool:
    """Whether the target is no older than some release that has the bug."""
    return any(pythons.version_key(each) <= pythons.version_key(target.version) for each in affected)


def recheck(
    workdir: Path, wanted: str | None, config: Path | None, *, allow_unconfined: bool
) -> list[dict[str, str]]:
    """A finding is fixed only if none of its samples shows there, since they may be different bugs."""
    job = configured_job(config, target=wanted)
    require_confinement(allow_unconfined or job.allow_unconfined, "the findings' scripts")
    with open_findings(workdir) as store:
        target = resolve(job.target, say)

        async def run(runtime: Runtime) -> list[dict[str, str]]:
            rows = []
            async with bench_for(target, runtime) as bench:
                for finding in store.all():
                    answers = []
                    best = store.sample(finding.id)
                    for sample in [best, *(s for s in store.samples(finding.id).values() if s != best)]:
                        answers.append(
                            await bench.call(
                                "is_affected",
                                _setup_of(sample),
                                target,
                                sample.symptom.kind,
                                sample.reproducer,
                            )
                        )
                        if answers[-1]:
                            break
                    if answers[0] is not None:
                        store.note_versions(finding.id, {target.label: answers[0]})
                    status = (
                        "another sample is affected" if answers[-1] and not answers[0] else STATUS[answers[0]]
                    )
                    if status == STATUS[False] and _follows(target, finding.versions):
                        status = "fixed"
                    rows.append(
                        {"id": finding.id, "target": target.label, "status": status, "title": finding.title}
                    )
            return rows

        return run_job(run, load_config(config), log=None)


def _release(version: str) -> Target | None:
    python = pythons.ensure(version, say)[1]
    try:
        return measure(python)
    except BadInput:  # built without the JIT
        return None


def bisect(subject: str, workdir: Path, config: Path | None, *, allow_unconfined: bool) -> bisection.History:
    require_confinement(allow_unconfined or configured_job(config).allow_unconfined, "the finding's script")
    newest, finding = resolve(None, say), None
    if (path := Path(subject)).is_file():
        setup, program = setup_for_script(path, load_script(path), newest)
        kind = WRONG_RESULT
    else:
        with open_findings(workdir) as store:
            sample = store.sample(finding := store.get(subject).id)
        setup, program, kind = _setup_of(sample), sample.reproducer, sample.symptom.kind
    installed = list(pythons.installed())
    releases = sorted({*pythons.available(), *installed}, key=pythons.version_key)

    async def run(runtime: Runtime) -> bisection.History:
        async with bench_for(newest, runtime) as bench:

            async def test(version: str) -> bool | None:
                target = await anyio.to_thread.run_sync(_release, version, abandon_on_cancel=True)
                return target and await bench.call("is_affected", setup, target, kind, program)

            return await bisection.bisect(releases, installed, test)

    history = run_job(run, load_config(config), log=None)
    if finding:
        with open_findings(workdir) as store:
            store.note_versions(
                finding, {release: each for release, each in history.tried.items() if each is not None}
            )
    return history
