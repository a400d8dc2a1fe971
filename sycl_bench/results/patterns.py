"""Choosing rows by their names."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from sycl_bench.results.identity import RowId
from sycl_bench.results.reasons import Reason, Why
from sycl_bench.results.run import Run


def matches(pattern: str, name: str) -> bool:
    """Whether `pattern` covers the whole name. Only `*` and `?` are special."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def matches_any(pattern: str, names: Iterable[str]) -> bool:
    return any(matches(pattern, name) for name in names)


@dataclass(frozen=True)
class RowFilter:
    """`--only` and `--ignore`."""

    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def chooses(self, row: RowId) -> bool:
        wanted = not self.only or any(matches(each, row.name) for each in self.only)
        return wanted and not any(matches(each, row.name) for each in self.ignore)

    def kept(self, rows: Collection[RowId]) -> set[RowId]:
        """The chosen rows, and the floors that they are held against."""
        chosen = set(filter(self.chooses, rows))
        floors = (row for row in rows if row.is_floor and row not in chosen)
        return chosen | {floor for floor in floors if any(map(floor.is_yardstick_for, chosen))}

    def narrowed(self, run: Run) -> Run:
        kept = self.kept([row.id for row in run.rows])
        return replace(
            run,
            rows=tuple(row for row in run.rows if row.id in kept),
            skipped=tuple(skip for skip in run.skipped if self.chooses(skip.id)),
            failures=tuple(failure for failure in run.failures if self.chooses(failure.id)),
        )

    def unmatched(self, names: Collection[str]) -> list[Reason]:
        patterns = {Why.ONLY_MATCHES_NOTHING: self.only, Why.IGNORE_MATCHES_NOTHING: self.ignore}
        return [
            Reason(why, pattern)
            for why, given in patterns.items()
            for pattern in dict.fromkeys(given)
            if not matches_any(pattern, names)
        ]
