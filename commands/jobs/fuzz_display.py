"""A run's progress on stderr: live on a terminal, and otherwise only its findings as they come."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from commands.jobs.workdir import open_findings
from commands.output import printable, say
from messages.fuzz import Finding
from messages.fuzz_settings import FuzzJob
from messages.records import Target


def summary_rows(totals: Mapping[str, float], catalog: int) -> list[tuple[str, str]]:
    count = {name: int(value) for name, value in totals.items()}
    programs = max(count["programs"], 1)
    rate = count["programs"] / max(totals["seconds"], 0.01)
    reached, valid = count["reached_jit"] / programs, count["valid"] / programs
    shares = f"{reached:.0%} reach the JIT, {valid:.0%} run to their end"
    suspects = f"{count.get('suspects', 0):,} suspects, {count.get('repeats', 0):,} of them known"
    cluster = "{cluster_workers:,} workers, {cluster_cores:,} cores"
    return [
        ("time", str(timedelta(seconds=count["seconds"]))),
        ("programs", f"{count['programs']:,} ({rate:,.0f}/s; {shares})"),
        ("coverage", f"{count['uops']}{f' of {catalog}' if catalog else ''} uops, {count['pairs']:,} pairs"),
        ("corpus", f"{count['corpus']:,}"),
        ("findings", f"{count['findings']} ({count.get('new_findings', 0)} from this run; {suspects})"),
        ("restarts", str(count["restarts"] + count.get("cluster_restarts", 0))),
        *([("cluster", cluster.format_map(count))] if "cluster_workers" in count else []),
    ]


class Display(ExitStack):
    def __init__(self, job: FuzzJob, target: Target, *, live: bool) -> None:
        super().__init__()
        self._workdir = Path(job.workdir)
        self._target = target
        self._announced = 0.0
        self._marks = {finding.id: finding.mark for finding in self._findings()}
        self._live = None
        say(
            f"Fuzzing CPython {target.label} in {job.workdir}"
            + (
                f" for {job.duration}{'s' * job.duration[-1].isdigit()}."
                if job.duration
                else ". Ctrl-C stops."
            )
        )
        if live and sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, markup=False, highlight=False, emoji=False)
            self._live = self.enter_context(Live(console=console, auto_refresh=False, transient=True))

    def _findings(self) -> list[Finding]:
        with open_findings(self._workdir) as store:
            return store.all()

    def update(self, totals: Mapping[str, float]) -> None:
        if (count := totals.get("new_findings", 0)) > self._announced:
            self._announced = count
            for finding in self._findings():
                was, self._marks[finding.id] = self._marks.get(finding.id), finding.mark
                if not was or (was, finding.mark) == ("fixed", "new"):
                    say(printable(f"finding {finding.id}  {finding.title}"))
        if self._live:
            from rich.table import Column, Table

            table = Table.grid(Column(style="bold"), Column(), padding=(0, 2))
            for row in summary_rows(totals, len(self._target.catalog)):
                table.add_row(*row)
            self._live.update(table, refresh=True)
