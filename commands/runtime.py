"""What every job runs in: the event loop, the logs, the budget and the signals."""

import os
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import anyio
import structlog

from actors.llm.ledger import Ledger
from commands.settings import load_config, with_flags
from messages.config import Budget, Config, LiveBudget
from supervisor.budget import Share, Slots
from supervisor.capacity import usable_workers
from supervisor.errors import JobFailed, Refusal, RequestFailed, TooManyRestarts
from supervisor.logs import configure_logging
from supervisor.tree import first_cause

T = TypeVar("T")

GRACE_SECONDS = 1.0  # for a job to notice `stopping` and wind up, before it is cancelled
STDERR = 2


@dataclass(frozen=True)
class Runtime:
    config: Config
    budget: LiveBudget
    workers: Share
    llm_calls: Share
    stopping: anyio.Event  # set by Ctrl-C and SIGTERM
    ledger: Ledger = field(default_factory=Ledger)

    @classmethod
    def create(cls, config: Config) -> "Runtime":
        budget = config.budget
        workers, llm_calls = Slots(budget.workers or usable_workers()), Slots(budget.llm_calls)
        return cls(config, LiveBudget(budget), Share(workers), Share(llm_calls), anyio.Event())

    def for_job(self, name: str, weight: float) -> "Runtime":
        workers, llm_calls = (Share(share.slots, name, weight) for share in (self.workers, self.llm_calls))
        return replace(self, workers=workers, llm_calls=llm_calls, ledger=Ledger(sharers=self.ledger.sharers))

    def apply(self, budget: Budget) -> None:
        self.budget.settings = budget
        self.workers.slots.resize(budget.workers or usable_workers())
        self.llm_calls.slots.resize(budget.llm_calls)


def run_job(
    job: Callable[[Runtime], Awaitable[T]],
    config: Config,
    *,
    log: Path | str | None,
    config_path: Path | None = None,
    workers: int | None = None,
) -> T:
    """Run a job to its end. Raises KeyboardInterrupt if a signal had to cancel it."""
    configure_logging(log, config.log_level)
    try:
        results = anyio.run(_run, job, config, config_path, workers, backend=config.backend)
    except Exception as error:
        cause = first_cause(error)
        if isinstance(cause, TooManyRestarts | RequestFailed):
            raise JobFailed(str(cause)) from cause
        raise cause from cause.__cause__
    if not results:
        raise KeyboardInterrupt
    return results[0]


async def _run(
    job: Callable[[Runtime], Awaitable[T]], config: Config, config_path: Path | None, workers: int | None
) -> list[T]:
    runtime = Runtime.create(with_flags(config, budget=with_flags(config.budget, workers=workers)))
    results = []
    on_terminal = os.isatty(STDERR)
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with anyio.create_task_group() as tasks:

            async def obey_signals() -> None:
                written = config.budget
                async for number in signals:
                    # SIGHUP also comes when the terminal closes, and then nobody could stop the run.
                    if number == signal.SIGHUP and os.isatty(STDERR) == on_terminal:
                        written = _reload_budget(runtime, config_path, written)
                    elif not runtime.stopping.is_set():
                        structlog.get_logger().info("stopping", signal=number.name)
                        runtime.stopping.set()
                        tasks.cancel_scope.deadline = anyio.current_time() + GRACE_SECONDS

            tasks.start_soon(obey_signals)
            results.append(await job(runtime))
            tasks.cancel_scope.cancel()
    return results


def _reload_budget(runtime: Runtime, config_path: Path | None, written: Budget) -> Budget:
    """Apply the config's budget, and return it. `--workers` holds until the config's `workers` changes."""
    try:
        budget = load_config(config_path).budget
    except (Refusal, OSError) as error:
        structlog.get_logger().error("budget_rejected", error=str(error))
        return written
    in_force = runtime.budget.settings.workers if budget.workers == written.workers else None
    runtime.apply(with_flags(budget, workers=in_force))
    structlog.get_logger().info("budget_applied", budget=runtime.budget.settings)
    return budget
