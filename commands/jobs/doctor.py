"""Proof that fuzzing works on a target: each part is made to do its job on a case whose answer is known."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from actors.executor.targets import parsing_python
from commands.jobs.lab import executor_for
from commands.runtime import Runtime
from messages.fuzz import Experiment, RunBatch
from messages.records import CRASH, HANG, WRONG_RESULT, Batch, Parent, Program, Recipe, Setup
from supervisor.mailbox import Mailbox
from supervisor.workers import WorkerPool

HOT = """\
seen = []
def main():
    int_0001 = 0
    for i in range(2 * WARMUP):
        seen.append(int_0001 + i)
main()
print(seen)
"""
WITH_JIT = "import os\nif os.environ['PYTHON_JIT'] == '1':\n    "
FAULTS = {CRASH: "os.abort()", HANG: "while True: pass", WRONG_RESULT: "print(1)"}
CHILDREN = 40
ESCAPES = {
    "write outside the scratch folder": f"open({str(Path(os.devnull).with_name('zero'))!r}, 'w')",
    "open a socket": "import socket; socket.socket()",
    "signal another process": "import os; os.kill(os.getppid(), 0)",
}


class Check(NamedTuple):
    claim: str
    passed: bool
    detail: str = ""


async def examine(setup: Setup, runtime: Runtime, *, thorough: bool) -> list[Check]:
    async with executor_for(setup.target, runtime) as executor:
        first, second = [await executor.ask(Experiment("traces", (setup, HOT))) for _ in range(2)]
        checks = [
            Check("the JIT compiles a hot loop", bool(first), f"{sum(map(len, first))} uops"),
            Check("the same program gives the same coverage twice", first == second),
            await _children_vary(setup),
            *await _faults_show(executor, setup),
        ]
        if thorough:
            checks += await _confinement_holds(executor, setup)
    return checks


async def _children_vary(setup: Setup) -> Check:
    pool = WorkerPool("actors.mutator.worker", parsing_python(setup.target))
    try:
        parents = [Parent(1, HOT, children=CHILDREN)]
        children, _ = await pool.call("breed", setup.target.release, parents, CHILDREN, ["havoc"], {}, 1)
    finally:
        await pool.close()
    different = len({child.source for child in children} - {HOT})
    return Check(
        "the mutator gives varied children", different > CHILDREN * 0.8, f"{different} of {CHILDREN}"
    )


async def _faults_show(executor: Mailbox[Any], setup: Setup) -> list[Check]:
    programs = [Program(f"{WITH_JIT}{fault}\n", Recipe("doctor")) for fault in FAULTS.values()]
    result = await executor.ask(RunBatch(setup, Batch(programs, len(programs)), ()))
    seen = {index: suspect.symptom.kind for index, suspect in result.suspects.items()}
    return [
        Check(f"a deliberate {kind} is detected", seen.get(index) == kind)
        for index, kind in enumerate(FAULTS)
    ]


async def _confinement_holds(executor: Mailbox[Any], setup: Setup) -> list[Check]:
    if not setup.confined:
        return [
            Check(
                "programs are confined",
                False,
                f"{sys.platform} here has no Landlock; only generated programs run",
            )
        ]
    checks = []
    for what, attempt in ESCAPES.items():
        verdict = await executor.ask(Experiment("judge", (setup._replace(seconds=5), attempt, 1)))
        checks.append(
            Check(f"a program cannot {what}", verdict.expected.detail.startswith("PermissionError"))
        )
    return checks
