"""What the user chose: rows, metric, thresholds and accepted regressions."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge.evidence import Evidence
from sycl_bench.results import Metric, Note, Row, RowId, Run
from sycl_bench.results.metrics import ROUTE
from sycl_bench.results.patterns import RowFilter, matches, matches_any


@dataclass(frozen=True)
class RowRule:
    """One `[[rows]]` table of a config."""

    pattern: str
    threshold_percent: float | None = None
    accept_percent: float | None = None
    reason: str = ""
    until: date | None = None
    """The last day on which it holds."""
    since: date | None = None
    """The day of the regression. A history's runs from then on are no base for its rows."""

    def has_expired(self, today: date) -> bool:
        return self.until is not None and today > self.until


@dataclass(frozen=True)
class Policy:
    threshold_percent: float | None = None
    """None leaves it to the metric, and to the noise that is known of each row."""
    percent_by_row: Mapping[RowId, float] = field(default_factory=dict)
    metric_name: str | None = None
    """None judges each row by its own main metric."""
    higher_is_better: Sequence[tuple[str, bool]] = ()
    """For figures whose file does not say: patterns of their names. The last match wins."""
    same_machine: bool = False
    branch: str | None = None
    """A history's base branch. None takes the default branch."""
    rows: RowFilter = field(default_factory=RowFilter)
    rules: tuple[RowRule, ...] = ()
    unmeasured_names: frozenset[str] = frozenset()
    """Rows that a pattern may match too: another job's, or those that a live gate left out."""
    today: date = field(default_factory=lambda: datetime.now(UTC).date(), compare=False)

    @property
    def routes_only(self) -> bool:
        return self.metric_name == ROUTE

    def metric_of(self, row: Row) -> Metric | None:
        """The metric that `row` is judged by, if it holds it."""
        name = self.metric_name
        metric = (
            next((m for m in row.measurements if m.is_called(name)), None) if name else row.metric
        )
        if metric and not metric.direction_is_known:
            for pattern, is_higher in reversed(self.higher_is_better):
                if matches(pattern, row.name if metric == row.metric else metric.name):
                    return replace(metric, higher_is_better=is_higher, direction_is_known=True)
        return metric

    def check_metric(self, measured: Iterable[Metric]) -> None:
        """Refuse a `--metric` that none of the rows holds."""
        held, name = dict.fromkeys(measured), self.metric_name
        if held and name and name != ROUTE and not any(metric.is_called(name) for metric in held):
            names = dict.fromkeys([*(metric.name for metric in held), ROUTE])
            raise UsageError(f"--metric {name}: {unknown('metric of these rows', name, names)}")

    def row_threshold_percent(self, row: RowId) -> float | None:
        """What the user set for this row, or else for all."""
        in_force = (rule for rule in self._rules_for(row) if not rule.has_expired(self.today))
        choices = (
            *(rule.threshold_percent for rule in in_force),
            self.percent_by_row.get(row),
            self.threshold_percent,
        )
        return next((percent for percent in choices if percent is not None), None)

    def percent_for(self, row: RowId, evidence: Evidence) -> float:
        """The user's threshold, or else the one that the row's noise or its metric calls for."""
        choices = (self.row_threshold_percent(row), evidence.threshold_percent)
        percent = next((p for p in choices if p is not None), evidence.metric.threshold_percent)
        return max(percent, evidence.least_threshold_percent)

    def acceptance(self, row: RowId) -> RowRule | None:
        """The rule that accepts a regression of this row. An expired one only if no other does."""
        accepting = (rule for rule in self._rules_for(row) if rule.accept_percent is not None)
        return min(accepting, key=lambda rule: rule.has_expired(self.today), default=None)

    def undated_accept_percent(self, row: RowId) -> float:
        """What a rule in force accepts without naming the day of the regression, or else 0."""
        rule = self.acceptance(row)
        is_undated = rule is not None and rule.since is None and not rule.has_expired(self.today)
        return (rule and is_undated and rule.accept_percent) or 0

    def with_names_of(self, runs: Sequence[Run]) -> "Policy":
        """For one job of a matrix, whose patterns may match the rows of other jobs in `runs`."""
        names = {entry.name for run in runs for entry in run.entries}
        return replace(self, unmeasured_names=self.unmeasured_names | names)

    def pattern_notes(self, names: Collection[str]) -> Iterator[Note]:
        """On the patterns that match none of the rows' `names`, and on expired rules."""
        names = self.unmeasured_names.union(names)
        yield from self.rows.unmatched(names)
        for rule in self.rules:
            if not matches_any(rule.pattern, names):
                yield Note(
                    "rule_matches_nothing", f"the [[rows]] pattern '{rule.pattern}' matches no row"
                )
            if rule.has_expired(self.today):
                yield Note(
                    "rule_expired",
                    f"the [[rows]] table for '{rule.pattern}' expired after {rule.until}",
                )

    def _rules_for(self, row: RowId) -> list[RowRule]:
        """The last one first, since it wins."""
        return [rule for rule in reversed(self.rules) if matches(rule.pattern, row.name)]
