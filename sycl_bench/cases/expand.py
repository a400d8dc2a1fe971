"""From what the user asked for to rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from sycl_bench.cases.flags import Flags
from sycl_bench.cases.spec import Case, Spec, first_text, holds, number
from sycl_bench.errors import UsageError
from sycl_bench.judge.pairing import Key
from sycl_bench.model import FLAGS, FLOOR, Scalar

MOST_ROWS = 2000


@dataclass(frozen=True)
class Selection:
    """A case with the flags and axes that the user set."""

    spec: Spec
    flags: Flags = field(default_factory=dict)
    axes: Mapping[str, tuple[Scalar, ...]] = field(default_factory=dict)
    threshold_percent: float | None = None


@dataclass(frozen=True)
class Expansion:
    cases: tuple[Case, ...]
    ruled_out: tuple[tuple[Case, str], ...]
    """Combinations that do not exist, each with the reason."""


def expand(
    selections: Iterable[Selection], keep: Callable[[Case], bool] | None = None
) -> Expansion:
    cases: dict[str, Case] = {}
    ruled_out: dict[str, tuple[Case, str]] = {}
    for selection in selections:
        for case in filter(keep, combinations(selection)):
            if reason := first_text(case.spec.ruled_out, case.params):
                ruled_out[case.name] = (case, reason)
                continue
            _check_size(case)
            if case.name not in cases or case.threshold_percent is not None:
                cases[case.name] = case
            if len(cases) > MOST_ROWS:
                raise UsageError(f"that is more than {MOST_ROWS:,} rows; ask for fewer values")
    if ruled_out and all(case.spec.name == FLOOR for case in cases.values()):
        reasons = dict.fromkeys(f"{case.spec.name}: {why}" for case, why in ruled_out.values())
        raise UsageError("nothing to measure. " + "; ".join(reasons))
    return Expansion(tuple(cases.values()), tuple(ruled_out.values()))


def combinations(selection: Selection) -> Iterator[Case]:
    spec = selection.spec
    names = [axis.name for axis in spec.axes]
    for values in product(*(selection.axes.get(axis.name, axis.default) for axis in spec.axes)):
        axes = dict(zip(names, values, strict=True))
        # Queue order varies slowest, so that the rows that are compared stand together.
        order = ("in_order", "events", "scheduler_bypass", "no_handler")
        for settings in product(*(_settings(selection, flag, axes) for flag in order)):
            chosen = dict(zip(order, settings, strict=True))
            params = {"case": spec.name, **{flag: chosen[flag] for flag in FLAGS}, **axes}
            yield Case(spec, params, selection.threshold_percent)


def _settings(
    selection: Selection, flag: str, axes: Mapping[str, Scalar]
) -> tuple[bool | None, ...]:
    moot = selection.spec.moot.get(flag)
    if moot and holds(moot.when, axes):
        return (None,)
    if flag in selection.flags:
        return (selection.flags[flag],)
    return (False, True) if flag == "events" else (True, False)


def _check_size(case: Case) -> None:
    if case.spec.most_product:
        names, most = case.spec.most_product
        if (size := math.prod(number(case.params, name) for name in names)) > most:
            raise UsageError(
                f"{case.spec.name}: {' times '.join(names)} is {size:,}, over the cap of {most:,}"
            )


def shard(cases: Sequence[Case], index: int, total: int) -> tuple[Case, ...]:
    """Shard `index` of `total`, from 1. The routes of one launch and the floor stay together."""
    groups: dict[Key, int] = {}
    return tuple(
        case
        for case in cases
        if case.spec.name == FLOOR
        or groups.setdefault(case.route_free_key, len(groups)) % total == index - 1
    )
