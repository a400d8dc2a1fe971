"""What one run says about each row: its cost over the floor, and what the direct call saves."""

from dataclasses import dataclass

from sycl_bench.judge.by_flag import flag_pairs
from sycl_bench.judge.stats.ratios import Estimate, paired, paired_difference
from sycl_bench.results import FLOOR_UR, Row, Run, metrics


@dataclass(frozen=True)
class Against:
    """A row's time to submit, against that of another row that was interleaved with it."""

    other: Row
    estimate: Estimate
    difference_seconds: float
    """The row's time less the other's."""


@dataclass(frozen=True)
class Line:
    row: Row
    floor: Against | None
    handler: Against | None
    """For a `no_handler=on` row, its partner with a handler."""
    unified_runtime: Against | None = None

    @property
    def submit_seconds(self) -> float:
        return self.row.measurements[metrics.TIME].value

    @property
    def completion_seconds(self) -> float | None:
        completion = self.row.measurements.get(metrics.COMPLETION)
        return completion.value if completion else None


def summarise(run: Run) -> list[Line]:
    handlers = {on.id: off for on, off in flag_pairs(run.rows, "no_handler")}
    return [
        Line(
            row,
            _against(row, run.floor_of(row)),
            _against(row, handlers.get(row.id)),
            _against(row, run.floor_of(row, FLOOR_UR)),
        )
        for row in run.rows
    ]


def _against(row: Row, other: Row | None) -> Against | None:
    if other is None:
        return None
    own, theirs = row.samples(), other.samples()
    if not any(mine and others for mine, others in zip(own, theirs, strict=False)):
        return None
    return Against(other, paired(own, theirs), paired_difference(own, theirs))
