"""From the command line and the config to the rows that are measured."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, product

from sycl_bench.errors import UsageError, unknown
from sycl_bench.results import FLAGS, ROUTE_FLAGS, RowId, Scalar
from sycl_bench.suite.cases.case import Case, PlannedRow, first_text, holds, number
from sycl_bench.suite.cases.catalogue import DEFAULT_CASES, find_case
from sycl_bench.suite.cases.flags import Flags, split_setting
from sycl_bench.suite.cases.settings import Config

MOST_ROWS = 2000
_MOST_COMBINATIONS = 25 * MOST_ROWS
"""A config may repeat rows, and the tuner drops those that do other work."""


@dataclass(frozen=True)
class Selection:
    """A case with the flags and axes that the user set."""

    case: Case
    flags: Flags = field(default_factory=dict)
    axes: Mapping[str, tuple[Scalar, ...]] = field(default_factory=dict)
    threshold_percent: float | None = None


@dataclass(frozen=True)
class Expansion:
    rows: tuple[PlannedRow, ...]
    ruled_out: tuple[tuple[PlannedRow, str], ...]
    """Combinations that do not exist, each with the reason."""


def expand(
    selections: Iterable[Selection], keep: Callable[[PlannedRow], bool] | None = None
) -> Expansion:
    too_many = UsageError(f"that is more than {MOST_ROWS:,} rows; ask for fewer values")
    every = chain.from_iterable(map(combinations, selections))
    rows: dict[RowId, PlannedRow] = {}
    ruled_out: dict[RowId, tuple[PlannedRow, str]] = {}
    for row in filter(keep, islice(every, _MOST_COMBINATIONS)):
        if reason := first_text(row.case.ruled_out, row.params):
            ruled_out[row.id] = (row, reason)
        elif row.id not in rows or row.threshold_percent is not None:
            _check_size(row)
            rows[row.id] = row
        if max(len(rows), len(ruled_out)) > MOST_ROWS:
            raise too_many
    if next(every, None):
        raise too_many
    if ruled_out and all(row.id.is_floor for row in rows.values()):
        reasons = dict.fromkeys(f"{row.case.name}: {why}" for row, why in ruled_out.values())
        raise UsageError("nothing to measure. " + "; ".join(reasons))
    return Expansion(tuple(rows.values()), tuple(ruled_out.values()))


def combinations(selection: Selection) -> Iterator[PlannedRow]:
    case = selection.case
    names = [axis.name for axis in case.axes]
    for values in product(*(selection.axes.get(axis.name, axis.default) for axis in case.axes)):
        axes = dict(zip(names, values, strict=True))
        # Queue order varies slowest, so that the rows that are compared stand together.
        order = ("in_order", "events", "scheduler_bypass", "no_handler")
        for settings in product(*(_settings(selection, flag, axes) for flag in order)):
            chosen = dict(zip(order, settings, strict=True))
            params = {"case": case.name, **{flag: chosen[flag] for flag in FLAGS}, **axes}
            yield PlannedRow(case, params, selection.threshold_percent)


def _settings(
    selection: Selection, flag: str, axes: Mapping[str, Scalar]
) -> tuple[bool | None, ...]:
    rule = selection.case.inapplicable.get(flag)
    if rule and holds(rule.when, axes):
        return (None,)
    if flag in selection.flags:
        return (selection.flags[flag],)
    return (False, True) if flag == "events" else (True, False)


def _check_size(row: PlannedRow) -> None:
    if row.case.most_product:
        names, most = row.case.most_product
        if (size := math.prod(number(row.params, name) for name in names)) > most:
            raise UsageError(
                f"{row.case.name}: {' times '.join(names)} is {size:,}, over the cap of {most:,}"
            )


def shard(rows: Sequence[PlannedRow], index: int, total: int) -> tuple[PlannedRow, ...]:
    """Shard `index` of `total`, from 1. The routes of one launch and the floor stay together."""
    groups: dict[RowId, int] = {}
    return tuple(
        row
        for row in rows
        if row.id.is_floor
        or groups.setdefault(row.id.without(ROUTE_FLAGS), len(groups)) % total == index - 1
    )


def select(
    config: Config, names: Sequence[str], flags: Flags, params: Sequence[str], prefix: str = "--"
) -> list[Selection]:
    """`names` narrows the config's cases; `params` are `NAME=V1,V2`. `prefix` starts an option."""
    selections = list(config.selections)
    if names or not selections:
        cases = [find_case(n, config.catalogue, f"{prefix}case") for n in names or DEFAULT_CASES]
        selections = [
            selection
            for case in cases
            for selection in [s for s in selections if s.case is case] or [Selection(case)]
        ]
    for text in params:
        selections = _with_param(selections, text, f"{prefix}param")
    return [replace(s, flags={**config.flags, **s.flags, **flags}) for s in selections]


def _with_param(selections: list[Selection], text: str, option: str) -> list[Selection]:
    """Set an axis on every case that has it."""
    name, values = split_setting(text, option, "NAME=V1,V2")
    known = dict.fromkeys(axis.name for each in selections for axis in each.case.axes)
    if name in FLAGS:
        raise UsageError(f"{option} {name}: that is a flag; use {option.replace('param', 'flag')}")
    if name not in known:
        raise UsageError(f"{option} {name}: {unknown('axis of the chosen cases', name, known)}")

    def updated(selection: Selection) -> Selection:
        for axis in selection.case.axes:
            if axis.name == name:
                given = axis.parse_all(values.split(","), f"{option} {name}")
                return replace(selection, axes={**selection.axes, name: given})
        return selection

    return [updated(selection) for selection in selections]
