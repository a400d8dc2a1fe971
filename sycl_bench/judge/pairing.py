"""Which rows of one run belong side by side."""

from collections.abc import Collection, Iterable, Sequence

from sycl_bench.model import Params, Row, Scalar

Key = frozenset[tuple[str, Scalar]]


def key_of(params: Params, without: Collection[str] = ()) -> Key:
    return frozenset(item for item in params.items() if item[0] not in without)


def flag_pairs(rows: Sequence[Row], flag: str) -> list[tuple[Row, Row]]:
    """Every (on, off) pair of rows that differ in `flag` alone."""
    off = {key_of(row.params, [flag]): row for row in rows if row.params.get(flag) is False}
    on = ((row, key_of(row.params, [flag])) for row in rows if row.params.get(flag) is True)
    return [(row, off[key]) for row, key in on if key in off]


def floor_for(row: Row, floors: Iterable[Row]) -> Row | None:
    """The floor measured beside `row`: the same queue order and pinning, the nearest axes."""
    if row.is_floor:
        return None
    in_order = row.params.get("in_order") is not False
    beside = [
        floor
        for floor in floors
        if floor.params.get("in_order") == in_order and floor.pinned == row.pinned
    ]
    # A name shows only the axes that left their default, so the shortest is the plainest floor.
    wanted = key_of(row.params)
    return max(beside, key=lambda f: (len(key_of(f.params) & wanted), -len(f.name)), default=None)
