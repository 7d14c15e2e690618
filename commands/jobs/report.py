"""The report's page. Jinja escapes every value, and the page's policy forbids scripts and requests."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import jinja2

from actors.corpus.store import coverage_levels
from actors.crash.folder import script_of
from actors.mutator import bandit
from actors.stats.store import Run
from commands import __version__
from commands.jobs.report_charts import Timeline, charts_of, timeline_of
from commands.jobs.status import LOAD_COLUMNS, Status, load_rows, open_stats, status_of, status_rows
from commands.jobs.workdir import open_corpus, open_findings
from messages.records import Sample
from supervisor.stores import explained

RUNS_SHOWN = 50


class Yield(NamedTuple):
    name: str
    arm: bandit.Arm
    per_second: float
    weight: float


class Coverage(NamedTuple):
    """Of one build."""

    target: str
    entries: int
    pairs: int
    reached: list[str]
    missed: list[str]
    yields: dict[str, list[Yield]]  # by family, the best first


class Section(NamedTuple):
    status: Status
    samples: dict[str, Sample]
    coverages: list[Coverage]
    runs: list[Run]


def page_for(workdirs: Sequence[Path]) -> bytes:
    sections = [_section(workdir) for workdir in workdirs]
    timelines: dict[str, Timeline] = {}
    for workdir, section in zip(workdirs, sections, strict=True):
        with open_stats(workdir) as store:
            for target in dict.fromkeys(run.target for run in section.runs):
                name = f"{target} in {section.status.workdir}" if len(workdirs) > 1 else target
                timelines[name] = timeline_of(store, [run for run in section.runs if run.target == target])
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": "{:,.0f}".format, "when": _when, "script": script_of}
    page = templates.get_template("report.html.jinja").render(
        sections=sections,
        charts=charts_of(timelines),
        status_rows=status_rows,
        load_rows=load_rows,
        load_columns=LOAD_COLUMNS,
        runs_shown=RUNS_SHOWN,
        version=__version__,
        now=datetime.now(UTC).timestamp(),
    )
    return page.encode(errors="backslashreplace")


def _when(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M} UTC"


def _section(workdir: Path) -> Section:
    status, coverages = status_of(workdir), []
    with open_findings(workdir) as findings, open_stats(workdir) as stats, open_corpus(workdir) as corpus:
        for key, target in corpus.targets().items():
            corpus.select(key)
            reached = [uop for uop in target.catalog if uop in corpus.numbers]
            missed = [uop for uop in target.catalog if uop not in corpus.numbers]
            pairs, yields = coverage_levels(corpus.features)["pairs"], _yields(workdir, target.label)
            coverages.append(Coverage(target.label, corpus.size(), pairs, reached, missed, yields))
        samples = {finding.id: findings.sample(finding.id) for finding in status.findings}
        return Section(status, samples, coverages, stats.runs())


def _yields(workdir: Path, target: str) -> dict[str, list[Yield]]:
    with explained(workdir / bandit.FILE), closing(bandit.Bandit(workdir, target)) as learned:
        arms, weights = learned.arms, learned.weights()
    families: dict[str, list[Yield]] = {"strategy": [], "mutation": [], "generator": []}
    for full_name, arm in arms.items():
        family, _, name = full_name.partition(":")
        rate = arm.reward / arm.seconds if arm.seconds else 0.0
        families.setdefault(family, []).append(Yield(name, arm, rate, weights[full_name]))
    return {name: sorted(rows, key=lambda row: -row.per_second) for name, rows in families.items() if rows}
