"""Measuring base and head in turns, in fresh pairs of processes, until the verdicts are clear."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from random import Random

from sycl_bench.cases.spec import Case
from sycl_bench.judge.live import Standing, judge_live
from sycl_bench.judge.pairing import Key, key_of
from sycl_bench.judge.verdicts import Outcome, Thresholds, Verdict
from sycl_bench.measure.interleave import measure_generation
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.side import Side
from sycl_bench.model import Metric, Params, Run
from sycl_bench.workflows.run import Plan

DEFAULT_BUDGET_SECONDS = 55.0
_ROUNDS = 15


@dataclass(frozen=True)
class LiveGate:
    base: Side
    head: Side
    differing_flags: Collection[str]
    thresholds: Thresholds
    plan: Plan
    progress: Progress

    def run(self, budget_seconds: float) -> tuple[Outcome, bool]:
        """The outcome, and whether Ctrl-C cut it short. One pair is always measured."""
        began = time.monotonic()
        self.base.observe_routes()
        self.head.observe_routes()
        groups = self._groups()
        rows = max(1, sum(len(group) - 1 for group in groups.values()))
        counting = self.plan.metric is Metric.INSTRUCTIONS
        random = Random(self.plan.seed)
        pairs, seconds_a_pair, interrupted = 0, 0.0, False
        try:
            while groups:
                pair_began = time.monotonic()
                rounds = 1 if counting else self.plan.rounds or _ROUNDS
                measure_generation(list(groups.values()), rounds, random)
                pairs, seconds_a_pair = pairs + 1, time.monotonic() - pair_began
                if counting:
                    self.base.count_instructions()
                    self.head.count_instructions()
                still_open = self._judge(rows, final=False).open_pairs
                groups = {
                    key: groups[key] for key in (self._key(p.head.params) for p in still_open)
                }
                self.progress.tell(f"Pair {pairs} of processes: {len(still_open)} rows undecided")
                if time.monotonic() - began + 1.5 * seconds_a_pair > budget_seconds:
                    break
        except KeyboardInterrupt:
            if not pairs or counting:
                raise
            interrupted = True

        standing = self._judge(rows, final=True)
        notes = [self._method(pairs)]
        if standing.open_pairs:
            more_seconds = max(standing.pairs_needed - pairs, 1) * seconds_a_pair
            budget = math.ceil(1.2 * (time.monotonic() - began + more_seconds))
            notes.append(
                f"To decide it needs about {standing.pairs_needed} pairs: try --budget {budget}, "
                "fewer cases or a wider --threshold."
            )
        elif all(each.verdict in (None, Verdict.NEW) for each in standing.comparisons):
            notes.append("No row was measured on both sides; give them a case in common.")
        notes += dict.fromkeys(f"Skipped in base: {skip.message}." for skip in self.base.skipped)
        return Outcome(standing.comparisons, tuple(notes)), interrupted

    def measured(self, side: Side) -> Run:
        return replace(side.run(), metric=self.plan.metric, seed=self.plan.seed)

    def _key(self, params: Params) -> Key:
        return key_of(params, self.differing_flags)

    def _groups(self) -> dict[Key, list[tuple[Side, Case]]]:
        groups = defaultdict(list)
        for side in (self.base, self.head):
            for record in side.records.values():
                groups[self._key(record.case.params)].append((side, record.case))
        return dict(groups)

    def _judge(self, rows: int, final: bool) -> Standing:
        base, head = self.measured(self.base), self.measured(self.head)
        return judge_live(base, head, self.thresholds, self.differing_flags, rows, final)

    def _method(self, pairs: int) -> str:
        base, head = self.base.site.stack, self.head.site.stack
        driver = "the stub driver" if head.stubbed else head.device
        if (base.device, base.driver) != (head.device, head.driver):
            driver = f"{base.device} ({base.driver}) against {head.device} ({head.driver})"
        how = (
            "instructions counted by callgrind"
            if self.plan.metric is Metric.INSTRUCTIONS
            else f"turns taken in up to {pairs} pairs of processes, seed {self.plan.seed}; "
            "intervals are widened for repeated looks"
        )
        return f"Live on {driver}: runtime {base.runtime} against {head.runtime}; {how}."
