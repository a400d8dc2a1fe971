"""Head against the runs that came before it: which of them are attempts, and which are the base."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge import setup, sides
from sycl_bench.judge.compare import compare, rows_judged
from sycl_bench.judge.estimators.floor_ratios import BY_FLOOR
from sycl_bench.judge.estimators.history import LEVEL_RUNS, NOISE_RUNS, ByHistory
from sycl_bench.judge.estimators.separate_runs import ANOTHER_ATTEMPT
from sycl_bench.judge.history.series import Point, Timeline
from sycl_bench.judge.matching import Matching, Uncompared, match_saved
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import joined
from sycl_bench.judge.tuning import FEWEST_RUNS
from sycl_bench.judge.verdicts import FIRST_RUN, Outcome, Verdict
from sycl_bench.results import OUR_TOOL, Metric, Note, Row, RowId, Run, metrics


def compare_with_history(
    past: Iterable[Run], head: Sequence[Run], policy: Policy, read_again: Callable[[str], Run]
) -> Outcome:
    """`head` is a run, its shards and attempts, or a matrix's jobs. `past` may hold it too.

    The past is never held in memory whole. `read_again` gives the few runs that are, by source.
    """

    def followed(row: Row) -> Iterable[Metric]:
        judged = policy.metric_of(row) or row.metric
        # Counts repeat, so they are judged against the latest run and their guards need no series.
        return (judged, *(g for g in metrics.guards_of(judged, row.measurements) if not g.exact))

    policy.check_metric(metric for run in head for row in run.rows for metric in row.measurements)
    timeline = Timeline(_without_head(past, head), followed, policy, head)
    jobs = timeline.builds.by_job(head, policy.same_machine)
    if sides.is_matrix(jobs):
        gate = _Gate(timeline, policy.with_names_of(timeline.builds.named(head)), read_again)
        outcome = joined({job: gate.judge(runs) for job, runs in jobs.items()})
    else:
        outcome = _Gate(timeline, policy, read_again).judge(head)
    first = () if any(run.rows for run in timeline.runs) else (FIRST_RUN,)
    return replace(outcome, notes=(*first, *timeline.notes, *outcome.notes), against_history=True)


def _without_head(past: Iterable[Run], head: Sequence[Run]) -> Iterator[Run]:
    """Head must not be its own baseline, nor an interrupted run define the expected rows."""
    undated = [run for run in head if run.date is None]
    alike: list[list[Run]] = [[] for _ in undated]
    for run in past:
        if run.interrupted or any((run.date, run.rows) == (own.date, own.rows) for own in head):
            continue
        found = (runs for own, runs in zip(undated, alike, strict=True) if own.rows == run.rows)
        if (copies := next(found, None)) is None:
            yield run
        else:
            copies.append(run)
    for copies in alike:
        # In the folder it has a date from its name, so the newest with its figures stands for it.
        yield from sides.oldest_first(copies)[:-1]


class _Gate:
    """Judges one job."""

    def __init__(
        self, timeline: Timeline, policy: Policy, read_again: Callable[[str], Run]
    ) -> None:
        self._timeline, self._policy, self._read_again = timeline, policy, read_again

    def judge(self, head: Sequence[Run]) -> Outcome:
        head, stale = sides.without_superseded(head)
        attempts, earlier = self._attempts_and_earlier(head)
        if not any(run.metric.exact for run in head):  # A count needs no second attempt.
            head = [*(self._whole(run) for run in self._last_round(attempts)), *head]
        notes = [*sides.gaps(head, "head"), *stale]
        points = self._points(earlier, head, notes)
        base = self._base(earlier, head, points)
        every = self._timeline.builds.named([*base, *head])
        base, head = every[: len(base)], every[len(base) :]

        matching, pooling = match_saved(base, head, self._policy.same_machine)
        matching = self._with_absences_explained(matching, earlier, head)
        by_metric = defaultdict(list)
        for found in points.values():
            row_id = self._timeline.builds.row_id(found[-1].row.id, found[-1].run)
            units = {point.metric: point.unit for point in found}
            if self._policy.rows.chooses(row_id) and not row_id.is_floor:
                for point in (point for point in found if point.unit == units[point.metric]):
                    by_metric[row_id, point.metric].append(point)
        estimator = ByHistory(by_metric, self._policy, rows_judged(matching, self._policy))
        outcome = compare(matching, estimator, self._policy)
        notes += (*(note for note in pooling if note.subject == "head"), *outcome.notes)
        notes += self._notes(outcome)
        return replace(
            outcome, notes=tuple(dict.fromkeys(notes)), incomplete=sides.is_cut_short(head)
        )

    def _attempts_and_earlier(self, head: Sequence[Run]) -> tuple[list[Run], list[Run]]:
        """The stored attempts at head, on any branch, and the runs of the base branch before it."""
        timeline, same_machine = self._timeline, self._policy.same_machine

        def kind(run: Run) -> tuple[object, ...]:
            return timeline.setting(run, same_machine or run.metric.exact), run.metric

        kinds = set(map(kind, head))
        is_attempt = {
            id(run): kind(run) in kinds
            and any(sides.is_attempt(run, h, same_machine) for h in head)
            for run in timeline.runs
        }
        attempts = [run for run in timeline.runs if is_attempt[id(run)]]
        measured = [run for run in timeline.on_branch if run.entries]
        earlier = [run for run in measured if kind(run) in kinds and not is_attempt[id(run)]]
        if attempts and not earlier:  # The commit never changes, so it says nothing.
            attempts, earlier = [], attempts
        if not earlier:  # The nearest setup shows why nothing compares.
            builds = {(run.tool, timeline.builds.variant(run)) for run in head}
            others = [run for run in measured if (run.tool, timeline.builds.variant(run)) in builds]
            earlier = [run for run in others if kind(run) == kind(others[-1])]
        earlier = [r for r in earlier if not all(sides.is_later(r, h) for h in head)] or earlier
        return attempts, self._comparable(earlier, head)

    def _comparable(self, runs: list[Run], head: Sequence[Run]) -> list[Run]:
        """Our rows never compare across drivers. Other tools' series go on across a new kernel or
        host, until the new one has runs enough of its own."""
        forbids, same_machine = setup.Effect.FORBIDS, self._policy.same_machine
        runs = [r for r in runs if not all(setup.other_driver(r, h) for h in head)] or runs
        alike = [
            r for r in runs if any(not setup.differ(forbids, r, h, same_machine) for h in head)
        ]
        if not alike or alike[-1].tool == OUR_TOOL or len(alike) >= LEVEL_RUNS:
            return alike or runs
        return runs[: 1 + next(place for place, run in enumerate(runs) if run is alike[-1])]

    def _last_round(self, runs: Sequence[Run]) -> list[Run]:
        """The newest run, with its other shards and programs."""
        found: list[Run] = []
        seen: set[RowId] = set()
        for run in reversed(runs):
            rows = {self._timeline.key(row_id, run) for row_id in sides.own_rows(run)}
            if rows & seen or len({run.commit, runs[-1].commit} - {None}) > 1:
                break
            seen |= rows
            found.insert(0, run)
        return found

    def _points(
        self, earlier: Sequence[Run], head: Sequence[Run], notes: list[Note]
    ) -> dict[RowId, list[Point]]:
        """Those of each row that head has, or that the last run had and head therefore should."""
        key = self._timeline.key
        expected = {
            key(entry.id, run): getattr(entry, "pinned", None)
            for run in (*self._last_round(earlier), *head)
            for entry in run.entries
            if isinstance(entry, Row) or any(run is own for own in head)
        }
        points = defaultdict(list)
        for run in earlier:
            for point in self._timeline.points(run):
                if (row_id := key(point.row.id, run)) in expected:
                    points[row_id].append(point)
        for row_id, found in points.items():
            found = [point for point in found if point.row.pinned == expected[row_id]] or found
            points[row_id] = self._before_accepted(row_id, found, notes)
        return points

    def _before_accepted(self, row: RowId, points: list[Point], notes: list[Note]) -> list[Point]:
        """An accepted regression must not become the base for the next. That holds for an expired
        rule too, so that its rows fail again as they would against a saved base."""
        rule = self._policy.acceptance(row)
        if rule is None or rule.since is None or row.is_floor or not self._policy.rows.chooses(row):
            return points
        before = [point for point in points if point.date.date() < rule.since]
        runs, all_runs = (len({id(point.run) for point in found}) for found in (before, points))
        if runs >= (1 if points[-1].metric.exact else min(FEWEST_RUNS, all_runs)):
            return before
        notes.append(
            Note(
                "nothing_before",
                f"`since` has no effect on {row.name}, which has too few comparable runs before "
                f"{rule.since}",
            )
        )
        return points

    def _base(
        self, earlier: Sequence[Run], head: Sequence[Run], points: dict[RowId, list[Point]]
    ) -> list[Run]:
        """The runs that last measured each row, and the last run's failures that head lacks."""
        key = self._timeline.key
        wanted = defaultdict(set)
        for found in points.values():
            wanted[id(found[-1].run)].add(found[-1].row.id)
        covered = points.keys() | {key(entry.id, run) for run in head for entry in run.entries}
        last_round = set(map(id, self._last_round(earlier)))
        base = []
        for run in earlier:
            failures = run.failures if id(run) in last_round else ()
            failures = tuple(failed for failed in failures if key(failed.id, run) not in covered)
            if ids := wanted[id(run)]:
                whole = self._whole(run)
                rows = tuple(row for row in whole.rows if row.id in ids or row.id.is_floor)
                base.append(replace(whole, rows=rows, skipped=(), failures=failures))
            elif failures:
                base.append(replace(run, rows=(), skipped=(), failures=failures))
        return base

    def _whole(self, run: Run) -> Run:
        return replace(self._read_again(run.source), date=run.date)

    def _with_absences_explained(
        self, matching: Matching, earlier: Sequence[Run], head: Sequence[Run]
    ) -> Matching:
        """Another tool may drop a row that timed out. If rows of this history have been absent and
        come back, one that is absent from a first attempt needs a second."""
        is_first_attempt = len(self._last_round(sides.oldest_first(head))) == len(head)
        absent = [row for row in matching.unpaired if row.base and not row.id.is_case]
        if not (absent and is_first_attempt and (day := self._last_absence(earlier))):
            return matching
        reason = Note(
            "absent_before",
            f"rows were absent from the run of {day} too, and came back",
            ANOTHER_ATTEMPT,
        )
        unpaired = (
            replace(row, kind=Uncompared.NO_EVIDENCE, reasons=(*row.reasons, reason))
            if row.base and not row.id.is_case
            else row
            for row in matching.unpaired
        )
        return replace(matching, unpaired=tuple(unpaired))

    def _last_absence(self, earlier: Sequence[Run]) -> str | None:
        """The day of the last run that lacked a row which came back."""
        runs = list(earlier)
        rounds: list[tuple[Run, set[RowId]]] = []
        while runs and len(rounds) < NOISE_RUNS:
            last = self._last_round(runs)
            rounds.append((last[-1], set().union(*map(sides.own_rows, last))))
            del runs[-len(last) :]
        later: set[RowId] = set()
        for place, (run, rows) in enumerate(rounds):
            if any((later - rows) & before for _, before in rounds[place + 1 :]):
                return f"{run.date:%Y-%m-%d}"
            later |= rows
        return None

    def _notes(self, outcome: Outcome) -> Iterator[Note]:
        findings = [row.finding for row in outcome.comparisons if row.finding and row.verdict]
        if any(finding.metric.exact and finding.base for finding in findings):
            yield Note(
                "by_latest_counts",
                "exact counts repeat, so base is the latest run of each series",
                standing=True,
            )
        if any(finding.raw_ratio for finding in findings):
            yield BY_FLOOR
        for row in outcome.comparisons:
            rule = self._policy.acceptance(row.id)
            if row.verdict is Verdict.ACCEPTED and rule and rule.since is None:
                yield Note(
                    "accepted_anew",
                    f"once this run is in the history, the [[rows]] table for '{rule.pattern}' "
                    "will allow a second regression of this size. Give it `since`, or remove it "
                    "then",
                )
