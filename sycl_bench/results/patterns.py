"""Choosing rows by their names."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from sycl_bench.results.identity import RowId
from sycl_bench.results.notes import Note
from sycl_bench.results.run import Run

ONLY_MATCHES_NOTHING = "only_matches_nothing"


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

    def unmatched(self, names: Collection[str]) -> Iterator[Note]:
        for pattern in dict.fromkeys(self.only):
            if not matches_any(pattern, names):
                yield Note(
                    ONLY_MATCHES_NOTHING,
                    f"--only '{pattern}' matches no row. A pattern covers the whole name, so it "
                    "may need a * at either end",
                    "a row for each --only",
                )
        for pattern in dict.fromkeys(self.ignore):
            if not matches_any(pattern, names):
                yield Note("ignore_matches_nothing", f"--ignore '{pattern}' matches no row")
