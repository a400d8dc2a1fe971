"""A sweep: runs that were measured side by side, and where each row changes between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from sycl_bench.judge.compare import compare
from sycl_bench.judge.decide import of_unpaired
from sycl_bench.judge.evidence import Estimator
from sycl_bench.judge.matching import Matching, Pair, Unpaired, match
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.setup import DIFFERS
from sycl_bench.judge.verdicts import UNDECIDED, Comparison, Verdict
from sycl_bench.results import Failure, Metric, Note, Route, Row, RowId, Run, Skip, metrics
from sycl_bench.results.patterns import RowFilter

_STEPPED = (Verdict.SLOWER, Verdict.FASTER, Verdict.FAILED)
"""Between two measured rows, `failed` means that a route was lost."""


@dataclass(frozen=True)
class Move:
    """One row in two of the runs, which are given by their place."""

    before: int
    after: int
    comparison: Comparison

    @property
    def is_step(self) -> bool:
        return self.comparison.verdict in _STEPPED


@dataclass(frozen=True)
class SweptRow:
    """One row through all the runs."""

    id: RowId
    entries: tuple[Row | Skip | Failure | None, ...]
    values: list[float | None]
    """Of the metric that is judged first."""
    moves: tuple[Move, ...]
    """To each run that measured the row, from the last one before it that did."""
    overall: Move | None
    """From the first of them to the last, where there are more than two."""

    @property
    def routes(self) -> list[Route | None]:
        return [entry.route if isinstance(entry, Row) else None for entry in self.entries]

    @property
    def steps(self) -> list[Move]:
        return [move for move in self.moves if move.is_step]

    @property
    def undecided(self) -> list[Move]:
        return [move for move in self.moves if move.comparison.verdict in UNDECIDED]

    @property
    def creep(self) -> Move | None:
        """Set where the row changed from the first run to the last, with no step that way."""
        if self.overall is None or not self.overall.is_step:
            return None
        verdicts = {step.comparison.verdict for step in self.steps}
        return None if self.overall.comparison.verdict in verdicts else self.overall


@dataclass(frozen=True)
class Sweep:
    runs: tuple[Run, ...]
    metric: Metric
    rows: tuple[SweptRow, ...]
    notes: tuple[Note, ...] = ()
    routes_only: bool = False

    @property
    def comparisons(self) -> list[Comparison]:
        moves = (move for row in self.rows for move in (*row.moves, row.overall))
        return [move.comparison for move in moves if move]


def find_steps(runs: Sequence[Run], estimator: Estimator, policy: Policy) -> Sweep:
    """All pairs are judged together, so that more runs do not bring more false steps."""
    by_id = [{entry.id: entry for entry in run.entries} for run in runs]
    measured = [row.id for run in runs for row in run.rows]
    ids = dict.fromkeys([*measured, *(each for entries in by_id for each in entries)])
    entries = {row: tuple(each.get(row) for each in by_id) for row in ids}
    places = {
        row: [place for place, entry in enumerate(each) if isinstance(entry, Row)]
        for row, each in entries.items()
    }

    @cache
    def matched(before: int, after: int) -> dict[RowId, Pair | Unpaired]:
        found = match([runs[before]], [runs[after]])
        return {each.id: each for each in found.unpaired} | {p.head.id: p for p in found.pairs}

    asked = {
        (row, before, after): matched(before, after)[row]
        for row, each in places.items()
        for before, after in (*pairwise(each), *_ends(each))
    }
    pairs = {key: each for key, each in asked.items() if isinstance(each, Pair)}
    outcome = compare(Matching(tuple(pairs.values())), estimator, _plain(policy), side_by_side=True)
    judged = {key: of_unpaired(row) for key, row in asked.items() if isinstance(row, Unpaired)}
    judged |= zip(pairs, outcome.comparisons, strict=True)

    def value(row: Row) -> float:
        return row.measurements[policy.metric_of(row) or row.metric].value

    def swept(row: RowId) -> SweptRow:
        moves = (Move(*span, judged[row, *span]) for span in pairwise(places[row]))
        overall = (Move(*span, judged[row, *span]) for span in _ends(places[row]))
        values = [
            value(entry) if isinstance(entry, Row) and not policy.routes_only else None
            for entry in entries[row]
        ]
        for before, after in pairwise(places[row]):
            # Two medians may lie on either side of a change in the machine's speed.
            found, earlier = judged[row, before, after].finding, values[before]
            if found and found.ratio and earlier and not found.metric.exact:
                values[after] = earlier * found.ratio
        return SweptRow(row, entries[row], values, tuple(moves), next(overall, None))

    notes = (note for note in outcome.notes if (note.code, note.subject) != (DIFFERS, "runtime"))
    metric = metrics.TABLE.get(policy.metric_name or "", runs[0].metric)
    return Sweep(tuple(runs), metric, tuple(map(swept, ids)), tuple(notes), policy.routes_only)


def _ends(places: Sequence[int]) -> list[tuple[int, int]]:
    return [(places[0], places[-1])] if len(places) > 2 else []


def _plain(policy: Policy) -> Policy:
    """Every measured row is judged, and a step that a gate would accept is a step all the same."""
    rules = tuple(replace(rule, accept_percent=None) for rule in policy.rules)
    return replace(policy, rows=RowFilter(), rules=rules)
