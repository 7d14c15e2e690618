"""The children that a configured model adds to the fuzzer's tree."""

from typing import TYPE_CHECKING

import structlog

from actors.llm.actor import LLMActor
from actors.llm.scout import ORIGIN, Scout
from commands.output import say
from commands.runtime import Runtime
from supervisor.tree import Child, actor, task

if TYPE_CHECKING:
    from commands.jobs.fuzz_tree import Fuzzer

UNCONFINED = (
    "this kernel cannot confine model-written programs, so the model is not asked. "
    "That needs Landlock (Linux 5.13 or later), or --allow-unconfined."
)


def model_children(to: "Fuzzer", runtime: Runtime) -> list[Child]:
    settings, calls, ledger = runtime.config.llm, runtime.llm_calls, runtime.ledger
    if not settings.configured:
        return []
    if not (to.setup.confined or to.job.allow_unconfined):
        structlog.get_logger().warning("model_unused", reason=UNCONFINED)
        say(f"warning: {UNCONFINED}")
        return []
    scout = Scout(settings, to.setup.target.version, calls, ledger, to.llm, to.corpus, to.stats)
    # The scout stops last, when the ledger is settled.
    return [task(ORIGIN, scout.run), actor(to.llm, lambda: LLMActor(settings, calls, ledger))]
