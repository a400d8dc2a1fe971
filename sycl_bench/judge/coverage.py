"""Whether a side's files hold a whole run: every shard, and none cut short."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sycl_bench.model import Reason, Run, Why

_NAMED = 8


def absent_shards(runs: Sequence[Run]) -> list[tuple[int, int]]:
    held = {run.shard for run in runs if run.shard}
    totals = sorted({total for _, total in held})
    return [(k, total) for total in totals for k in range(1, total + 1) if (k, total) not in held]


def lack_shards(base: Sequence[Run], head: Sequence[Run]) -> bool:
    """One shard may be gated against the same shard of the other side."""
    one_shard = len({run.shard for run in (*base, *head)}) == 1
    return not one_shard and any(map(absent_shards, (base, head)))


def gaps(runs: Sequence[Run], side: str) -> Iterator[Reason]:
    """Each way in which `runs` fall short of one whole run."""
    if absent := absent_shards(runs):
        shards = _some(f"{k}/{total}" for k, total in absent)
        yield Reason(Why.ABSENT_SHARDS, side, head=shards)
    if len(totals := sorted({run.shard[1] for run in runs if run.shard})) > 1:
        yield Reason(Why.MIXED_SPLITS, side, head=_some(map(str, totals)))
    if cut := [run.source or "its run" for run in runs if run.interrupted]:
        yield Reason(Why.INTERRUPTED, side, head=_some(cut))


def _some(words: Iterable[str]) -> str:
    first = list(islice(words, _NAMED + 1))
    return ", ".join(first[:_NAMED]) + (", ..." if len(first) > _NAMED else "")
