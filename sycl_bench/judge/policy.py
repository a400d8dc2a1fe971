"""What the user chose: rows, metric, thresholds and accepted regressions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from sycl_bench.model import RowId
from sycl_bench.model.patterns import RowFilter, matches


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
    """What the user chose."""

    threshold_percent: float | None = None
    """None leaves it to the metric, and to the noise that is known of each row."""
    percent_by_row: Mapping[RowId, float] = field(default_factory=dict)
    metric_name: str | None = None
    """None judges each row by its own main metric."""
    same_machine: bool = False
    rows: RowFilter = field(default_factory=RowFilter)
    rules: tuple[RowRule, ...] = ()
    unmeasured_names: frozenset[str] = frozenset()
    """Rows that a pattern may match too: another job's, or those that a live gate left out."""
    today: date = field(default_factory=lambda: datetime.now(UTC).date(), compare=False)

    def row_threshold_percent(self, row: RowId) -> float | None:
        """What the user set for this row, or else for all."""
        in_force = (rule for rule in self._rules_for(row) if not rule.has_expired(self.today))
        choices = (
            *(rule.threshold_percent for rule in in_force),
            self.percent_by_row.get(row),
            self.threshold_percent,
        )
        return next((percent for percent in choices if percent is not None), None)

    def acceptance(self, row: RowId) -> RowRule | None:
        """The rule that accepts a regression of this row. An expired one only if no other does."""
        accepting = (rule for rule in self._rules_for(row) if rule.accept_percent is not None)
        return min(accepting, key=lambda rule: rule.has_expired(self.today), default=None)

    def _rules_for(self, row: RowId) -> list[RowRule]:
        """The last one first, since it wins."""
        return [rule for rule in reversed(self.rules) if matches(rule.pattern, row.name)]
