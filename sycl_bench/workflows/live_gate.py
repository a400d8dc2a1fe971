"""Adding pairs of fresh processes for base and head until the verdicts are clear."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.turns import by_arriving_turns
from sycl_bench.judge.evidence import Estimator
from sycl_bench.judge.matching import match
from sycl_bench.judge.verdicts import Outcome, Policy, Verdict
from sycl_bench.model import Reason, RowId, Run, Why

DEFAULT_BUDGET_SECONDS = 55.0


class PairSource(Protocol):
    """Two sides that can be measured in turns."""

    @property
    def differing_flags(self) -> Collection[str]:
        """The flags that the sides set differently, which rows do not pair on."""

    def add_pair(self, rows: Collection[RowId] | None) -> None:
        """Measure these rows of head, or all, and their partners in base in one more process."""

    def runs(self) -> tuple[Run, Run]:
        """Base and head so far."""

    def notes(self) -> Iterable[Reason]:
        """What a reader should know of the sides."""


@dataclass(frozen=True)
class LiveGate:
    source: PairSource
    policy: Policy
    tell: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic
    estimator: Callable[[bool], Estimator] = by_arriving_turns
    """For a look, by whether it is the final one."""

    def run(self, budget_seconds: float) -> tuple[Outcome, bool]:
        """The outcome, and whether Ctrl-C cut it short. One pair is always measured."""
        began = self.clock()
        pairs, seconds_a_pair, interrupted = 0, 0.0, False
        open_rows: set[RowId] | None = None
        try:
            while open_rows is None or open_rows:
                pair_began = self.clock()
                self.source.add_pair(open_rows)
                pairs, seconds_a_pair = pairs + 1, self.clock() - pair_began
                comparisons = self._judge(final=False).comparisons
                open_rows = {each.id for each in comparisons if each.pairs_wanted}
                self.tell(f"Pair {pairs} of processes: {len(open_rows)} rows undecided")
                if self.clock() - began + 1.5 * seconds_a_pair > budget_seconds:
                    break
        except KeyboardInterrupt:
            if not pairs:
                raise
            interrupted = True

        outcome = self._judge(final=True)
        notes = [*self.source.notes(), *outcome.notes]
        undecided = (each for each in outcome.comparisons if each.verdict is Verdict.INCONCLUSIVE)
        if needed := max((each.pairs_wanted for each in undecided), default=0):
            seconds = self.clock() - began + max(needed - pairs, 1) * seconds_a_pair
            notes.append(Reason(Why.NEEDS_BUDGET, head=needed, amount=math.ceil(1.2 * seconds)))
        head = self.source.runs()[1]
        if not head.metric.exact:
            notes.append(Reason(Why.BY_TURNS, head=head.seed, amount=pairs))
        return replace(outcome, notes=tuple(notes), incomplete=interrupted), interrupted

    def _judge(self, final: bool) -> Outcome:
        base, head = self.source.runs()
        matching = match([base], [head], self.source.differing_flags)
        return compare(matching, self.estimator(final), self.policy, side_by_side=True)
