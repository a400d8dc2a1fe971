"""One run, whole or in shards, as the lines that a report draws from."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from sycl_bench.judge.history import aware
from sycl_bench.judge.matching import is_case
from sycl_bench.judge.summary import Line, summarise
from sycl_bench.model import Metric, Row, Run
from sycl_bench.report.html import words

HEADLINE_CASE = "kernel"
PYTHON_CASES = frozenset({"launcher", "dpctl", "dpnp", "numba-dpex"})

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Measured:
    runs: Sequence[Run]
    cases: Sequence[Line]
    others: Sequence[Line]
    """Another tool's rows, and users' own benchmarks. They have no floor and no twin."""
    headline: Sequence[Line]
    """The plainest variant that was measured, under each setting of the flags."""
    counted: bool
    """Whether instructions are the figure, in place of times."""

    @property
    def lines(self) -> list[Line]:
        return [*self.cases, *self.others]

    @property
    def unit(self) -> str:
        return "instructions" if self.counted else "s"

    def figure(self, row: Row) -> float:
        return row.counts.runtime if self.counted and row.counts else row.value

    def direct_ratio(self, line: Line) -> tuple[float, tuple[float, float] | None] | None:
        """Direct / handler with its interval. Counts repeat, and have none."""
        if line.handler is None:
            return None
        if not self.counted:
            return line.handler.estimate.ratio, line.handler.estimate.interval()
        twin = self.figure(line.handler.other)
        return (self.figure(line.row) / twin, None) if twin else None


def gather(runs: Sequence[Run]) -> Measured:
    """Each shard is summarised against its own floor. Of a repeated row, the newest counts."""
    cases: dict[tuple[str, bool | None], Line] = {}
    others: list[Line] = []
    for run in sorted(runs, key=lambda run: aware(run.date).timestamp() if run.date else 0):
        ours = replace(run, rows=tuple(row for row in run.rows if is_case(row, run)))
        cases |= {(line.row.name, line.row.pinned): line for line in summarise(ours)}
        others += [Line(row, None, None) for row in run.rows if not is_case(row, run)]
    lines = list(cases.values())
    counted = bool(lines) and all(run.metric is Metric.INSTRUCTIONS for run in runs)
    counted = counted and all(line.row.counts for line in lines)
    return Measured(runs, lines, others, _headline(lines), counted)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _headline(lines: Sequence[Line]) -> list[Line]:
    def rank(group: Sequence[Line]) -> tuple[bool, bool, int]:
        row, paired = group[0].row, any(line.handler for line in group)
        return not paired, words.family(row) != HEADLINE_CASE, len(words.shown_axes(row))

    routed = (line for line in lines if line.row.route)
    return min(grouped(routed, lambda line: words.variant(line.row)).values(), key=rank, default=[])
