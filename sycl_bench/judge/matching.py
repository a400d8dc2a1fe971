"""Which row of head answers which row of base, and the verdict on those that have no answer."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sycl_bench.judge.pairing import Key, key_of
from sycl_bench.judge.verdicts import Comparison, Verdict
from sycl_bench.model import OUR_TOOL, Failure, Metric, Params, Row, Run, Skip

_Entry = TypeVar("_Entry", bound=Row | Skip | Failure)
_Identity = Key | str
_ROUTE_FLAGS = frozenset({"no_handler", "scheduler_bypass"})


@dataclass(frozen=True)
class Pair:
    """A row that both sides measured, with the run that each came from."""

    base: Row
    head: Row
    base_run: Run
    head_run: Run


@dataclass(frozen=True)
class Matching:
    pairs: tuple[Pair, ...]
    """Still to be judged on their figures."""
    unpaired: tuple[Comparison, ...]
    """Settled without figures: failed, lost a route, missing, new, or ruled out by a flag."""


def is_case(entry: Row | Skip | Failure, run: Run) -> bool:
    """One of our cases, rather than a benchmark that another tool measured."""
    return run.tool == OUR_TOOL and "case" in entry.params


def match(base: Sequence[Run], head: Sequence[Run], without: Collection[str] = ()) -> Matching:
    """Pair our cases on their params less the flags in `without`, and other rows on their names.

    Where several runs of one side hold a row, as shards do with the floor, the newest counts.
    """
    old, new = _Side(base, without), _Side(head, without)
    pairs = []
    unpaired = [
        Comparison(
            failure.name, failure.params, Verdict.FAILED, f"{failure.status}: {failure.message}"
        )
        for failures in new.failures.values()
        for failure, _ in failures
    ]
    for key, rows in old.rows.items():
        if key in new.rows:
            for pair in _pairs(rows, new.rows[key]):
                if lost := _lost_route(pair, without):
                    unpaired.append(lost)
                else:
                    pairs.append(pair)
        elif key not in new.failures:
            unpaired += (_absent(row, run, new, key, without) for row, run in rows)
    for key, rows in new.rows.items():
        if key not in old.rows:
            reason = f"only in head{old.excuse(key, 'base')}"
            for row, run in rows:
                value, unit = figure(row, run)
                unpaired.append(
                    Comparison(row.name, row.params, Verdict.NEW, reason, head=value, unit=unit)
                )
    unpaired += (
        Comparison(failure.name, failure.params, None, f"not in head{old.excuse(key, 'base')}")
        for key, failures in old.failures.items()
        if key not in new.rows and key not in new.failures and key not in old.rows
        for failure, _ in failures
    )
    return Matching(tuple(pairs), tuple(unpaired))


def figure(row: Row, run: Run) -> tuple[float, str]:
    """The figure that a run judges a row by, with its unit."""
    if run.metric is Metric.INSTRUCTIONS and row.counts:
        return row.counts.runtime, "instructions"
    return row.value, row.unit


class _Side:
    """The rows, failures and skips of one side, by what they pair on."""

    def __init__(self, runs: Sequence[Run], without: Collection[str]) -> None:
        runs = sorted(runs, key=lambda run: run.date.timestamp() if run.date else 0)
        self.interrupted = any(run.interrupted for run in runs)
        failures = [(failure, run) for run in runs for failure in run.failures]
        failed = {_identity(*failure) for failure in failures}
        rows = [(row, run) for run in runs for row in run.rows]
        self.rows = _index([each for each in rows if _identity(*each) not in failed], without)
        self.failures = _index(failures, without)
        self.skips = _index([(skip, run) for run in runs for skip in run.skipped], without)

    def excuse(self, key: _Identity, side: str) -> str:
        """Why this side has no such row, where it says."""
        if key in self.failures:
            failure, _ = self.failures[key][0]
            return f"; failed in {side} ({failure.status}: {failure.message})"
        if key in self.skips:
            return f"; skipped in {side}: {self.skips[key][0][0].message}"
        return f"; {side} was interrupted" if self.interrupted else ""


def _identity(entry: Row | Skip | Failure, run: Run, without: Collection[str] = ()) -> _Identity:
    return key_of(entry.params, without) if is_case(entry, run) else entry.name


def _index(
    entries: Sequence[tuple[_Entry, Run]], without: Collection[str]
) -> dict[_Identity, list[tuple[_Entry, Run]]]:
    latest = {_identity(entry, run): (entry, run) for entry, run in entries}
    index = defaultdict(list)
    for entry, run in latest.values():
        index[_identity(entry, run, without)].append((entry, run))
    return dict(index)


def _pairs(old: list[tuple[Row, Run]], new: list[tuple[Row, Run]]) -> Iterator[Pair]:
    """A side has several rows here when only the other side set the flag: each gets a pair."""
    every = [Pair(a, b, a_run, b_run) for a, a_run in old for b, b_run in new]
    alike = [pair for pair in every if pair.base.params == pair.head.params]
    yield from alike if len(alike) == len(old) == len(new) else every


def _lost_route(pair: Pair, without: Collection[str]) -> Comparison | None:
    was, now = pair.base.route, pair.head.route
    # Either route flag can move both halves of a route: a copy with a handler is scheduled too.
    if was is None or now is None or _ROUTE_FLAGS.intersection(without):
        return None
    halves = {
        "direct path": now.handler and not was.handler,
        "scheduler bypass": now.scheduler and not was.scheduler,
    }
    if not (lost := [half for half, gone in halves.items() if gone]):
        return None
    reason = f"lost its {' and its '.join(lost)}: observed ({was}) in base, ({now}) in head"
    return Comparison(pair.head.name, pair.head.params, Verdict.FAILED, reason)


def _absent(
    row: Row, run: Run, head: _Side, key: _Identity, without: Collection[str]
) -> Comparison:
    value, unit = figure(row, run)
    flags = [flag for flag in without if row.params.get(flag) is not None]
    skips = [skip for skip, _ in head.skips.get(key, ())]
    if flags and not head.interrupted and all(_cannot_exist(skip.params) for skip in skips):
        reason = f"ruled out by head's setting of {', '.join(flags)}"
        return Comparison(row.name, row.params, None, reason, base=value, unit=unit)
    reason = f"only in base{head.excuse(key, 'head')}"
    return Comparison(row.name, row.params, Verdict.MISSING, reason, base=value, unit=unit)


def _cannot_exist(params: Params) -> bool:
    """Skipped for its flags (direct through the scheduler), not for what the runtime lacks."""
    return params.get("no_handler") is True and params.get("scheduler_bypass") is False
