"""Whether a side's files hold a whole run: every shard once, and none cut short."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from sycl_bench.judge.matching import is_case
from sycl_bench.model import Run

_NAMED = 8


def absent_shards(runs: Sequence[Run]) -> list[tuple[int, int]]:
    held = {run.shard for run in runs if run.shard}
    totals = sorted({total for _, total in held})
    return [(k, total) for total in totals for k in range(1, total + 1) if (k, total) not in held]


def spell_shards(shards: Sequence[tuple[int, int]]) -> str:
    return f"shard{'s' if len(shards) > 1 else ''} {_some(f'{k}/{n}' for k, n in shards)}"


def gaps(runs: Sequence[Run], side: str) -> list[str]:
    """A note for each way in which `runs` fall short of one whole run."""
    notes = []
    shards = Counter(run.shard for run in runs if run.shard)
    if absent := absent_shards(runs):
        notes.append(f"Missing from {side}: {spell_shards(absent)}.")
    if len(totals := sorted({total for _, total in shards})) > 1:
        notes.append(f"The files of {side} mix splits into {_some(map(str, totals))} shards.")
    if twice := sorted(shard for shard, count in shards.items() if count > 1):
        notes.append(f"Duplicated in {side}: {spell_shards(twice)}. The newest file counts.")
    elif repeated := _repeated_rows(runs):
        notes.append(
            f"Duplicated in {side}: {repeated} of its rows are in more than one file. "
            "The newest file counts."
        )
    if cut := [run.source or "its run" for run in runs if run.interrupted]:
        notes.append(f"In {side}, {_some(cut)} was interrupted and holds only part of a run.")
    return notes


def _repeated_rows(runs: Sequence[Run]) -> int:
    names = Counter(
        row.name for run in runs for row in run.rows if not (is_case(row, run) and row.is_floor)
    )
    return sum(count > 1 for count in names.values())


def _some(words: Iterable[str]) -> str:
    first = list(islice(words, _NAMED + 1))
    return ", ".join(first[:_NAMED]) + (" and more" if len(first) > _NAMED else "")
