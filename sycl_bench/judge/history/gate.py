"""Head against the runs that came before it: which of them are attempts, and which are the base."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from sycl_bench.judge import setup, sides
from sycl_bench.judge.compare import rows_judged
from sycl_bench.judge.estimators.floor_ratios import BY_FLOOR
from sycl_bench.judge.estimators.history import ByHistory, Past, above_settled
from sycl_bench.judge.evidence import ANOTHER_ATTEMPT
from sycl_bench.judge.history.series import Point, Timeline, by_meaning
from sycl_bench.judge.jobs import is_matrix
from sycl_bench.judge.matching import Matching, Uncompared, match_saved
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_attempts, joined, lacking, with_absent_jobs
from sycl_bench.judge.tuning import CREEP_THRESHOLDS, FEWEST_RUNS, LEVEL_RUNS, NOISE_RUNS
from sycl_bench.judge.verdicts import FIRST_RUN, Outcome
from sycl_bench.results import OUR_TOOL, Metric, Note, Row, RowId, Run, metrics

READ_RUNS = 120
"""A gate reads at least this many runs of the suite, and under twice as many. The first of them
moves only in steps of this size, so that each night the same runs are found to have failed."""


def compare_with_history(
    past: Iterable[Run], head: Sequence[Run], policy: Policy, read: Callable[[str], Run]
) -> Outcome:
    """`head` is a run, its shards and attempts, or a matrix's jobs. `past` may hold it too.

    Of `past`, first rows are enough. `read` gives the whole of those that are needed, by source.
    """

    def followed(row: Row) -> Iterable[Metric]:
        judged = policy.metric_of(row) or row.metric
        # Counts repeat, so they are judged against one run and their guards need no series.
        return (judged, *(g for g in metrics.guards_of(judged, row.measurements) if not g.exact))

    def whole(run: Run) -> Run:
        return replace(read(run.source), date=run.date, place=run.place)

    policy.check_metric(metric for run in head for row in run.rows for metric in row.measurements)
    past = sides.oldest_first(list(past))
    branch = sides.base_branch(past, policy.branch, head)
    needed = map(whole, _needed(past, head, policy, branch[0]))
    timeline = Timeline(_without_head(needed, head), followed, policy, head, branch)
    jobs = timeline.builds.by_job(head, policy.same_machine)
    if is_matrix(jobs):
        gate = _Gate(timeline, policy.with_names_of(timeline.builds.named(head)), whole)
        outcome = joined({job: gate.judge(runs) for job, runs in jobs.items()})
    else:
        outcome = _Gate(timeline, policy, whole).judge(head)
    outcome = with_absent_jobs(outcome, head, _absent_jobs(timeline, head, policy))
    first = () if any(run.rows for run in timeline.runs) else (FIRST_RUN,)
    return replace(outcome, notes=(*first, *timeline.notes, *outcome.notes), against_history=True)


def _needed(
    past: Sequence[Run], head: Sequence[Run], policy: Policy, branch: str | None
) -> list[Run]:
    """The attempts at head, and the base branch from the latest runs of head's setups on."""

    def kind(run: Run) -> Hashable:
        any_machine = policy.same_machine or run.metric.exact
        return run.tool, run.metric, setup.labels(setup.Effect.SPLITS_SERIES, run, any_machine)

    commits = {run.commit for run in head} - {None}
    past = [run for run in past if run.branch in (None, branch) or run.commit in commits]
    past = [run for run in past if run.commit in commits or not _is_after(run, head)] or past
    since = min((rule.since for rule in policy.rules if rule.since), default=None)
    earlier = [run for run in past if not (since and run.date and run.date.date() >= since)]
    starts = set()
    for own in set(map(kind, head)):
        alike = [run for run in earlier if kind(run) == own]
        groups = sides.rounds(alike or earlier, lambda row_id, _: row_id)
        if (skipped := (len(groups) // READ_RUNS - 1) * READ_RUNS) <= 0:
            return past
        starts.add(id(groups[skipped][0]))
    return past[next(place for place, run in enumerate(past) if id(run) in starts) :]


def _is_after(run: Run, head: Sequence[Run]) -> bool:
    return all(sides.is_later(run, own) for own in head)


def _absent_jobs(timeline: Timeline, head: Sequence[Run], policy: Policy) -> list[Note]:
    """Head should have each job of its tool that measured the commit before."""
    commits, kinds = {run.commit for run in head} - {None}, {(r.tool, r.metric) for r in head}
    earlier = [
        run
        for run in timeline.on_branch
        if run.entries and (run.tool, run.metric) in kinds and run.commit not in commits
        if not _is_after(run, head)
    ]
    old, new = (
        timeline.builds.by_job(runs, policy.same_machine, setup.Effect.SPLITS_SERIES)
        for runs in (sides.by_commit(earlier)[-1] if earlier else [], head)
    )
    return list(lacking("head", old, new)) if is_matrix(old) else []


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

    def __init__(self, timeline: Timeline, policy: Policy, whole: Callable[[Run], Run]) -> None:
        self._timeline, self._policy, self._whole = timeline, policy, whole

    def judge(self, head: Sequence[Run]) -> Outcome:
        head, stale = sides.without_superseded(head)
        attempts, earlier = self._attempts_and_earlier(head)
        if attempts and not any(run.metric.exact for run in head):  # Counts repeat.
            head = [*self._latest(attempts), *head]
        notes = [*sides.gaps(head, "head"), *stale]
        rounds = sides.rounds(earlier, self._timeline.key)
        commits = self._with_their_retries(rounds)
        last = commits[-1] if commits else []
        points = self._points(earlier, last, head, notes)
        held = self._hold_to_settled(points, head)
        base = self._base(earlier, last, head, points)
        every = self._timeline.builds.named([*base, *head])
        base, head = every[: len(base)], every[len(base) :]

        matching, pooling = match_saved(base, head, self._policy.same_machine)
        pairs = (replace(p, reasons=(*p.reasons, *held.get(p.base.id, ()))) for p in matching.pairs)
        matching = self._with_absences(replace(matching, pairs=tuple(pairs)), commits, head)
        pasts = self._pasts(points, rounds)
        estimator = ByHistory(pasts, self._policy, rows_judged(matching, self._policy))
        outcome = compare_attempts(matching, estimator, self._policy)
        notes += (*(note for note in pooling if note.subject == "head"), *outcome.notes)
        notes += self._notes(outcome)
        incomplete = outcome.incomplete or sides.is_cut_short(head)
        return replace(outcome, notes=tuple(dict.fromkeys(notes)), incomplete=incomplete)

    def _attempts_and_earlier(self, head: Sequence[Run]) -> tuple[list[Run], list[Run]]:
        """The stored attempts at head, on any branch, and the runs of the base branch before it."""
        timeline, same_machine = self._timeline, self._policy.same_machine

        def kind(run: Run) -> tuple[object, ...]:
            return timeline.setting(run, same_machine or run.metric.exact), run.metric

        kinds = set(map(kind, head))
        alike = [run for run in timeline.runs if kind(run) in kinds]
        attempts = [
            run for run in alike if any(sides.is_attempt(run, h, same_machine) for h in head)
        ]
        measured = [run for run in timeline.on_branch if run.entries]
        of_base = set(map(id, alike)) - set(map(id, attempts))
        earlier = [run for run in measured if id(run) in of_base]
        if attempts and not earlier:  # The commit never changes, so it says nothing.
            attempts, earlier = [], attempts
        if not earlier:  # The nearest setup shows why nothing compares.
            builds = {(run.tool, timeline.builds.variant(run)) for run in head}
            others = [run for run in measured if (run.tool, timeline.builds.variant(run)) in builds]
            earlier = [run for run in others if kind(run) == kind(others[-1])]
        earlier = [run for run in earlier if not _is_after(run, head)] or earlier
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

    def _rows(self, runs: Iterable[Run]) -> set[RowId]:
        return {self._timeline.key(row, run) for run in runs for row in sides.own_rows(run)}

    def _latest(self, attempts: Sequence[Run]) -> Iterator[Run]:
        """The last stored attempt at each row. A second attempt may have only some of them."""
        key = self._timeline.key
        last = {row: run for run in attempts for row in self._rows([run])}
        for run in (run for run in attempts if any(run is each for each in last.values())):
            whole = self._whole(run)
            rows = (row for row in whole.rows if last.get(key(row.id, run), run) is run)
            yield replace(whole, rows=tuple(rows))

    def _is_retry(self, earlier: Run, later: Run) -> bool:
        """A history whose commit has never changed has no attempts."""
        has_changed = later.commit is None or later.commit != self._timeline.runs[0].commit
        return has_changed and sides.is_attempt(earlier, later, self._policy.same_machine)

    def _with_their_retries(self, rounds: Sequence[list[Run]]) -> list[list[Run]]:
        commits: list[list[Run]] = []
        for runs in rounds:
            if not (commits and self._is_retry(commits[-1][-1], runs[0])):
                commits.append([])
            commits[-1] += runs
        return commits

    def _points(
        self, earlier: Sequence[Run], last: Sequence[Run], head: Sequence[Run], notes: list[Note]
    ) -> dict[RowId, list[Point]]:
        """Those of each row that head has, or that the last run had and head therefore should."""
        key = self._timeline.key
        expected = {
            key(entry.id, run): getattr(entry, "pinned", None)
            for run in (*last, *head)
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
        """`since` ends the base before a day. That holds for an expired rule too, so that its rows
        fail again as they would against a saved base."""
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

    def _hold_to_settled(
        self, points: dict[RowId, list[Point]], head: Sequence[Run]
    ) -> dict[RowId, tuple[Note]]:
        """A count has no noise and a short history shows none, so their base is one run: the
        latest, unless it has crept up or holds an accepted regression. This ends `points` there."""
        key, held = self._timeline.key, {}
        heads = {key(row.id, run): row for run in sides.oldest_first(head) for row in run.rows}
        for row_id, row in heads.items():
            metric = self._policy.metric_of(row)
            found = [point for point in points.get(row_id, ()) if point.metric == metric]
            if not (metric and found) or row_id.is_floor:
                continue
            if not metric.exact and (len(found) >= FEWEST_RUNS or not all(p.value for p in found)):
                continue
            chosen = self._policy.row_threshold_percent(row.id)
            threshold = (metric.threshold_percent if chosen is None else chosen) / 100
            accepted = self._policy.undated_accept_percent(row.id) / 100
            counts = [metric.cost(point.value) if point.value else 0 for point in found]
            # Only a count can be seen to creep, so head's timing plays no part in the choice.
            counts.append(row.measurements[metric].value if metric.exact else counts[-1])
            if (place := _base_of_last(counts, threshold, accepted)) < len(found) - 1:
                runs = {id(point.run) for point in found[: place + 1]}
                points[row_id] = [point for point in points[row_id] if id(point.run) in runs]
                held[row_id] = (above_settled(found[place]),)
        return held

    def _pasts(
        self, points: dict[RowId, list[Point]], rounds: Sequence[Sequence[Run]]
    ) -> dict[tuple[RowId, Metric], Past]:
        numbers = {id(run): number for number, runs in enumerate(rounds) for run in runs}
        retries = {
            number
            for number, (before, runs) in enumerate(pairwise(rounds), 1)
            if self._is_retry(before[-1], runs[0])
        }
        by_metric = defaultdict(list)
        for found in points.values():
            row_id = self._timeline.builds.row_id(found[-1].row.id, found[-1].run)
            units = {point.metric: point.unit for point in found if not point.metric.exact}
            if self._policy.rows.chooses(row_id) and not row_id.is_floor:
                for point in (point for point in found if point.unit == units.get(point.metric)):
                    by_metric[row_id, point.metric].append(point)
        pasts = {}
        for key, of_row in by_metric.items():
            *_, found = by_meaning(of_row).values()
            own = [numbers[id(point.run)] for point in found]
            again = (retries.issuperset(range(a + 1, b + 1)) for a, b in pairwise(own))
            pasts[key] = Past(found, own, [False, *again])
        return pasts

    def _base(
        self,
        earlier: Sequence[Run],
        last: Sequence[Run],
        head: Sequence[Run],
        points: dict[RowId, list[Point]],
    ) -> list[Run]:
        """The runs that last measured each row, and the last run's failures that head lacks."""
        key = self._timeline.key
        wanted = defaultdict(set)
        for found in points.values():
            wanted[id(found[-1].run)].add(found[-1].row.id)
        covered = points.keys() | {key(entry.id, run) for run in head for entry in run.entries}
        base = []
        for run in earlier:
            failures = run.failures if any(run is each for each in last) else ()
            failures = tuple(failed for failed in failures if key(failed.id, run) not in covered)
            if ids := wanted[id(run)]:
                whole = self._whole(run)
                rows = tuple(row for row in whole.rows if row.id in ids or row.id.is_floor)
                base.append(replace(whole, rows=rows, skipped=(), failures=failures))
            elif failures:
                base.append(replace(run, rows=(), skipped=(), failures=failures))
        if last and last[-1].metric.by_site and last[-1].rows:  # A profile is judged whole.
            rows_by_id = {row.id: row for run in base for row in run.rows}
            sites = tuple(rows_by_id[row.id] for row in last[-1].rows)
            return [replace(last[-1], rows=sites)]
        return base

    def _with_absences(
        self, matching: Matching, commits: Sequence[Sequence[Run]], head: Sequence[Run]
    ) -> Matching:
        """Another tool may drop a row that timed out. If rows of this history have been absent and
        come back, one that is absent from a first attempt needs a second."""
        absent = [row for row in matching.unpaired if row.base and not row.id.is_case]
        is_first = len(sides.rounds(sides.oldest_first(head), self._timeline.key)) == 1
        if not (absent and is_first and (day := self._last_absence(commits[-NOISE_RUNS:]))):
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

    def _last_absence(self, commits: Sequence[Sequence[Run]]) -> str | None:
        """The day of the last run that lacked a row which came back."""
        rows = list(map(self._rows, commits))
        later: set[RowId] = set()
        for place in reversed(range(len(rows))):
            if not (later - rows[place]).isdisjoint(chain(*rows[:place])):
                return f"{commits[place][-1].date:%Y-%m-%d}"
            later |= rows[place]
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


def _base_of_last(counts: Sequence[float], threshold: float, accepted: float) -> int:
    """The place of the count that the last is held against, found by gating each in turn."""
    base = settled = 0
    for place in range(1, len(counts)):
        count, previous, lowest = counts[place], counts[place - 1], counts[settled]
        has_crept = (
            previous * (1 + threshold) >= count > lowest * (1 + CREEP_THRESHOLDS * threshold)
        )
        holds_accepted = accepted and previous > lowest * (1 + threshold)
        base = settled if has_crept or holds_accepted else place - 1
        if count <= lowest or count > counts[base] * (1 + max(threshold, accepted)):
            settled = place
    return base
