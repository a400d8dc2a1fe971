"""The one loop of the live gate and the sweep: add fresh processes until every verdict is clear."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from sycl_bench.judge.stats.sequential import FEWEST_PAIRS
from sycl_bench.live.budget import Budget, BudgetSpent, Limits
from sycl_bench.live.stopping import Judge, RepeatGrownCounts, SequentialTest, StoppingRule
from sycl_bench.live.subjects import Step, Subject
from sycl_bench.runtime.progress import StatusLine
from sycl_bench.text import duration

_WORTH_A_FORECAST_SECONDS = 5


@dataclass
class Loop:
    subject: Subject
    limits: Limits
    tell: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic
    interrupted: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self.budget = Budget(self.limits, self.subject.pairs_at_once, self.clock)
        self.rule = StoppingRule(self.subject, self.budget, self._tell)
        self._status = StatusLine(self.tell)

    @property
    def has_time(self) -> bool:
        """For explaining a verdict. Our own cases take a second for that, whatever the budget."""
        is_ours = any(row.id.is_case for row in self.subject.runs()[-1].rows)
        return not self.interrupted and (is_ours or time.monotonic() < self.budget.deadline)

    def run(self, judge: Judge) -> None:
        """Ctrl-C and the end of a given budget leave the rows that were complete."""
        try:
            self.subject.prepare()
            for step in self._steps(judge):
                self._measure(step)
        except KeyboardInterrupt:
            self.interrupted = True
        except BudgetSpent:
            pass
        finally:
            self._status.clear()

    def _measure(self, step: Step) -> None:
        began = self.clock()
        is_owed = self.budget.pairs < (self.limits.min_pairs or 0)
        deadline = math.inf if is_owed else self.budget.deadline
        self.subject.measure(replace(step, deadline=deadline, show=partial(self._show, step)))
        self.budget.pairs += step.pairs * (not step.counts)
        if not (step.long_rows or step.counts):
            self.budget.seconds_a_pair = (self.clock() - began) / step.pairs

    def _steps(self, judge: Judge) -> Iterator[Step]:
        """Only its first results show whether a command's figures are times or counts."""
        at_once = self.subject.pairs_at_once
        yield Step(None, min(at_once, self.limits.max_pairs or at_once))
        self.budget.fit_to_first_pair()
        metric = self.subject.runs()[-1].metric
        if metric.by_site:
            self.rule = RepeatGrownCounts(self.subject, self.budget, self._tell)
        elif not metric.exact:
            self.rule = SequentialTest(self.subject, self.budget, self._tell)
            self._forecast()
        yield from self.rule.steps(judge)

    def _forecast(self) -> None:
        budget = self.budget
        usual = (FEWEST_PAIRS + 1) * budget.seconds_a_pair
        if not self.limits.bounds_pairs and min(usual, budget.seconds) > _WORTH_A_FORECAST_SECONDS:
            self._tell(
                f"A pair takes {duration(budget.seconds_a_pair)}. A pass will take "
                f"{duration(usual)} or more, and timing stops after {duration(budget.seconds)}"
            )

    def _show(self, step: Step, doing: str) -> None:
        is_known = self.budget.is_given or (self.budget.pairs and not step.counts)
        left = f", at most {duration(self.budget.seconds_left)} left" if is_known else ""
        stage = "Counting" if step.counts else f"Pair {self.budget.pairs + 1}"
        self._status.show(f"{stage}{left}: {doing}")

    def _tell(self, message: str) -> None:
        self._status.clear()
        self.tell(message)
