"""Which of the files that hold a row are pooled: the newest, and the reruns of its code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge.comparable import is_rerun
from sycl_bench.judge.matching import Matching, Reading, is_later
from sycl_bench.model import Reason, Run, Why


def keep_reruns(
    matching: Matching, same_machine: bool = False
) -> tuple[Matching, tuple[Reason, ...]]:
    """`matching` without the readings of other code, and notes on what was pooled and left out."""
    pairs = []
    notes: list[Reason] = []
    for pair in matching.pairs:
        base = _reruns(pair.base_readings, same_machine)
        head = _reruns(pair.head_readings, same_machine)
        pairs.append(replace(pair, base_readings=base, head_readings=head))
        if not pair.head.id.is_floor:  # every shard has the floor
            notes += _notes("base", len(base), len(pair.base_readings))
            notes += _notes("head", len(head), len(pair.head_readings))
    return replace(matching, pairs=tuple(pairs)), tuple(dict.fromkeys(notes))


def without_superseded(head: Sequence[Run]) -> tuple[list[Run], tuple[Reason, ...]]:
    """An older commit's file must not supply a row or a shard that the newer commit lacks."""
    kept = [run for run in head if not any(_supersedes(other, run) for other in head)]
    return kept, (Reason(Why.NOT_POOLED, "head"),) if len(kept) < len(head) else ()


def _supersedes(newer: Run, older: Run) -> bool:
    commits = {newer.commit, older.commit}
    if len(commits) == 1 or None in commits or not is_later(newer, older):
        return False
    if newer.shard and older.shard:
        return True
    rows = {entry.id for entry in older.entries if not entry.id.is_floor}
    return any(entry.id in rows for entry in newer.entries)


def _reruns(readings: tuple[Reading, ...], same_machine: bool) -> tuple[Reading, ...]:
    *older, newest = readings
    return (*(each for each in older if is_rerun(each, newest, same_machine)), newest)


def _notes(side: str, kept: int, found: int) -> Iterator[Reason]:
    if kept > 1:
        yield Reason(Why.POOLED, side)
    if kept < found:
        yield Reason(Why.NOT_POOLED, side)
