"""Judging every pair of rows: its main metric first, then the guards."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import comparable
from sycl_bench.judge.acceptance import with_acceptance
from sycl_bench.judge.choice import narrowed, pattern_notes
from sycl_bench.judge.decide import Decision, decide
from sycl_bench.judge.estimators.counts import by_counts
from sycl_bench.judge.evidence import Estimator, Evidence
from sycl_bench.judge.matching import Matching, Pair
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import PASSING, Comparison, Finding, Outcome, Verdict
from sycl_bench.model import Metric, Reason, Row, Why
from sycl_bench.model.metrics import FALLBACKS, GUARDS, SMALLEST


def compare(
    matching: Matching,
    estimator: Estimator,
    policy: Policy,
    side_by_side: bool = False,
) -> Outcome:
    """Sides that were measured `side_by_side` may differ in anything, and floors are judged too."""
    notes = list(pattern_notes(matching, policy))
    matching = narrowed(matching, policy.rows)
    check_metric_name((each for pair in matching.pairs for each in pair.head.measurements), policy)
    chosen = [pair.head.id for pair in matching.pairs if policy.rows.chooses(pair.head.id)]
    judged = sum(side_by_side or not row.is_floor for row in chosen)
    judge = _Judge(estimator, policy, side_by_side, max(judged, 1))
    comparisons = [*map(judge.comparison, matching.pairs), *matching.unpaired]
    # A floor that was not chosen is measured for as long as the rows that are held against it.
    wanted = max((each.pairs_wanted for each in comparisons), default=0)
    comparisons = [
        each if policy.rows.chooses(each.id) else replace(each, pairs_wanted=wanted)
        for each in comparisons
    ]
    notes += [note for pair in matching.pairs for note in comparable.remarks(pair, side_by_side)]
    return Outcome(tuple(comparisons), tuple(dict.fromkeys([*notes, *judge.notes])))


def chosen_metric(row: Row, policy: Policy) -> Metric | None:
    """The metric that `row` is judged by, if it holds it."""
    if policy.metric_name is None:
        return row.metric
    return next((each for each in row.measurements if each.is_called(policy.metric_name)), None)


def check_metric_name(measured: Iterable[Metric], policy: Policy) -> None:
    """Refuse a `--metric` that none of the rows holds."""
    held, name = dict.fromkeys(measured), policy.metric_name
    if held and name and not any(metric.is_called(name) for metric in held):
        names = dict.fromkeys(metric.name for metric in held)
        raise UsageError(f"--metric {name}: {unknown('metric of these rows', name, names)}")


@dataclass
class _Judge:
    estimator: Estimator
    policy: Policy
    side_by_side: bool
    rows: int
    notes: dict[Reason, None] = field(default_factory=dict)

    def comparison(self, pair: Pair) -> Comparison:
        return replace(
            self._comparison(pair), route=pair.head.route, raw_api=pair.head.raw_api, pair=pair
        )

    def _comparison(self, pair: Pair) -> Comparison:
        head = pair.head
        metric = chosen_metric(head, self.policy)
        obstacles = comparable.obstacles(pair, metric, self.policy, self.side_by_side)
        if head.id.is_floor and (obstacles or not self.side_by_side or head.metric.exact):
            why = Why.FLOOR_HAS_NO_RUNTIME if head.metric.exact else Why.FLOOR_IS_YARDSTICK
            finding = None if head.metric.exact else _unjudged(pair, metric)
            return Comparison(head.id, None, obstacles or (Reason(why),), finding)
        if not self.policy.rows.chooses(head.id):
            reason = Reason(Why.FLOOR_NOT_CHOSEN)
            return Comparison(head.id, None, (reason,), _unjudged(pair, metric))
        if obstacles:
            return Comparison(head.id, Verdict.NOT_COMPARABLE, obstacles, _unjudged(pair, metric))
        if metric is None or metric not in pair.base.measurements:
            return self._not_measured(pair, metric)
        return self._judged(pair, metric)

    def _not_measured(self, pair: Pair, metric: Metric | None) -> Comparison:
        name = self.policy.metric_name or pair.head.metric.name
        if metric is None and chosen_metric(pair.base, self.policy) is None:
            reason = Reason(Why.NOT_MEASURED, name, head="either side")
            return Comparison(pair.head.id, None, (reason,))
        reason = Reason(Why.NOT_MEASURED, name, head="base's side" if metric else "head's side")
        return Comparison(pair.head.id, Verdict.INCONCLUSIVE, (reason,))

    def _judged(self, pair: Pair, metric: Metric) -> Comparison:
        guards = GUARDS.get(metric, ())
        if not self._holds(pair, metric):
            if metric not in FALLBACKS:
                differences = comparable.dependency(pair, metric)
                return Comparison(pair.head.id, Verdict.NOT_COMPARABLE, differences)
            metric = FALLBACKS[metric]
        evidence = self._evidence(pair, metric)
        if evidence.method:
            self.notes[Reason(evidence.method)] = None
        percent = self._threshold_percent(pair, evidence)
        main = decide(evidence, percent, self.rows)
        guarded = list(self._guarded(pair, guards, percent))
        failed = tuple(each.finding for each in guarded if each.verdict is Verdict.SLOWER)

        verdict = Verdict.SLOWER if failed else main.verdict
        reasons = [*pair.reasons, None if failed else main.reason, evidence.caveat]
        unsettled = tuple(each.finding.metric for each in guarded if each.pairs_wanted)
        if unsettled and verdict in PASSING:
            verdict = Verdict.INCONCLUSIVE
            reasons.append(Reason(Why.GUARD_UNSETTLED, unsettled[0].name))
        if metric.direction_is_assumed:
            reasons.append(Reason(Why.DIRECTION_ASSUMED))
        wanted = max(each.pairs_wanted for each in (main, *guarded))
        comparison = Comparison(
            pair.head.id,
            verdict,
            tuple(dict.fromkeys(filter(None, reasons))),
            main.finding,
            failed,
            evidence.details if verdict is Verdict.SLOWER else (),
            0 if verdict is Verdict.SLOWER else wanted,
            () if verdict is Verdict.SLOWER else unsettled,
        )
        return self._accepted(comparison, main, evidence)

    def _accepted(self, row: Comparison, main: Decision, evidence: Evidence) -> Comparison:
        rule = self.policy.acceptance(row.id)
        if rule is None or row.verdict not in (Verdict.SLOWER, Verdict.INCONCLUSIVE):
            return row
        if rule.has_expired(self.policy.today):
            expiry = Reason(Why.ACCEPTANCE_EXPIRED, rule.reason, head=str(rule.until))
            return replace(row, reasons=(*row.reasons, expiry))
        percent = max(rule.accept_percent or 0, main.finding.threshold_percent or 0)
        return with_acceptance(row, rule, main, decide(evidence, percent, self.rows))

    def _guarded(self, pair: Pair, guards: Sequence[Metric], percent: float) -> Iterator[Decision]:
        for guard in guards:
            measured = guard in pair.base.measurements and guard in pair.head.measurements
            if measured and self._holds(pair, guard):
                yield decide(self._evidence(pair, guard), percent, self.rows, guard=True)

    def _holds(self, pair: Pair, metric: Metric) -> bool:
        """Whether the sides agree in what the metric depends on. If not, the notes say so."""
        for difference in comparable.dependency(pair, metric):
            self.notes[replace(difference, why=Why.METRIC_LEFT_OUT)] = None
            return False
        return True

    def _evidence(self, pair: Pair, metric: Metric) -> Evidence:
        return by_counts(pair, metric) if metric.exact else self.estimator(pair, metric)

    def _threshold_percent(self, pair: Pair, evidence: Evidence) -> float:
        choices = (self.policy.row_threshold_percent(pair.head.id), evidence.threshold_percent)
        percent = next((p for p in choices if p is not None), evidence.metric.threshold_percent)
        return max(percent, evidence.least_threshold_percent)


def _unjudged(pair: Pair, metric: Metric | None) -> Finding | None:
    if metric is None or metric not in pair.base.measurements:
        return None
    if pair.base.metric.unit != pair.head.metric.unit:
        return None
    base, head = pair.values(metric)
    return Finding(metric, base, head, head, head / base if base >= SMALLEST else None)
