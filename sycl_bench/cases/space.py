"""The candidates that `tune` races: every way to submit one and the same work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sycl_bench.cases.expand import Selection, combinations, expand
from sycl_bench.cases.spec import Case, first_text, number
from sycl_bench.errors import UsageError
from sycl_bench.model import FLOOR, Scalar, spell


@dataclass(frozen=True)
class Space:
    candidates: tuple[Case, ...]
    plain: tuple[Case, ...]
    """Handler rows at the default axes to hold the winner against, the plainest first."""


def search_space(selections: Sequence[Selection]) -> Space:
    chosen = [selection for selection in selections if selection.spec.name != FLOOR]
    if len(names := {selection.spec.name for selection in chosen}) != 1:
        found = ", ".join(sorted(names)) or "the floor, which has one route"
        raise UsageError(f"tune ranks the ways to do one work; pick one --case, not {found}")
    first = chosen[0]
    work = _work(next(combinations(first)))
    candidates = expand(map(_widened, chosen), keep=lambda case: _work(case) == work).cases
    for selection in chosen:
        _check_none_dropped(selection, candidates)

    flags = {**first.flags, "no_handler": False, "scheduler_bypass": True}
    flags.pop("events", None)
    plain = [
        case
        for case in combinations(replace(first, flags=flags))
        if _work(case) == work and not first_text(case.spec.ruled_out, case.params)
    ]
    plain.sort(key=lambda case: (not case.params["in_order"], not case.params["events"]))
    return Space(candidates, tuple(plain))


def _widened(selection: Selection) -> Selection:
    free = {axis.name: axis.search for axis in selection.spec.axes if axis.search}
    return replace(selection, axes={**free, **selection.axes})


def _work(case: Case) -> tuple[Scalar, ...]:
    size = math.prod(number(case.params, name) for name in case.spec.work_product)
    return size, *(case.params[axis.name] for axis in case.spec.axes if axis.sets_work)


def _check_none_dropped(selection: Selection, candidates: Sequence[Case]) -> None:
    for name, values in selection.axes.items():
        kept = {case.params[name] for case in candidates}
        sets_work = any(axis.sets_work for axis in selection.spec.axes if axis.name == name)
        if (sets_work or name in selection.spec.work_product) and set(values) - kept:
            raise UsageError(
                f"{name}={','.join(map(spell, values))} are different amounts of work, which "
                "cannot be ranked; give one value"
                + (
                    f", or keep {' times '.join(selection.spec.work_product)} equal"
                    * (not sets_work)
                )
            )
