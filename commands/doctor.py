"""`doctor`."""

from functools import partial

import typer

from commands.options import ConfigOption, JsonOption, LogOption, TargetOption
from commands.output import print_json, say


def command(
    target: TargetOption = None,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Prove that fuzzing works on a target."""
    from actors.executor import confinement
    from actors.executor.targets import fuzzing_setup, resolve
    from commands.jobs.doctor import examine
    from commands.jobs.workdir import configured_job
    from commands.runtime import run_job
    from commands.settings import load_config

    found = resolve(configured_job(config, target=target).target, say)
    setup = fuzzing_setup(found, confined=confinement.available())
    checks = run_job(partial(examine, setup, thorough=True), load_config(config), log=log)
    if as_json:
        print_json(
            {
                "target": found.label,
                "python": found.python,
                "warmup": found.warmup,
                "checks": [each._asdict() for each in checks],
            }
        )
    else:
        print(f"CPython {found.label} at {found.python} compiles a loop after {found.warmup} iterations")
        for check in checks:
            print(
                f"{'ok  ' if check.passed else 'FAIL'}  {check.claim}"
                + (f" ({check.detail})" if check.detail else "")
            )
    raise typer.Exit(int(not all(check.passed for check in checks)))
