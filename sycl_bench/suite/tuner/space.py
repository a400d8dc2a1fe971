"""The candidates that `tune` races: every way to submit one and the same work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sycl_bench.errors import UsageError
from sycl_bench.results import Scalar, spell
from sycl_bench.suite.cases.case import PlannedRow, first_text, number
from sycl_bench.suite.cases.selection import Selection, combinations, expand


@dataclass(frozen=True)
class Space:
    candidates: tuple[PlannedRow, ...]
    plain: tuple[PlannedRow, ...]
    """Handler rows at the default axes to compare the winner with, the plainest first."""


def search_space(selections: Sequence[Selection]) -> Space:
    chosen = [each for each in selections if not each.case.is_raw]
    if len(names := {selection.case.name for selection in chosen}) != 1:
        found = ", ".join(sorted(names)) or "a floor, which has one route"
        raise UsageError(f"tune ranks the ways to do one work; pick one --case, not {found}")
    first = chosen[0]
    work = _work(next(combinations(first)))
    candidates = expand(map(_widened, chosen), keep=lambda row: _work(row) == work).rows
    for selection in chosen:
        _check_none_dropped(selection, candidates)

    flags = {**first.flags, "no_handler": False, "scheduler_bypass": True}
    flags.pop("events", None)
    plain = [
        row
        for row in combinations(replace(first, flags=flags))
        if _work(row) == work and not first_text(row.case.ruled_out, row.params)
    ]
    plain.sort(key=lambda row: (not row.params["in_order"], not row.params["events"]))
    return Space(candidates, tuple(plain))


def _widened(selection: Selection) -> Selection:
    free = {axis.name: axis.search for axis in selection.case.axes if axis.search}
    return replace(selection, axes={**free, **selection.axes})


def _work(row: PlannedRow) -> tuple[Scalar, ...]:
    size = math.prod(number(row.params, name) for name in row.case.work_product)
    return size, *(row.params[axis.name] for axis in row.case.axes if axis.sets_work)


def _check_none_dropped(selection: Selection, candidates: Sequence[PlannedRow]) -> None:
    case = selection.case
    for name, values in selection.axes.items():
        kept = {row.params[name] for row in candidates}
        sets_work = any(axis.sets_work for axis in case.axes if axis.name == name)
        if (sets_work or name in case.work_product) and set(values) - kept:
            trade = "" if sets_work else f", or keep {' times '.join(case.work_product)} equal"
            raise UsageError(
                f"{name}={','.join(map(spell, values))} are different amounts of work, which "
                f"cannot be ranked; give one value{trade}"
            )
