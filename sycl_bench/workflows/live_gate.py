"""Adding pairs of fresh processes for base and head until the verdicts are clear."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from sycl_bench.errors import Exit
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.turns import by_arriving_turns
from sycl_bench.judge.evidence import Estimator
from sycl_bench.judge.matching import match
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Outcome, Verdict
from sycl_bench.model import Reason, RowId, Run, Why
from sycl_bench.stats.sequential import is_planned
from sycl_bench.text import plural

DEFAULT_BUDGET_SECONDS = 55.0
_PAIRS_OF_A_FAILED_GATE = 15
"""A gate that has failed goes on to this many pairs, or for half as long again as it took. That
names the other rows that are clearly slower, without waiting for those near the threshold."""


class PairSource(Protocol):
    """Two sides that can be measured in turns."""

    @property
    def differing_flags(self) -> Collection[str]:
        """The flags that the sides set differently, which rows do not pair on."""

    def prepare(self) -> None:
        """Do what is done only once, and so says nothing of how long a pair takes."""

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
        most_pairs = math.inf
        try:
            self.source.prepare()
            while (open_rows is None or open_rows) and pairs < most_pairs:
                pair_began = self.clock()
                self.source.add_pair(open_rows)
                pairs, seconds_a_pair = pairs + 1, self.clock() - pair_began
                if pairs == 1 or is_planned(pairs):
                    outcome = self._judge(final=False)
                    open_rows = {each.id for each in outcome.comparisons if each.pairs_wanted}
                    if outcome.exit_status is Exit.FAILED:
                        most_pairs = min(most_pairs, max(1.5 * pairs, _PAIRS_OF_A_FAILED_GATE))
                    noun = plural("row", len(open_rows))
                    self.tell(f"Pair {pairs} of processes: {len(open_rows)} {noun} undecided")
                if self.clock() - began + 1.5 * seconds_a_pair > budget_seconds:
                    break
        except KeyboardInterrupt:
            if not pairs:
                raise
            interrupted = True

        outcome = self._judge(final=True)
        notes = [*self.source.notes(), *outcome.notes]
        undecided = (each for each in outcome.comparisons if each.verdict is Verdict.INCONCLUSIVE)
        needed = max((each.pairs_wanted for each in undecided), default=0)
        if needed and pairs >= most_pairs:
            notes.append(Reason(Why.ALREADY_FAILED))
        elif needed:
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
