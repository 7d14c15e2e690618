"""What the corpus has not reached, put so that a model can aim at it.

A gap is the missed uop that was asked for least often, those that resemble it, the bytecodes that expand
to them, and the entry that was first to reach the most similar uop.
"""

import re
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from random import Random

from actors.corpus.schedule import Schedule
from actors.corpus.store import CorpusStore, is_uop, unpack
from messages.fuzz import Gap
from messages.records import Target

UOPS_PER_GAP = 4
# The tracer and the optimizer drop these, or they stand only in stubs, so no program's executor has one.
NEVER_IN_A_TRACE = re.compile(r"_RECORD_\w+|_COLD_\w+|_NOP|_FATAL_ERROR")
HEADER = "internal/pycore_opcode_metadata.h"
EXPANSION = re.compile(r"\[(\w+)\] = \{ \.nuops = \d+, \.uops = (.*)")


def bytecodes_by_uop(target: Target) -> dict[str, list[str]]:
    """From the target's headers, installed or in its source tree. Empty if it has none."""
    places = ("include/python{}.{}*".format(*target.release), "Include", "../Include")
    headers = (
        path
        for folder in target.folders
        for place in places
        for path in Path(folder).glob(f"{place}/{HEADER}")
    )
    header = next(headers, None)
    bytecodes: dict[str, list[str]] = {}
    for bytecode, uops in EXPANSION.findall(header.read_text(encoding="utf-8") if header else ""):
        for uop in dict.fromkeys(re.findall(r"\{ (_\w+),", uops)):
            bytecodes.setdefault(uop, []).append(bytecode)
    return bytecodes


class Gaps:
    def __init__(self, store: CorpusStore, schedule: Schedule) -> None:
        self._store = store
        self._schedule = schedule
        self._random = Random()  # not the scheduler's, whose choices a seed fixes
        self._asked: Counter[str] = Counter()
        self._bytecodes: dict[str, list[str]] | None = None

    def next(self) -> Gap:
        target, reached = self._store.target, self._store.numbers
        if self._bytecodes is None:
            self._bytecodes = bytecodes_by_uop(target)
        missed = {
            uop: self._bytecodes.get(uop) or self._bytecodes.get(re.sub(r"_\d+$", "", uop), [])
            for uop in target.catalog
            if uop not in reached and not NEVER_IN_A_TRACE.fullmatch(uop)
        }
        if not missed:
            return Gap({}, next(iter(self._schedule.any_sources(1)), ""))
        aim = min(missed, key=lambda uop: (self._asked[uop], not missed[uop], self._random.random()))
        uops = get_close_matches(aim, missed, UOPS_PER_GAP, cutoff=0.7)
        self._asked.update(uops)
        return Gap({uop: missed[uop] for uop in uops}, self._closest_program(aim))

    def _closest_program(self, aim: str) -> str:
        for uop in get_close_matches(aim, [*filter(is_uop, self._store.features)], n=1, cutoff=0):
            number = self._store.numbers[uop]
            for standing in self._schedule.standings:
                if number in unpack(standing.novel):
                    return self._store.program(standing.id)[0]
        return next(iter(self._schedule.any_sources(1)), "")  # that entry was pruned
