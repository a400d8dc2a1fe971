"""The one loop of the live gate and the sweep: add fresh processes until every verdict is clear."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sycl_bench.live.budget import Budget, Limits
from sycl_bench.live.stopping import Judge, RepeatGrownCounts, SequentialTest, StoppingRule
from sycl_bench.live.subjects import Step, Subject


@dataclass
class Loop:
    subject: Subject
    limits: Limits
    tell: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic
    interrupted: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self.budget = Budget(self.limits, self.subject.pairs_at_once, self.clock)
        self.rule = StoppingRule(self.subject, self.budget, self.tell)

    def run(self, judge: Judge) -> None:
        """One pair is always measured. Ctrl-C ends it with the pairs that were complete."""
        try:
            self.subject.prepare()
            for step in self._steps(judge):
                began = self.clock()
                self.subject.measure(step)
                if not (step.long_rows or step.counts):
                    self.budget.seconds_a_pair = (self.clock() - began) / step.pairs
        except KeyboardInterrupt:
            self.interrupted = True

    def _steps(self, judge: Judge) -> Iterator[Step]:
        """Only its first results show whether a command's figures are times or counts."""
        at_once = self.subject.pairs_at_once
        yield Step(None, min(at_once, self.limits.max_pairs or at_once))
        metric = self.subject.runs()[-1].metric
        if metric.by_site:
            self.rule = RepeatGrownCounts(self.subject, self.budget, self.tell)
        elif not metric.exact:
            self.rule = SequentialTest(self.subject, self.budget, self.tell)
        yield from self.rule.steps(judge)
