"""Reduction: run the passes to a fixed point, keeping each smaller program that still shows the symptom.

Every step is checked, the first reformatting and the last renaming too: some bugs depend on exact shape.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from actors.crash.passes import PASSES, Pass, is_sound
from actors.crash.polish import narrow_output, tidy_names
from syntax.edits import Source

CHUNK = 8  # candidates per request: more would often be built in vain, fewer would cost round trips
TOKEN = re.compile(r"[\w.]+|\S")

FirstShowing = Callable[[Sequence[str]], int | None]


def formatted(text: str) -> str:
    """Without comments, spare brackets, or the blank lines that `unparse` puts before definitions."""
    return re.sub(r"\n\n(?= *(?:def|async|class|@))", "\n", ast.unparse(ast.parse(text))) + "\n"


def _size(text: str) -> tuple[int, int, int, str]:
    return text.count("\n"), len(TOKEN.findall(text)), len(text), text


class Reducer:
    def __init__(
        self,
        text: str,
        first_showing: FirstShowing,
        has_time: Callable[[], bool],
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        self.steps = [text]  # each program that showed the symptom; the last is the best
        self._first_showing = first_showing
        self._has_time = has_time
        self._on_progress = on_progress
        self._tried = {text}
        self._tidy: Callable[[str], str] = formatted

    @property
    def best(self) -> str:
        return self.steps[-1]

    def reduce(self) -> str:
        if self._accept_first([formatted(self.best)]) is None:
            self._tidy = str  # the bug depends on the layout, so the text is edited as it stands
        before = 0
        while before < len(self.steps):
            before = len(self.steps)
            for reduction in PASSES:
                self._exhaust(reduction)
        return self.best

    def polish(self) -> str:
        for step in (narrow_output, tidy_names):
            self._accept_first(list(step(Source(self.best))))
        return self.best

    def _exhaust(self, reduction: Pass) -> None:
        """After a success a pass goes on from the same place, since what came before it has just failed."""
        position = 0
        while self._has_time():
            candidates = self._worth_trying(islice(enumerate(reduction(Source(self.best))), position, None))
            while chunk := list(islice(candidates, CHUNK)):
                if (hit := self._accept_first([text for _, text in chunk])) is not None:
                    position = chunk[hit][0]
                    break
                if not self._has_time():
                    return
            else:
                return

    def _worth_trying(self, candidates: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        best, size = self.best, _size(self.best)
        for position, raw in candidates:
            if raw not in self._tried and is_sound(raw, best):
                text = self._tidy(raw)
                if text not in self._tried and _size(text) < size:
                    yield position, text

    def _accept_first(self, candidates: Sequence[str]) -> int | None:
        hit = self._first_showing(candidates) if candidates else None
        self._tried.update(candidates[: None if hit is None else hit + 1])
        if hit is not None:
            self.steps.append(candidates[hit])
            if self._on_progress:
                self._on_progress(self.best)
        return hit
