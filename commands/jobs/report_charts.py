"""The report's charts: one line for each target of each work directory, its runs laid end to end."""

import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import pygal  # type: ignore[import-untyped]
from pygal.style import Style  # type: ignore[import-untyped]

from actors.stats.store import Run, StatsStore

# For its maps, pygal adds an import hook of a kind that makes each later failed import warn.
sys.meta_path[:] = [finder for finder in sys.meta_path if type(finder).__module__ != "pygal"]

MOST_POINTS = 200  # to a line: about what a chart's width can show
RATE_SECONDS = 5.0  # programs are counted by the batch, so a shorter span shows only noise
UNITS = (("hours", 3600), ("minutes", 60), ("seconds", 1))
STYLE = Style(
    background="transparent",
    plot_background="transparent",
    guide_stroke_color="#e2e8f0",
    major_guide_stroke_color="#cbd5e1",
    stroke_width=2.5,
    stroke_opacity=1,
    font_family="sans-serif",
    colors=("#2563eb", "#ea580c", "#059669", "#9333ea", "#dc2626", "#0891b2", "#a16207", "#475569"),
    **dict.fromkeys(("label_font_size", "major_label_font_size", "title_font_size", "legend_font_size"), 14),
)


class Point(NamedTuple):
    seconds: float
    programs: float
    uops: float
    pairs: float


Timeline = list[Point]
Line = list[tuple[float, float]]


def timeline_of(store: StatsStore, runs: Sequence[Run]) -> Timeline:
    points = [Point(0, 0, 0, 0)]
    for run in runs:
        seconds, programs = points[-1][:2]
        points += [
            Point(seconds + at["seconds"], programs + at["programs"], at["uops"], at["pairs"])
            for at in store.series(run.id)
        ]
    return points


def _thinned(points: Timeline, least_gap: float = 0) -> Timeline:
    gap, kept = max(points[-1].seconds / MOST_POINTS, least_gap), points[:1]
    for point in points[1:]:
        if min(point.seconds - kept[-1].seconds, points[-1].seconds - point.seconds) >= gap > 0:
            kept.append(point)
    return [*kept, points[-1]] if points[-1].seconds else []


def _rates(points: Timeline) -> Line:
    return [
        (after.seconds, (after.programs - before.programs) / (after.seconds - before.seconds))
        for before, after in pairwise(_thinned(points, RATE_SECONDS))
    ]


def charts_of(timelines: Mapping[str, Timeline]) -> dict[str, str]:
    """Each chart as a data URI, by its title. As an image, an SVG can neither run nor fetch anything."""
    longest = max((points[-1].seconds for points in timelines.values()), default=0)
    if not longest:
        return {}
    thinned = {name: _thinned(points) for name, points in timelines.items()}
    charts = {
        "Uops reached": {name: [(at.seconds, at.uops) for at in line] for name, line in thinned.items()},
        "Pairs of uops": {name: [(at.seconds, at.pairs) for at in line] for name, line in thinned.items()},
        "Programs per second": {name: _rates(points) for name, points in timelines.items()},
    }
    return {title: _drawn(lines, longest) for title, lines in charts.items()}


def _drawn(lines: Mapping[str, Line], longest: float) -> str:
    unit, size = next((each for each in UNITS if longest >= 3 * each[1]), UNITS[-1])
    highest = max((value for line in lines.values() for _, value in line), default=0)
    chart = pygal.XY(
        style=STYLE,
        width=460,
        height=300 + 22 * len(lines),
        margin=14,
        js=[],
        x_title=f"{unit} of fuzzing",
        xrange=(0, longest / size),
        range=(0, 1.05 * highest or 1),
        max_scale=6,
        legend_at_bottom=True,
        legend_at_bottom_columns=1,
        truncate_legend=55,
        value_formatter="{:,.0f}".format,
    )
    for name, line in lines.items():
        points = [(seconds / size, value) for seconds, value in line]
        chart.add(name, points, show_dots=len(points) < 3)
    return str(chart.render_data_uri())
