"""What `status` and `report` say of a fuzzing work directory. Reading it does not disturb a live run."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from actors.corpus.store import coverage_levels
from actors.stats import store as stats
from actors.stats.load import WINDOW_SECONDS, bottleneck
from actors.stats.store import Numbers
from commands.jobs.fuzz_display import summary_rows
from commands.jobs.workdir import LOCK, open_corpus, open_findings, require_workdir
from commands.output import print_table, printable
from commands.settings import jobs_in
from messages.config import Config
from messages.fuzz import Finding
from messages.fuzz_settings import DEFAULT_WORKDIR
from supervisor.stores import explained

COUNTS = ("seconds", "programs", "reached_jit", "valid", "restarts")
MODEL_COUNTS = ("calls", "failures", "tokens", "programs", "admitted", "uops", "features")
LOAD_COLUMNS = ("actor", "busy", "waiting", "queue", "restarts")
FINDINGS_SHOWN = 10


class Status(Struct, frozen=True):
    workdir: str
    state: Literal["running", "finished", "killed"]  # of the last run
    pid: int | None
    target: str
    catalog: int  # how many uops the target has
    runs: int
    all_runs: Numbers
    totals: Numbers  # as `fuzz --json` gives them
    per_second: float  # lately
    actors: dict[str, Numbers]
    bottleneck: str | None
    bottleneck_reason: str
    model: Numbers | None  # over all runs
    findings: list[Finding]


def configured_workdirs(config: Config) -> list[Path]:
    return [Path(job.workdir) for job in jobs_in(config.fuzz)] or [Path(DEFAULT_WORKDIR)]


@contextmanager
def open_stats(workdir: Path) -> Iterator[stats.StatsStore]:
    require_workdir(workdir)
    with explained(workdir / stats.FILE), closing(stats.StatsStore(workdir)) as store:
        yield store


def status_of(workdir: Path) -> Status:
    held = _is_held(workdir)  # first, or a run that ends meanwhile would look killed
    with open_stats(workdir) as store:
        runs = store.runs()
        last = runs[-1] if runs else stats.Run(0, "", "", 0, 0, {}, {})
        totals: Numbers = dict.fromkeys(COUNTS, 0) | last.totals
        lately = store.series(last.id, since=totals["seconds"] - WINDOW_SECONDS)
    with open_corpus(workdir) as corpus, open_findings(workdir) as found:
        findings, target = found.all(), corpus.target
        totals |= coverage_levels(corpus.features) | {"corpus": corpus.size(), "findings": len(findings)}
    start = lately[0] if len(lately) > 1 else dict.fromkeys(COUNTS, 0)
    rate = (totals["programs"] - start["programs"]) / max(totals["seconds"] - start["seconds"], 0.01)
    held_back = bottleneck(last.actors, totals)
    used_model = any("model_calls" in run.totals for run in runs)
    return Status(
        workdir=printable(str(workdir)),
        state="finished" if not last.pid else "running" if held else "killed",
        pid=last.pid if held and last.pid else None,
        target=target.label,
        catalog=len(target.catalog),
        runs=len(runs),
        all_runs=_summed(runs, COUNTS),
        totals=totals,
        per_second=round(rate, 1),
        actors=last.actors,
        bottleneck=held_back.actor,
        bottleneck_reason=held_back.reason,
        model=_summed(runs, MODEL_COUNTS, "model_") if used_model else None,
        findings=findings,
    )


def _summed(runs: Sequence[stats.Run], names: Sequence[str], prefix: str = "") -> Numbers:
    return {name: round(sum(run.totals.get(prefix + name, 0) for run in runs), 2) for name in names}


def _is_held(workdir: Path) -> bool:
    """The lock tells, where a pid cannot: the run may be in a container, or the folder a copy."""
    try:
        with (workdir / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def status_rows(status: Status) -> list[tuple[str, str]]:
    state = status.state + (f" (pid {status.pid})" if status.pid else "")
    rows = [("state", state), ("target", f"CPython {status.target}")]
    rows += summary_rows(status.totals, status.catalog)
    if status.totals["seconds"] > WINDOW_SECONDS:
        rows.append(("last minute", f"{status.per_second:,.0f} programs/s"))
    if status.runs > 1:
        programs, hours = status.all_runs["programs"], status.all_runs["seconds"] / 3600
        rows.append((f"all {status.runs} runs", f"{programs:,} programs in {hours:,.2f} h"))
    rows.append(("bottleneck", f"{status.bottleneck or 'none'}: {status.bottleneck_reason}"))
    if status.model:
        cost = "{tokens:,} tokens in {calls:,} calls ({failures:,} failed)"
        gain = "{admitted:,} of {programs:,} programs kept; new uops {uops:,}, new features {features:,}"
        rows += [
            ("model cost", cost.format_map(status.model)),
            ("model yield", gain.format_map(status.model)),
        ]
    return rows


def load_rows(status: Status) -> list[tuple[object, ...]]:
    return [
        (name, f"{load['busy']:.2f}", f"{load['waiting']:.2f}", load["queue"], load["restarts"])
        for name, load in status.actors.items()
    ]


def print_status(status: Status) -> None:
    for name, value in [("workdir", status.workdir), *status_rows(status)]:
        print(f"{name:<12} {printable(value)}")
    if status.actors:
        print()
        print_table(LOAD_COLUMNS, load_rows(status))
    if shown := status.findings[-FINDINGS_SHOWN:]:
        print()
        print_table(("finding", "kind", "mark", "title"), [(f.id, f.kind, f.mark, f.title) for f in shown])
    if earlier := len(status.findings) - len(shown):
        print(f"`findings` lists the {earlier:,} earlier ones too.")
