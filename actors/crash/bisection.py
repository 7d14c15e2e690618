"""Finding the releases in which a bug came and went, with few installations."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from supervisor.pythons import version_key


class History(NamedTuple):
    tried: dict[str, bool | None]  # None: it has no JIT, or cannot run the script
    first_bad: str | None
    first_fixed: str | None  # the first clean release after the last bad one


async def bisect(
    releases: Sequence[str], known: Sequence[str], test: Callable[[str], Awaitable[bool | None]]
) -> History:
    """Each series (3.14, 3.15) is patched on its own, so each is searched on its own.

    Its ends and the `known` releases are tried; then each gap between two that disagree is halved.
    """
    tried: dict[str, bool | None] = {}
    for _, group in groupby(releases, lambda release: version_key(release)[:2]):
        series = list(group)
        while release := _next_to_try(series, known, tried):
            tried[release] = await test(release)
    tried = {release: tried[release] for release in releases if release in tried}
    bad = [release for release, affected in tried.items() if affected]
    later = [release for release in tried if bad and version_key(release) > version_key(bad[-1])]
    return History(tried, next(iter(bad), None), next((each for each in later if tried[each] is False), None))


def _next_to_try(series: list[str], known: Sequence[str], tried: dict[str, bool | None]) -> str | None:
    usable = [release for release in series if tried.get(release, True) is not None]
    ends = [*usable[:1], *usable[-1:]] if len(series) - len(usable) < 4 else []  # or none of them can tell
    for release in [*ends, *(each for each in usable if each in known)]:
        if release not in tried:
            return release
    answered = [position for position, release in enumerate(usable) if release in tried]
    for low, high in pairwise(answered):
        if high - low > 1 and tried[usable[low]] != tried[usable[high]]:
            return usable[(low + high) // 2]
    return None
