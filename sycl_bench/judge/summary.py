"""What one run says about each row: its cost over the floor, and what the direct call saves."""

import statistics
from dataclasses import dataclass
from itertools import chain

from sycl_bench.judge.pairing import flag_pairs, floor_for
from sycl_bench.model import FLAGS, Row, Run
from sycl_bench.stats.ratios import Estimate, paired, paired_difference


@dataclass(frozen=True)
class Against:
    """A row against another that was interleaved with it."""

    other: Row
    estimate: Estimate
    difference_seconds: float
    """The row's time less the other's."""


@dataclass(frozen=True)
class Line:
    row: Row
    floor: Against | None
    handler: Against | None
    """For a `no_handler=on` row, its twin with a handler."""

    @property
    def completion_seconds(self) -> float | None:
        samples = list(chain(*self.row.completion_samples))
        return statistics.median(samples) if samples else None


def summarise(run: Run) -> list[Line]:
    floors = [row for row in run.rows if row.is_floor]
    twins = {on.name: off for on, off in flag_pairs(run.rows, "no_handler")}
    return [
        Line(row, _against(row, _equal_floor(row, floors)), _against(row, twins.get(row.name)))
        for row in run.rows
    ]


def _equal_floor(row: Row, floors: list[Row]) -> Row | None:
    """Against a floor with other axes, the driver's cost would show as the runtime's."""
    floor = floor_for(row, floors)
    axes = floor.params.keys() & row.params.keys() - {"case", *FLAGS} if floor else ()
    return floor if floor and all(floor.params[a] == row.params[a] for a in axes) else None


def _against(row: Row, other: Row | None) -> Against | None:
    if other is None or not (row.samples and other.samples):
        return None
    return Against(
        other, paired(row.samples, other.samples), paired_difference(row.samples, other.samples)
    )
