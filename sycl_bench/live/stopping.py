"""The stopping rules of a live gate: what to measure after the first pair, and when to stop."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from itertools import count

from sycl_bench.errors import Exit
from sycl_bench.judge.estimators.sites import MAY_HAVE_GROWN
from sycl_bench.judge.stats.sequential import FAR_WORSE, FEWEST_PAIRS, Schedule
from sycl_bench.judge.verdicts import Comparison, CountsWanted, Outcome, Verdict
from sycl_bench.live.budget import Budget
from sycl_bench.live.subjects import Step, Subject
from sycl_bench.results import RowId, Run, metrics
from sycl_bench.text import counted

Judge = Callable[[Sequence[Run], Schedule], Outcome]


class StoppingRule:
    """This one is for counts. A row gets another pair only while it is too close to call."""

    _MOST_COUNTED_PAIRS = 5

    def __init__(self, subject: Subject, budget: Budget, tell: Callable[[str], None]) -> None:
        self._subject, self._budget, self._tell = subject, budget, tell
        self._least_pairs = budget.limits.min_pairs or 0
        self._first_test = max(self._least_pairs, FEWEST_PAIRS)

    @property
    def final_schedule(self) -> Schedule:
        return Schedule(self._first_test, final=True)

    def steps(self, judge: Judge) -> Iterator[Step]:
        """The loop measures each step before it asks for the next."""
        for pairs in range(1, int(self._budget.limits.max_pairs or self._MOST_COUNTED_PAIRS)):
            outcome = judge(self._subject.runs(), self.final_schedule)
            judged = [row for row in outcome.comparisons if row.pair and not row.id.is_case]
            open_rows = [
                r.id for r in judged if r.verdict is Verdict.INCONCLUSIVE and r.pairs_wanted
            ]
            slower = [row for row in judged if row.verdict is Verdict.SLOWER]
            if judged and pairs < self._least_pairs:
                open_rows = [row.id for row in judged]
            elif pairs == 1 and slower and not any(map(_is_far_worse, slower)):
                open_rows += [row.id for row in slower]  # Their data may be drawn at random.
            elif not open_rows or outcome.exit_status is Exit.FAILED:
                return
            self._tell(f"Counting {counted(len(open_rows), 'row')} again, for pair {pairs + 1}")
            yield Step(open_rows, 1)


class RepeatGrownCounts(StoppingRule):
    """For profiles. Counts that did not grow need no second run, which shows those that vary."""

    def steps(self, judge: Judge) -> Iterator[Step]:
        for pairs in count(1):
            outcome = judge(self._subject.runs(), self.final_schedule)
            judged = [row for row in outcome.comparisons if row.pair]
            is_unsure = any(MAY_HAVE_GROWN in row.reasons for row in judged)
            has_grown = any(row.verdict is Verdict.SLOWER for row in judged)
            if not (
                (judged and pairs < self._least_pairs)
                or (has_grown and pairs == 1)
                or (is_unsure and not has_grown and self._budget.affordable_pairs())
            ):
                return
            self._tell(f"Profiling both sides again, for pair {pairs + 1}")
            yield Step(None, 1)


class SequentialTest(StoppingRule):
    """For times. Each row gets pairs until its verdict is clear."""

    _PAIRS_TO_PASS, _SECONDS_TO_PASS = 30, 5
    """A fault in one process of ten shows in 30 pairs 96 times in 100. Where 30 would take longer
    than these seconds, which are a choice, fewer are measured."""
    _PAIRS_AFTER_FAILURE = 15
    """A gate that has failed goes on for half as many pairs again, and on our cases to these. That
    names the other rows that are clearly slower, without waiting for those near the threshold."""
    _MOST_COUNTS = 3
    _LARGE_SUITE_STARTS = 4
    """Where a pair of all rows takes as long as this many starts, a pair of a few wastes little."""
    _LONG_SECONDS_A_ROW, _LONG_SECONDS = 0.2, 2.0
    """On each side, a row's long run may take the first, or its share of the second if that is
    more. The first holds about 100,000 launches of 2 us."""

    def __init__(self, subject: Subject, budget: Budget, tell: Callable[[str], None]) -> None:
        super().__init__(subject, budget, tell)
        self._most_pairs: float = budget.limits.max_pairs or math.inf
        self._pairs: dict[RowId, int] = {}
        self._seconds_for_all_rows = math.inf
        self._counts: Counter[RowId] = Counter()
        self._ran_long: set[RowId] = set()
        self._told = ""
        self._countable_since, self._seconds_to_count = math.inf, 0.0

    def steps(self, judge: Judge) -> Iterator[Step]:
        if rows := (yield from self._until_decided(judge, is_last=False)):
            yield from self._look_for_rare_faults(rows)
            yield from self._until_decided(judge, is_last=True)

    def _until_decided(self, judge: Judge, is_last: bool) -> Generator[Step, None, list[RowId]]:
        """Returns the timed rows, if all were decided within the limits and none has failed.

        Starting valgrind is slow, so rows that counts may pass wait for the end of the last round.
        """
        earlier: dict[RowId, int] | None = None
        is_whole = True
        while True:
            if max(self._pairs.values(), default=0) < FEWEST_PAIRS and is_whole:
                # The least, so that a busy moment does not end the search for rare faults.
                latest = self._budget.seconds_a_pair
                self._seconds_for_all_rows = min(self._seconds_for_all_rows, latest)
            runs = self._subject.runs()
            outcome = judge(runs, Schedule(self._first_test))
            self._pairs = pairs_by_row(runs)
            rows = [row for row in outcome.comparisons if row.id in self._pairs]
            countable = self._countable(rows)
            # Most of a count's time is valgrind's start, so one row takes the others along.
            waiting = countable if any(self._waits_for_counts(r, countable) for r in rows) else {}
            undecided = {row.id for row in rows if row.pairs_wanted and row.id not in waiting}
            undecided |= {row for row, pairs in self._pairs.items() if pairs < self._least_pairs}
            pairs = max(self._pairs.values(), default=1)
            likely = self._likely_slower([row for row in rows if row.id in undecided])
            self._tell_progress(len(undecided), len(likely))

            failed = self._budget.limits.stops_on_failure and outcome.exit_status is Exit.FAILED
            is_urgent = CountsWanted.TO_FAIL in waiting.values()
            is_spent = not self._budget.affordable_pairs()
            if countable and not failed and (is_urgent or is_spent or (is_last and not undecided)):
                self._counts.update(countable.keys())
                yield Step(countable, 1, counts=True)
                earlier = None
                continue
            suspects = {row.id for row in rows if row.id in undecided and self._is_suspect(row)}
            if failed:
                grace = self._grace(pairs, bool(suspects or likely))
                self._most_pairs = min(self._most_pairs, grace)
            if pairs >= self._most_pairs or self._pairs == earlier:  # as when a command broke
                return []
            if not undecided:
                return [] if failed else list(dict.fromkeys(row.id for row in rows if row.finding))
            earlier, undecided = self._pairs, likely or undecided
            long_rows = {row.id for row in rows if self._wants_long_run(row)} & undecided
            if not (added := self._pairs_to_add(undecided, at_most=self._most_pairs - pairs)):
                return []
            is_whole = not (suspects or likely or long_rows)
            if suspects:
                yield Step(suspects, 1)
            else:
                yield self._long_step(undecided, long_rows) if long_rows else Step(undecided, added)

    def _tell_progress(self, undecided: int, likely: int) -> None:
        """Rows are also judged again after a step that added no pair."""
        line = f"Pair {self._budget.pairs} of processes: {counted(undecided, 'row')} undecided"
        line += f", next the {likely} that may be slower" * (0 < likely < undecided)
        if line != self._told:
            self._tell(line)
        self._told = line

    def _wants_long_run(self, row: Comparison) -> bool:
        """A suite's pair is slow, so its long run is the last pair before the first test."""
        is_due = not row.id.is_case and self._pairs[row.id] == FEWEST_PAIRS - 1
        return self._subject.has_long_runs and (is_due or metrics.LONG_MEAN in row.unsettled_guards)

    def _is_suspect(self, row: Comparison) -> bool:
        """Whether a user's test or command may fail early, and so goes ahead of the others."""
        if row.id.is_case or self._pairs[row.id] >= FEWEST_PAIRS:
            return False
        if self._least_pairs:  # The others get those pairs even if it fails.
            return False
        return _is_far_worse(row) or metrics.FIRST_CALL in row.unsettled_guards

    @property
    def _takes_likely_rows_first(self) -> bool:
        limits, start = self._budget.limits, self._subject.seconds_to_start
        is_free = limits.stops_on_failure and not limits.bounds_pairs
        return is_free and self._LARGE_SUITE_STARTS * start < self._seconds_for_all_rows

    def _likely_slower(self, undecided: Sequence[Comparison]) -> set[RowId]:
        """The rows of a large suite that are past their threshold after two pairs or more. They go
        ahead of the others for the first half of the budget. Each row's tests stay the same."""
        budget = self._budget
        if budget.seconds_spent > budget.seconds / 2 or not self._takes_likely_rows_first:
            return set()
        return {row.id for row in undecided if self._pairs[row.id] > 1 and _is_past_threshold(row)}

    def _grace(self, pairs: int, has_suspects: bool) -> float:
        """The pairs at which a gate that has failed stops. After an early failure, a user's other
        rows are far from their first test, and only those that look far slower go on to it."""
        if any(row.is_case for row in self._pairs):
            return max(1.5 * pairs, self._PAIRS_AFTER_FAILURE, self._least_pairs)
        if self._takes_likely_rows_first and not has_suspects:
            return pairs
        if pairs < FEWEST_PAIRS:
            return max(FEWEST_PAIRS if has_suspects else pairs, self._least_pairs)
        return max(1.5 * pairs, self._least_pairs)

    def _countable(self, rows: Sequence[Comparison]) -> dict[RowId, CountsWanted]:
        """A sweep fails on nothing, and so has no need to settle a row by its counts. Where a large
        suite is about to fail, the rows that can only pass need none yet."""
        wanting: dict[RowId, CountsWanted] = {
            row.id: row.counts_wanted
            for row in rows
            if row.counts_wanted is not CountsWanted.NO
            if self._counts[row.id] < (1 if row.id.is_case else self._MOST_COUNTS)
        }
        if not (wanting and self._budget.limits.stops_on_failure and self._subject.can_count):
            return {}
        if CountsWanted.TO_FAIL in wanting.values() and self._takes_likely_rows_first:
            past = (row.id for row in rows if row.id in wanting and _is_past_threshold(row))
            wanting = {row: wanting[row] for row in past}
        self._countable_since = min(self._countable_since, self._budget.seconds_spent)
        self._seconds_to_count = self._subject.seconds_to_count(wanting)
        is_affordable = self._budget.affords_counting(self._seconds_to_count)
        return wanting if is_affordable or not self._seconds_to_count else {}

    def _waits_for_counts(self, row: Comparison, countable: Collection[RowId]) -> bool:
        """More pairs may settle it sooner. So it is timed for as long as counting would take, and
        then, if they may pass it, for as long as the pairs that it needs are the quicker way."""
        if row.id not in countable:
            return False
        timed_for = self._budget.seconds_spent - self._countable_since
        to_time = max(row.pairs_wanted - self._pairs[row.id], 0) * self._budget.seconds_a_pair
        if row.counts_wanted is CountsWanted.TO_FAIL:
            to_time = math.inf  # No number of pairs fails a row that layout could explain.
        return min(timed_for, to_time) >= self._seconds_to_count or not row.pairs_wanted

    def _look_for_rare_faults(self, rows: Sequence[RowId]) -> Iterator[Step]:
        """A few short processes agree although head is slow in some processes, or stalls now and
        then. So before a pass stands, every row gets a long run and more pairs."""
        budget = self._budget
        budget.seconds_a_pair = self._seconds_for_all_rows
        if budget.affordable_pairs() < 1:
            return
        if self._subject.has_long_runs and (left := [r for r in rows if r not in self._ran_long]):
            yield self._long_step(left, left)
        if budget.limits.min_pairs is None:
            cheap = min(self._SECONDS_TO_PASS / budget.seconds_a_pair, budget.affordable_pairs())
            self._first_test = max(self._first_test, int(min(cheap, self._PAIRS_TO_PASS)))

    def _pairs_to_add(self, rows: Collection[RowId], at_most: float) -> int:
        """Up to the next test of any of `rows`, with every core busy, as far as the budget goes."""
        schedule, at_once = Schedule(self._first_test), self._subject.pairs_at_once
        so_far, budget = {self._pairs[row] for row in rows}, self._budget
        wanted = min(schedule.next_test(pairs) - pairs for pairs in so_far)
        if not any(row.is_case for row in rows):
            wanted = 1  # A pair of a user's programs is slow, and may fail early.
        owed = self._least_pairs - min(so_far)
        # Early pairs narrow an interval most. They also overstate the next, which finds caches
        # filled and may have fewer rows.
        if max(so_far) < 2 * FEWEST_PAIRS and budget.seconds_left > budget.seconds_a_pair / 2:
            owed = max(owed, 1)
        affordable = max(budget.affordable_pairs(), owed)
        return math.ceil(min(math.ceil(wanted / at_once) * at_once, affordable, at_most))

    def _long_step(self, rows: Collection[RowId], long_rows: Collection[RowId]) -> Step:
        seconds = max(self._LONG_SECONDS_A_ROW, self._LONG_SECONDS / len(long_rows))
        affordable = self._budget.seconds_left / (2 * len(long_rows))
        self._ran_long.update(long_rows)
        return Step(rows, self._subject.pairs_at_once, long_rows, min(seconds, affordable))


def _is_far_worse(row: Comparison) -> bool:
    found = row.finding
    return found is not None and math.log(found.metric.cost(found.ratio or 1)) > FAR_WORSE


def _is_past_threshold(row: Comparison) -> bool:
    return row.finding is not None and row.finding.is_past_threshold


def pairs_by_row(runs: Iterable[Run]) -> dict[RowId, int]:
    return {row.id: len(row.samples(row.metric)) for run in runs for row in run.rows}
