"""Different rows that have one name, which shows only when their files are seen together."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sycl_bench.model import RowId, Run
from sycl_bench.model.run import named_apart


def told_apart(base: Sequence[Run], head: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """Both sides, with an identity and a name of its own for each row."""
    shared = _in_several_programs(base) | _in_several_programs(head)
    runs = named_apart([_with_program(run, shared) for run in (*base, *head)])
    return runs[: len(base)], runs[len(base) :]


def _in_several_programs(side: Sequence[Run]) -> set[RowId]:
    """Elsewhere the program is no part of a row, since base's and head's may be named apart."""
    programs = defaultdict(set)
    for run in (run for run in side if run.program):
        for entry in run.entries:
            programs[entry.id].add(run.program)
    return {row_id for row_id, names in programs.items() if len(names) > 1}


def _with_program(run: Run, shared: Collection[RowId]) -> Run:
    def qualified(row_id: RowId) -> RowId:
        if row_id not in shared:
            return row_id
        return RowId.of_benchmark(f"{run.program}::{row_id.name}", row_id.params, row_id.family)

    return run.with_ids(qualified) if shared and run.program else run
