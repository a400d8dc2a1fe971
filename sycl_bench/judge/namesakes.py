"""Different rows that have one name, which shows only when their files are seen together."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from sycl_bench.model import RowId, Run
from sycl_bench.model.run import named_apart


def told_apart(base: Sequence[Run], head: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    shared = in_several_programs(base) | in_several_programs(head)
    runs = with_programs([*base, *head], shared)
    return runs[: len(base)], runs[len(base) :]


def in_several_programs(side: Sequence[Run]) -> set[RowId]:
    """Elsewhere the program is no part of a row, since base's and head's may be named apart."""
    programs = defaultdict(set)
    for run in (run for run in side if run.program):
        for entry in run.entries:
            programs[entry.id].add(run.program)
    return {row_id for row_id, names in programs.items() if len(names) > 1}


def with_programs(runs: Sequence[Run], shared: Collection[RowId]) -> list[Run]:
    """`runs`, with an identity and a name of its own for each row."""
    if shared:
        runs = [
            run.with_ids(partial(in_program, program=run.program, shared=shared)) for run in runs
        ]
    return named_apart(runs)


def in_program(row_id: RowId, program: str, shared: Collection[RowId]) -> RowId:
    if not program or row_id not in shared:
        return row_id
    return RowId.of_benchmark(f"{program}::{row_id.name}", row_id.params, row_id.family)
