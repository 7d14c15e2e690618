"""A run's coverage, as a set of named features.

_UOP            a uop in a trace that was alive at the end
_UOP _NEXT      two adjacent uops there
exit:_UOP       where a side trace starts: a guard that failed often
invalidated:_UOP, depth:N, length:N (a power of two), traces:N, rare:EVENT
"""

from functools import lru_cache
from itertools import pairwise

from actors.executor.executors import INVALIDATED
from messages.records import Outcome

BOOKKEEPING = (
    "_START_EXECUTOR",
    "_MAKE_WARM",
    "_SET_IP",
    "_CHECK_VALIDITY",
    "_SPILL",
    "_TIER2_RESUME",
    "_NOP",
)
MAX_TRACES = 8


def features_of(outcome: Outcome) -> set[str]:
    features = {f"rare:{event}" for event in outcome.rare_events}
    if outcome.traces:
        features.add(f"traces:{min(len(outcome.traces), MAX_TRACES)}")
    return features.union(*(_of_trace(*trace) for trace in outcome.traces))


@lru_cache(maxsize=256)  # siblings share most of their traces
def _of_trace(depth: int, text: str) -> frozenset[str]:
    uops = text.split()
    if depth == INVALIDATED:
        return frozenset(f"invalidated:{uop}" for uop in set(uops) if "GUARD" in uop or "CHECK" in uop)
    features = {
        *uops,
        *map(" ".join, set(pairwise(uops))),
        f"length:{len(uops).bit_length()}",
        f"depth:{depth}",
    }
    if depth:
        features.add("exit:" + next((uop for uop in uops if not uop.startswith(BOOKKEEPING)), ""))
    return frozenset(features)
