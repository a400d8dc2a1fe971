"""From saved runs to sides: commit order, branches, shards and attempts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import setup
from sycl_bench.judge.naming import first_few
from sycl_bench.judge.setup import Effect
from sycl_bench.results import Note, RowId, Run
from sycl_bench.results.run import DETACHED, PUSHED
from sycl_bench.text import plural, printable

WHOLE_RUN = "a run that was not interrupted"
"""The remedy for one that was."""
_DEFAULT_BRANCHES = ("main", "master", "develop", "trunk", PUSHED)


def oldest_first(runs: Sequence[Run]) -> list[Run]:
    """By the time of their commit where a run records it, and then by their own date."""
    committed = {run.commit: run.commit_time for run in runs if run.commit and run.commit_time}

    def place(run: Run) -> list[float]:
        first = run.commit_time or committed.get(run.commit or "") or run.date
        return [moment.timestamp() if moment else 0 for moment in (first, run.date)]

    return sorted(runs, key=place)


def is_later(run: Run, other: Run) -> bool:
    if run.commit_time and other.commit_time and run.commit_time != other.commit_time:
        return run.commit_time > other.commit_time
    return run.date is not None and other.date is not None and run.date > other.date


def base_branch(
    runs: Sequence[Run], chosen: str | None, head: Sequence[Run] = ()
) -> tuple[str | None, tuple[Note, ...]]:
    """The `chosen` branch, or else the default branch, and a note that names it."""
    counts = Counter(run.branch for run in oldest_first(runs) if run.branch)
    if chosen is not None and runs and chosen not in counts:
        fault = unknown("branch", chosen, counts) if counts else "no run records its branch"
        raise UsageError(printable(f"--branch {chosen}: {fault}"))
    if not counts:
        return None, ()
    branch = chosen or _default_branch(counts, {run.branch for run in head})
    others = counts.total() - counts[branch]
    if not others:
        return branch, (Note("branch", f"the base branch is {branch}"),)
    note = Note(
        "other_branches",
        f"the base branch is {branch}, which leaves out {others} {plural('run', others)} of other "
        "branches. --branch chooses another",
    )
    return branch, (note,)


def on_default_branch(
    base: Sequence[Run], head: Sequence[Run]
) -> tuple[list[Run], tuple[Note, ...]]:
    """In a folder of several branches, a topic branch's newer commit must not become the base."""
    branch, _ = base_branch(base, None, head)
    commits = {run.commit for run in base if run.branch == branch and run.commit}
    kept = [run for run in base if run.branch in (branch, None) or run.commit in commits]
    note = Note("other_branches", f"base's files of other branches than {branch} were left out")
    return kept, (note,) if len(kept) < len(base) else ()


def _default_branch(counts: Counter[str], of_head: set[str | None]) -> str:
    """No file says which that is. It has a usual name, or else it is the oldest of the branches
    with a quarter as many runs as any, since a topic branch starts later. `counts` has the
    oldest first."""
    if usual := [name for name in counts if name in _DEFAULT_BRANCHES]:
        return max(usual, key=lambda name: (name in of_head, counts[name]))
    named = [name for name in counts if not name.startswith((DETACHED, "pull/"))] or list(counts)
    most = max(counts[name] for name in named)
    return next(name for name in named if 4 * counts[name] >= most)


def by_commit(runs: Iterable[Run], unknown_is_one: bool = False) -> list[list[Run]]:
    """Neighbouring runs of one commit. Without a commit, those of one date, or else all."""
    groups = groupby(runs, lambda run: run.commit or unknown_is_one or run.date or id(run))
    return [list(group) for _, group in groups]


def rounds(runs: Iterable[Run], key: Callable[[RowId, Run], RowId]) -> list[list[Run]]:
    """Each time that the suite was measured, with the files of its shards and programs.

    Where no commit is recorded, a later file of wholly new rows is a renaming, and no new shard.
    """
    found: list[list[Run]] = []
    seen: set[RowId] = set()
    in_round: set[RowId] = set()
    for run in runs:
        rows = {key(row_id, run) for row_id in own_rows(run)}
        last = found[-1][-1] if found else run
        is_renamed = not (run.commit or run.date == last.date or rows & seen) and len(found) > 1
        if (
            not found
            or rows & in_round
            or len({run.commit, last.commit} - {None}) > 1
            or is_renamed
        ):
            found.append([])
            in_round = set()
        found[-1].append(run)
        in_round |= rows
        seen |= rows
    return found


def own_rows(run: Run) -> set[RowId]:
    """Without the floors, which every shard has."""
    return {entry.id for entry in run.entries if not entry.id.is_floor}


def is_attempt(run: Run, other: Run, same_machine: bool) -> bool:
    """Whether two runs measured one commit in one setup. Files that record no commit and were
    stored under one date are taken to."""
    is_one_commit = run.commit == other.commit and (run.commit or run.date == other.date)
    return bool(is_one_commit) and not setup.differ(Effect.OTHER_CODE, run, other, same_machine)


def is_copy(run: Run, other: Run) -> bool:
    return replace(run, source=other.source) == other


def without_superseded(head: Sequence[Run]) -> tuple[list[Run], tuple[Note, ...]]:
    """An older commit's file must not supply a row or a shard that the newer commit lacks, and a
    copy of a file is no second attempt."""
    head = [
        run
        for place, run in enumerate(head)
        if not (run.date and any(is_copy(run, earlier) for earlier in head[:place]))
    ]

    def supersedes(newer: Run, older: Run) -> bool:
        commits = {newer.commit, older.commit}
        if len(commits) == 1 or None in commits or not is_later(newer, older):
            return False
        return bool((newer.shard and older.shard) or own_rows(newer) & own_rows(older))

    kept = [run for run in head if not any(supersedes(other, run) for other in head)]
    return kept, (not_pooled("head"),) if len(kept) < len(head) else ()


def not_pooled(side: str) -> Note:
    return Note(
        "not_pooled",
        f"older files of {side} were left out where they measured other code than the newest, or "
        "in another way",
        subject=side,
    )


def is_cut_short(runs: Sequence[Run]) -> bool:
    """Whether the newest file of any shard was interrupted."""
    return any({run.shard: run.interrupted for run in oldest_first(runs)}.values())


def lack_shards(base: Sequence[Run], head: Sequence[Run]) -> bool:
    """One shard may be gated against the same shard of the other side."""
    one_shard = len({run.shard for run in (*base, *head)}) == 1
    return not one_shard and any(map(_absent_shards, (base, head)))


def gaps(runs: Sequence[Run], side: str) -> Iterator[Note]:
    """Each way in which `runs` fall short of one whole run."""
    if absent := _absent_shards(runs):
        yield Note(
            "absent_shards",
            f"missing from {side}: shard {first_few(absent)}",
            "every shard of both runs",
        )
    if len(totals := sorted({run.shard[1] for run in runs if run.shard})) > 1:
        splits = first_few(map(str, totals))
        yield Note("mixed_splits", f"the files of {side} mix splits into {splits} shards")
    timed = (run for run in runs if not run.metric.by_site)  # A profile gives its own reason.
    if cut := [run.source or "its run" for run in timed if run.interrupted]:
        yield Note(
            "interrupted",
            f"in {side}, {first_few(cut)} was interrupted and holds only part of a run",
            WHOLE_RUN,
        )


def _absent_shards(runs: Sequence[Run]) -> list[str]:
    held = {run.shard for run in runs if run.shard}
    totals = sorted({total for _, total in held})
    return [f"{k}/{n}" for n in totals for k in range(1, n + 1) if (k, n) not in held]
