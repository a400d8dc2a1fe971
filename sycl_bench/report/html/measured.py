"""One run, whole or in shards, as the lines that a report draws from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sycl_bench.judge.sides import oldest_first
from sycl_bench.judge.summary import Line, summarise
from sycl_bench.report.html import words
from sycl_bench.report.table import grouped
from sycl_bench.results import Row, RowId, Run, metrics

_HEADLINE_CASE = "kernel"
_PYTHON_CASES = frozenset({"launcher", "dpctl", "dpnp", "numba-dpex"})


@dataclass(frozen=True)
class Measured:
    runs: Sequence[Run]
    cases: Sequence[Line]
    others: Sequence[Line]
    """Another tool's rows, and users' own benchmarks. They have no floor or handler row."""
    headline: Sequence[Line]
    """The measured variant that is closest to the defaults, under each setting of the flags."""
    counted: bool
    """Whether instructions are the figure, in place of times."""

    @property
    def lines(self) -> list[Line]:
        return [*self.cases, *self.others]

    @property
    def python_lines(self) -> list[Line]:
        """The timed rows of Python cases that have a floor."""
        python = (line for line in self.cases if line.row.id.family in _PYTHON_CASES)
        return [] if self.counted else [line for line in python if line.floor]

    @property
    def unit(self) -> str:
        return "instructions" if self.counted else "s"


def gather(runs: Sequence[Run]) -> Measured:
    """Each shard is summarised against its own floor. Of a repeated row, the newest counts."""
    cases: dict[tuple[RowId, bool | None], Line] = {}
    others: list[Line] = []
    for run in oldest_first(runs):
        ours = replace(run, rows=tuple(_as_shown(row) for row in run.rows if row.id.is_case))
        cases |= {(line.row.id, line.row.pinned): line for line in summarise(ours)}
        others += [Line(row, None, None) for row in run.rows if not row.id.is_case]
    lines = list(cases.values())
    counted = bool(lines) and all(line.row.metric.exact for line in lines)
    return Measured(runs, lines, others, _headline(lines), counted)


def floor_multiple(line: Line) -> float:
    return line.floor.estimate.ratio if line.floor else 1


def _as_shown(row: Row) -> Row:
    """Charts show the time to submit, even for a row whose main metric is another time."""
    return row if row.metric.exact else replace(row, metric=metrics.TIME)


def _headline(lines: Sequence[Line]) -> list[Line]:
    def rank(group: Sequence[Line]) -> tuple[bool, bool, int]:
        row, paired = group[0].row, any(line.handler for line in group)
        return not paired, row.id.family != _HEADLINE_CASE, len(row.id.changed_axes)

    routed = (line for line in lines if line.row.route)
    return min(grouped(routed, lambda line: words.variant(line.row)).values(), key=rank, default=[])
