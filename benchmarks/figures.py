"""A measured figure, beside the baseline that was measured in the same run."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    baseline_name: str = ""
    baseline: float | None = None

    def __str__(self) -> str:
        line = f"{self.name:<58} {self.value:>10,.3f} {self.unit:<11}"
        if self.baseline:
            line += f" {self.value / self.baseline:>7.2f} x {self.baseline_name} ({self.baseline:,.3f})"
        return line.rstrip()
