"""Names a group of rows within a sentence."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from sycl_bench.results import Note, RowId, Skip
from sycl_bench.results.identity import API

_MOST_NAMES = 4


def call_in(row: RowId) -> str | None:
    return str(row.params["call"]) if row.is_case and row.family == API else None


def named(rows: Iterable[RowId]) -> str:
    """A row of the case `api` goes by its call, which its queue orders share."""
    return first_few(call_in(row) or row.name for row in rows)


def skipped_in_base(
    skips: Iterable[Skip], in_head: Iterable[RowId], flags: Collection[str] = ()
) -> Iterator[Note]:
    """For each cause, the rows that head alone measures. `flags` differ between the sides."""
    measured = {row.without(flags) for row in in_head}
    by_cause: dict[str, list[RowId]] = defaultdict(list)
    for skip in skips:
        if skip.id.without(flags) in measured:
            by_cause[skip.message].append(skip.id)
    for cause, rows in by_cause.items():
        yield Note("skipped", f"skipped in base: {cause} ({named(rows)})")


def first_few(names: Iterable[str], most: int = _MOST_NAMES) -> str:
    distinct = list(dict.fromkeys(names))
    rest = f" and {len(distinct) - most:,} more" if distinct[most:] else ""
    return ", ".join(distinct[:most]) + rest
