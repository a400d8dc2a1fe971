"""An axis in one of the report's units."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from sycl_bench.model import metrics
from sycl_bench.report import units
from sycl_bench.report.html.charts import Json

MULTIPLE = "\N{MULTIPLICATION SIGN}"
CHANGE = "change"
"""A ratio, shown as a percentage above or below 1."""


def drawable(value: float) -> bool:
    """Whether a logarithmic axis can place it."""
    return metrics.SMALLEST < value < metrics.LARGEST


@dataclass(frozen=True)
class Axis:
    title: str
    log: bool = False
    suffix: str = ""
    step: float = 1
    """What one unit of the axis is worth."""
    zero: float = 0

    @classmethod
    def of(cls, title: str, unit: str, values: Iterable[float], log: bool = False) -> "Axis":
        if unit == metrics.SECONDS:
            name, step = units.time_unit(statistics.median([abs(v) for v in values] or [1]))
            return cls(title, log, f" {name}", step)
        if unit == CHANGE:
            return cls(title, suffix="%", step=0.01, zero=1)
        return cls(title, log, unit if unit in (MULTIPLE, "%") else "")

    def place(self, value: float) -> float:
        return float(f"{(value - self.zero) / self.step:.7g}")

    def range(self, low: float, high: float) -> list[float]:
        ends = [self.place(low), self.place(high)]
        return [math.log10(end) for end in ends] if self.log else ends

    def layout(self, low: float, high: float) -> Json:
        return {
            "title": {"text": f"{self.title} (log scale)" if self.log else self.title},
            "type": "log" if self.log else "linear",
            "range": self.range(low, high),
            "ticksuffix": self.suffix,
            "tickformat": "+,.6~g" if self.zero else ",.9~g",
        }
