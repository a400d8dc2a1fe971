"""What is kept of a stream of saved runs: a point for each figure, and none of the samples."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from sycl_bench.judge import setup, sides
from sycl_bench.judge.history.series import Point, Setting
from sycl_bench.judge.matching import Reading
from sycl_bench.judge.policy import Policy
from sycl_bench.results import Metric, Row, RowId, Run, aligner


class Timeline:
    """`runs` holds the dated runs in the order of their commits, with rows that have no figures.

    `head` takes part in telling rows and builds apart, and is not among them.
    """

    def __init__(
        self,
        runs: Iterable[Run],
        followed: Callable[[Row], Iterable[Metric]],
        policy: Policy,
        head: Sequence[Run] = (),
    ) -> None:
        self._bare_rows: dict[Hashable, Row] = {}
        self._points: dict[int, list[Point]] = {}
        self.runs = sides.oldest_first([self._add(run, followed) for run in runs if run.date])
        self.branch, self.notes = sides.base_branch(self.runs, policy.branch)
        self.on_branch = [run for run in self.runs if run.branch in (None, self.branch)]
        self.builds = sides.Builds([*sides.by_commit(self.on_branch), *([head] if head else [])])
        self._align = aligner(row.id for row in self._rows_oldest_first(head))

    def points(self, run: Run) -> list[Point]:
        return self._points[id(run)]

    def key(self, row_id: RowId, run: Run) -> RowId:
        """What a row is known by through the whole history."""
        return self.builds.row_id(self._align(row_id), run)

    def setting(self, run: Run, any_machine: bool, pinned: bool | None = None) -> Setting:
        labels = setup.labels(setup.Effect.SPLITS_SERIES, run, any_machine)
        pinning = "" if pinned is None else "pinned" if pinned else "unpinned"
        label = ", ".join(filter(None, (*labels, self.builds.variant(run), pinning)))
        return Setting(run.tool, label, run.system.stubbed, run.system.gpu or "")

    def _add(self, run: Run, followed: Callable[[Row], Iterable[Metric]]) -> Run:
        bare = replace(run, rows=tuple(map(self._bare, run.rows)))
        self._points[id(bare)] = [
            Point.of(Reading(row, run), metric, Reading(kept, bare))
            for row, kept in zip(run.rows, bare.rows, strict=True)
            for metric in followed(row)
        ]
        return bare

    def _bare(self, row: Row) -> Row:
        """Most runs repeat the same rows, so one copy of each serves them all."""
        key = (row.id, row.name, row.metric, row.route, row.pinned, row.source_version)
        if key not in self._bare_rows:
            self._bare_rows[key] = replace(row, measurements={})
        return self._bare_rows[key]

    def _rows_oldest_first(self, head: Sequence[Run]) -> Iterable[Row]:
        return {id(row): row for run in (*self.runs, *head) for row in run.rows}.values()
