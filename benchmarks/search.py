"""Coverage after five minutes, with feedback and without."""

from collections.abc import Iterator
from statistics import median

from benchmarks.campaigns import campaign
from benchmarks.figures import Figure
from benchmarks.runs import TARGET

SECONDS = 300


def coverage(*options: str) -> dict[str, int]:
    with campaign(TARGET, SECONDS, *options) as run:
        return dict(run.replay("coverage"))


def measure() -> Iterator[Figure]:
    guided, blind = [coverage(f"--seed={seed}") for seed in (1, 2, 3)], coverage("--seed=1", "--no-feedback")
    for what in ("uops", "pairs"):
        yield Figure(
            f"{what}, the median of three seeds",
            median(each[what] for each in guided),
            what,
            "no feedback",
            blind[what],
        )
