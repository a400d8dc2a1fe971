"""Taking each pair of rows to `decide`, with the evidence on its main metric and on its guards."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sycl_bench.judge import decide
from sycl_bench.judge.decide.by_counts import unconfirmed
from sycl_bench.judge.estimators.repeated_counts import by_repeated_counts
from sycl_bench.judge.estimators.sites import by_sites, with_deciding_count, with_every_site
from sycl_bench.judge.evidence import Estimator, Evidence, by_counts
from sycl_bench.judge.matching import Matching, Pair, Uncompared
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.setup import Effect, differs, includes_driver, other_driver
from sycl_bench.judge.verdicts import Comparison, Finding, Outcome, Verdict
from sycl_bench.results import Metric, Note, metrics
from sycl_bench.results.driver import no_hardware
from sycl_bench.results.identity import ALL_SITES

_SUM_OF_SITES = Note("sum_of_sites", "each site is judged, and not their sum")
_FLOOR_HAS_NO_RUNTIME = Note("floor_has_no_runtime", "the floor runs none of the runtime's code")
_FLOOR_IS_YARDSTICK = Note(
    "floor_is_yardstick", "the floor is the yardstick: its change is the machine's"
)
_FLOOR_NOT_CHOSEN = Note(
    "floor_not_chosen", "the floor was not chosen, and is kept as the yardstick of other rows"
)
_OVERLAP = metrics.figure("overlap_percent")
_LEAST_OVERLAP_PERCENT = 25
"""Two threads on the stub read 0 on one CPU and over 90 on two. A lock may hold one back."""
_NOT_PASSED_ON = " (not passed on)"
"""How the interposer marks a call that it answers in the driver's place."""


def compare(
    matching: Matching, estimator: Estimator, policy: Policy, side_by_side: bool = False
) -> Outcome:
    """`estimator` is for figures with noise; exact counts and call sites have their own.

    Sides that were measured `side_by_side` may differ in anything, and floors are judged too.
    """
    matching, set_aside = with_every_site(matching)
    names = {pair.head.name for pair in matching.pairs} | {row.id.name for row in matching.unpaired}
    notes = dict.fromkeys([*policy.pattern_notes(names), *set_aside])
    matching = matching.narrowed(policy.rows)
    policy.check_metric(metric for pair in matching.pairs for metric in pair.head.measurements)
    rows = rows_judged(matching, policy, side_by_side)
    judge = _Judge(estimator, by_sites(matching.pairs, policy), policy, side_by_side, rows)
    comparisons = [
        *map(judge.comparison, matching.pairs),
        *map(decide.of_unpaired, matching.unpaired),
    ]
    # A floor that was not chosen is measured for as long as the rows that are held against it.
    wanted = max((row.pairs_wanted for row in comparisons), default=0)
    comparisons = [
        row if policy.rows.chooses(row.id) else replace(row, pairs_wanted=wanted)
        for row in comparisons
    ]
    notes |= {note: None for pair in matching.pairs for note in _remarks(pair, side_by_side)}
    notes |= dict.fromkeys(_driver_call_warnings(matching.pairs))
    return Outcome(tuple(comparisons), tuple(notes | judge.notes))


def rows_judged(matching: Matching, policy: Policy, side_by_side: bool = False) -> int:
    """The number of chances for a false alarm. At least 1."""
    chosen = (pair.head.id for pair in matching.pairs if policy.rows.chooses(pair.head.id))
    return max(sum(side_by_side or not row.is_floor for row in chosen), 1)


@dataclass
class _Judge:
    by_noisy_figures: Estimator
    by_sites: Estimator
    policy: Policy
    side_by_side: bool
    rows: int
    notes: dict[Note, None] = field(default_factory=dict)

    def comparison(self, pair: Pair) -> Comparison:
        row = decide.by_route(pair) if self.policy.routes_only else self._comparison(pair)
        return replace(row, route=pair.head.shown_route, raw_api=pair.head.raw_api, pair=pair)

    def _comparison(self, pair: Pair) -> Comparison:
        head = pair.head
        metric = self.policy.metric_of(head)
        obstacles = self._obstacles(pair, metric)
        if head.id == ALL_SITES and not obstacles:
            sums = _unjudged(pair, metric)
            return decide.without_figures(head.id, Uncompared.EXEMPT, (_SUM_OF_SITES,), sums)
        has_family = bool(pair.base_run.system.driver.gpu and pair.head_run.system.driver.gpu)
        judges_floor = self.side_by_side and not head.metric.exact
        judges_floor |= has_family and metric == metrics.DRIVER
        if head.id.is_floor and (obstacles or not judges_floor):
            reason = _FLOOR_HAS_NO_RUNTIME if head.metric.exact else _FLOOR_IS_YARDSTICK
            finding = None if head.metric.exact else _unjudged(pair, metric)
            return decide.without_figures(
                head.id, Uncompared.EXEMPT, obstacles or (reason,), finding
            )
        if not self.policy.rows.chooses(head.id):
            finding = _unjudged(pair, metric)
            return decide.without_figures(head.id, Uncompared.EXEMPT, (_FLOOR_NOT_CHOSEN,), finding)
        if obstacles:
            finding = _unjudged(pair, metric)
            return decide.without_figures(head.id, Uncompared.OTHER_SETUP, obstacles, finding)
        if metric is None or metric not in pair.base.measurements:
            in_base = self.policy.metric_of(pair.base) is not None
            side = "base's side" if metric else "head's side" if in_base else "either side"
            name = self.policy.metric_name or head.metric.name
            reason = Note(
                "not_measured", f"{name} was not measured on {side}", "that metric on both sides"
            )
            kind = Uncompared.NO_EVIDENCE if metric or in_base else Uncompared.EXEMPT
            return decide.without_figures(head.id, kind, (reason,))

        guards = metrics.guards_of(metric, head.measurements)
        if not has_family:
            guards = [g for g in guards if not (g.needs_gpu_family or metric.needs_gpu_family)]
        if not self._holds(pair, metric):
            if not metric.fallback:
                reasons = tuple(found.reason for found in pair.dependencies(metric))
                return decide.without_figures(head.id, Uncompared.OTHER_SETUP, reasons)
            metric = metrics.TABLE[metric.fallback]
        evidence = self._evidence(pair, metric)
        if evidence.method:
            self.notes[evidence.method] = None
        guards = [g if self._holds(pair, g) else metrics.TABLE.get(g.fallback, g) for g in guards]
        guards = [g for g in guards if g in pair.base.measurements and self._holds(pair, g)]
        guarding = [self._evidence(pair, guard) for guard in guards]
        row = self._decided(pair, evidence, guarding)
        if metric.by_site:
            return with_deciding_count(row)
        return row if metric.exact else _unless_threads_took_turns(pair, metric, row)

    def _decided(self, pair: Pair, main: Evidence, guards: list[Evidence]) -> Comparison:
        """Across two drivers, only figures without the driver's work can fail head's code. A live
        gate, or one on the driver's count, compares the drivers on purpose."""
        counts = self._counts(pair) if main.counts_may_settle else None
        row = decide.of_pair(pair, main, guards, self.policy, self.rows, counts)
        change = other_driver(pair.base_run, pair.head_run)
        on_purpose = self.side_by_side or main.metric == metrics.DRIVER
        if change is None or on_purpose or row.verdict is not Verdict.SLOWER:
            return row
        if not includes_driver(main.metric):
            guards = [guard for guard in guards if not includes_driver(guard.metric)]
            own = decide.of_pair(pair, main, guards, self.policy, self.rows)
            if own.verdict is Verdict.SLOWER:
                return own
        worse = row.failed_guards[0] if row.failed_guards else row.finding
        return decide.without_figures(row.id, Uncompared.OTHER_SETUP, (change,), worse)

    def _counts(self, pair: Pair) -> Comparison | None:
        """What a gate on instructions would say of a timed row that was counted as well."""
        count = metrics.instructions_of(pair.head.id.is_case)
        if not all(count in row.measurements for row in (pair.base, pair.head)):
            return None
        policy = Policy(metric_name=count.name)
        row = replace(self, policy=policy, notes={})._comparison(pair)
        is_repeated = pair.head.id.is_case or len(pair.head.samples(count)) > 1
        return row if is_repeated else unconfirmed(row)

    def _obstacles(self, pair: Pair, metric: Metric | None) -> tuple[Note, ...]:
        """Why a difference between the figures could not be laid on the code."""
        if self.side_by_side:
            return tuple(found.reason for found in pair.differences if found.fact.name == "pinning")
        any_machine = self.policy.same_machine or bool(metric and metric.exact)
        reasons = [d.reason for d in pair.differences if d.has(Effect.FORBIDS, any_machine)]
        return tuple(reasons) if self.policy.metric_name else (*_other_kind(pair), *reasons)

    def _holds(self, pair: Pair, metric: Metric) -> bool:
        """Whether the sides agree in what the metric depends on. If not, the notes say so."""
        for difference in pair.dependencies(metric):
            left_out = metric.left_out or metric.describe()
            text = f"{left_out} were not compared, since the {difference.fact.name} differs"
            self.notes[Note("metric_left_out", text)] = None
            return False
        return True

    def _evidence(self, pair: Pair, metric: Metric) -> Evidence:
        if metric.by_site:
            return self.by_sites(pair, metric)
        if metric.exact:
            return (by_counts if pair.head.id.is_case else by_repeated_counts)(pair, metric)
        return self.by_noisy_figures(pair, metric)


def _unless_threads_took_turns(pair: Pair, metric: Metric, row: Comparison) -> Comparison:
    """Threads that did not overlap show no contention, but may still show a slower call."""
    overlaps = {
        side: statistics.median(reading.row.measurements[_OVERLAP].value for reading in readings)
        for side, readings in zip(("base", "head"), pair.holding(_OVERLAP), strict=True)
        if readings
    }
    apart = {side: value for side, value in overlaps.items() if value < _LEAST_OVERLAP_PERCENT}
    if not apart or (len(apart) == 2 and row.verdict is Verdict.SLOWER):
        return row
    shares = " and ".join(f"{value:.0f}% of the time in {side}" for side, value in apart.items())
    reason = Note(
        "threads_apart", f"its threads overlapped for only {shares}", "a free CPU for each thread"
    )
    finding = _unjudged(pair, metric)
    undecided = decide.without_figures(row.id, Uncompared.NO_EVIDENCE, (reason,), finding)
    return replace(undecided, pairs_wanted=row.pairs_wanted)


def _other_kind(pair: Pair) -> Iterator[Note]:
    old, new = pair.base.metric, pair.head.metric
    if old.unit != new.unit and pair.head.id.is_case:
        yield differs("metric", old.name, new.name)
    elif old.unit != new.unit:
        yield differs("unit", old.unit, new.unit)
    elif old.higher_is_better != new.higher_is_better and old.direction_is_known:
        directions = ("higher" if metric.higher_is_better else "lower" for metric in (old, new))
        yield differs("better direction", next(directions), next(directions))


def _remarks(pair: Pair, side_by_side: bool) -> Iterator[Note]:
    """What a reader should know of the two sides, though it leaves them comparable."""
    yield from no_hardware([pair.base_run.system.driver, pair.head_run.system.driver])
    for found in pair.differences:
        is_live_choice = side_by_side and found.fact.of_run is not None
        if not found.fact.silent and (is_live_choice or found.fact.effect < Effect.FORBIDS):
            yield found.remark
    commit = pair.head_run.commit
    if commit and commit == pair.base_run.commit and not side_by_side:
        yield Note(
            "same_commit",
            f"both sides record commit {commit[:12]}, so a difference comes from noise, the setup "
            "or uncommitted changes",
        )


def _driver_call_warnings(pairs: Sequence[Pair]) -> Iterator[Note]:
    on_stub, above_driver = [], []
    for pair in pairs:
        names = _differing_driver_calls(pair)
        families = pair.base_run.system.driver.gpu, pair.head_run.system.driver.gpu
        if all(families):
            kept_back = (name for name in names if name.endswith(_NOT_PASSED_ON))
            above_driver.append({name.removesuffix(_NOT_PASSED_ON) for name in kept_back})
        elif not any(families):
            on_stub.append(names)
    for code, rows, consequence in (
        (
            "driver_calls_differ",
            on_stub,
            "The stub takes no time over them, so a GPU may even show the opposite. Use --driver "
            "intel",
        ),
        (
            "emulated_calls_differ",
            above_driver,
            "With no hardware these never reach Intel's driver, so its count and the times leave "
            "out their cost",
        ),
    ):
        if calls := ", ".join(sorted(set().union(*rows))):
            where = f"in {sum(map(bool, rows))} row(s) the sides make different driver calls"
            yield Note(code, f"warning: {where} ({calls}). {consequence}")


def _differing_driver_calls(pair: Pair) -> set[str]:
    """Those made more often on one side. Half a call per submission rounds to one."""
    old, new = pair.base.driver_calls, pair.head.driver_calls
    names = {*old, *new} if old and new else ()
    return {name for name in names if abs(old.get(name, 0) - new.get(name, 0)) >= 0.5}


def _unjudged(pair: Pair, metric: Metric | None) -> Finding | None:
    if metric not in pair.base.measurements or pair.base.metric.unit != pair.head.metric.unit:
        return None
    assert metric is not None
    base, head = pair.values(metric)
    return Finding(metric, base, head, head, head / base if base >= metrics.SMALLEST else None)
