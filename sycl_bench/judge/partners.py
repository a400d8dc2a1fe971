"""Which rows of one run belong side by side."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from sycl_bench.model import FLOOR, Row, RowId, spell

FIXTURE = "sycl_"
"""Before a flag's name, in the params of a user's pytest benchmark."""


def flag_pairs(rows: Sequence[Row], flag: str) -> list[tuple[Row, Row]]:
    """Every (on, off) pair of rows that differ in `flag` alone."""
    off = {row.id.without([flag]): row for row in rows if row.params.get(flag) is False}
    on = ((row, row.id.without([flag])) for row in rows if row.params.get(flag) is True)
    return [(row, off[key]) for row, key in on if key in off]


def fixture_pairs(rows: Sequence[Row], flag: str) -> list[tuple[Row, Row]]:
    """The same of a user's tests with our fixtures. The first of each is named without `flag`."""

    def side(value: bool) -> dict[RowId, Row]:
        chosen = (row for row in rows if row.params.get(FIXTURE + flag) is value)
        return {_without_fixture(row.id, flag): row for row in chosen}

    off = side(False)
    return [(replace(row, id=key), off[key]) for key, row in side(True).items() if key in off]


def _without_fixture(test: RowId, flag: str) -> RowId:
    """By its name, since a file holds no more of a param that is an object than its repr."""
    setting = f"{flag}={spell(test.params[FIXTURE + flag])}"
    pattern = re.compile(rf"\[{setting}\]$|-{setting}(?=[]-])|(?<=\[){setting}-")
    name, full_name = (pattern.sub("", each) for each in (test.name, test.full_name))
    params = {key: value for key, value in test.params.items() if key != FIXTURE + flag}
    return RowId.of_benchmark(name, params, test.family, full_name)


class Floors:
    """The floors of one run. A row is held only against one that did the same work."""

    def __init__(self, rows: Iterable[Row], case: str = FLOOR) -> None:
        self._floors = [row for row in rows if row.id.is_case and row.id.family == case]
        self._axes = sorted({axis for floor in self._floors for axis in floor.id.axes})
        self._indexes: dict[tuple[str, ...], dict[Hashable, Row]] = defaultdict(dict)

    def beside(self, row: Row) -> Row | None:
        """The floor with the row's queue order, pinning and axes. Any other axis is its default."""
        if not row.id.is_case or row.id.is_floor:
            return None
        shared = tuple(axis for axis in self._axes if axis in row.params)
        if shared not in self._indexes:
            self._indexes[shared] = {
                _work(floor, shared): floor
                for floor in self._floors
                if floor.id.changed_axes.keys() <= set(shared)
            }
        floor = self._indexes[shared].get(_work(row, shared))
        return None if floor is row else floor


def _work(row: Row, axes: Sequence[str]) -> Hashable:
    in_order = row.params.get("in_order") is not False
    return in_order, row.pinned, *(row.params.get(axis) for axis in axes)
