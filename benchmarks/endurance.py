"""Programs per second after half an hour, beside those of the same run's second minute."""

from collections.abc import Iterator
from contextlib import closing

from actors.stats.store import StatsStore
from benchmarks.campaigns import campaign
from benchmarks.figures import Figure
from benchmarks.runs import TARGET
from messages.fuzz_settings import DEFAULT_WORKDIR

MINUTES = 30


def measure() -> Iterator[Figure]:
    with campaign(TARGET, (MINUTES + 1) * 60, "--seed=1") as run:
        with closing(StatsStore(run.folder / DEFAULT_WORKDIR)) as store:
            series = store.series(store.runs()[-1].id, since=0)

        def rate(minute: int) -> float:
            first, *_, last = (each for each in series if -2 < each["seconds"] - 60 * minute < 62)
            return (last["programs"] - first["programs"]) / (last["seconds"] - first["seconds"])

        yield Figure(f"programs after {MINUTES} minutes", rate(MINUTES), "/s", "the second minute", rate(1))
        for count in ("programs", "uops", "pairs", "findings"):
            yield Figure(f"{count} in {MINUTES + 1} minutes", run.totals[count], "")
