"""From saved runs to sides: commit order, branches, builds, jobs, shards and attempts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, takewhile
from typing import NamedTuple

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import setup
from sycl_bench.judge.setup import Effect
from sycl_bench.results import Note, RowId, Run
from sycl_bench.results.run import named_apart
from sycl_bench.text import plural, printable

WHOLE_RUN = "a run that was not interrupted"
"""The remedy for one that was."""
_MOST_NAMED = 8
_FOLDER = ""
"""Stands among the keys of a run's context for the folder of its executable."""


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


def base_branch(runs: Sequence[Run], chosen: str | None) -> tuple[str | None, tuple[Note, ...]]:
    """The `chosen` branch, or else the one with most runs, and a note that names it."""
    counts = Counter(run.branch for run in runs if run.branch)
    if chosen is not None and runs and chosen not in counts:
        fault = unknown("branch", chosen, counts) if counts else "no run records its branch"
        raise UsageError(printable(f"--branch {chosen}: {fault}"))
    if not counts:
        return None, ()
    branch = chosen or max(counts, key=lambda name: (counts[name], name in ("main", "master")))
    others = counts.total() - counts[branch]
    if not others:
        return branch, (Note("branch", f"the base branch is {branch}"),)
    note = Note(
        "other_branches",
        f"the base branch is {branch}, which leaves out {others} {plural('run', others)} of other "
        "branches. --branch chooses another",
    )
    return branch, (note,)


def by_commit(runs: Iterable[Run]) -> list[list[Run]]:
    """Neighbouring runs of one commit. A run that records none stands alone."""
    return [list(group) for _, group in groupby(runs, lambda run: run.commit or id(run))]


class MatrixJob(NamedTuple):
    """One cell of a CI matrix. Its shards and attempts differ in none of this."""

    tool: str
    labels: tuple[str, ...]

    def label(self, among: Collection["MatrixJob"]) -> str:
        """What tells it from the others."""
        parts = (part for part in self.labels if any(part not in job.labels for job in among))
        return ", ".join(dict.fromkeys(filter(None, parts))) or "an unnamed machine"


class Builds:
    """Tells apart the programs and builds whose rows have the same names.

    `groups` are the two sides, or the commits of a history, oldest first. A program, folder or
    context that only follows another is the same thing renamed, and is not told apart.
    """

    def __init__(self, groups: Sequence[Sequence[Run]]) -> None:
        self._shared_rows = _in_several_programs(groups)
        values: dict[tuple[str, str], dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for index, group in enumerate(groups):
            for run in group:
                for key, value in _variables(run).items():
                    values[run.program, key][index].append(value)
        self._variants: dict[str, set[str]] = defaultdict(set)
        for (_, key), by_group in values.items():
            self._variants[key] |= _variants(list(by_group.values()), is_folder=key == _FOLDER)

    def row_id(self, row_id: RowId, run: Run) -> RowId:
        if not run.program or row_id not in self._shared_rows:
            return row_id
        return RowId.of_benchmark(f"{run.program}::{row_id.name}", row_id.params, row_id.family)

    def named(self, runs: Sequence[Run]) -> list[Run]:
        """`runs`, with an identity and a name of its own for each row."""
        if self._shared_rows:
            runs = [run.with_ids(partial(self.row_id, run=run)) for run in runs]
        return named_apart(runs)

    def variant(self, run: Run) -> str:
        """Such as `build-gcc`. Empty where there is only one build."""
        parts = []
        for key, value in sorted(_variables(run).items()):
            if fitting := [label for label in self._variants[key] if _ends_in(value, label)]:
                parts.append(f"{key} {max(fitting, key=len)}".strip())
        return ", ".join(parts)

    def by_job(self, runs: Sequence[Run], same_machine: bool) -> dict[MatrixJob, list[Run]]:
        jobs = defaultdict(list)
        for run in runs:
            labels = setup.labels(Effect.SPLITS_JOBS, run, same_machine or run.metric.exact)
            jobs[MatrixJob(run.tool, (*labels, self.variant(run), run.metric.name))].append(run)
        return dict(jobs)


def _variables(run: Run) -> dict[str, str]:
    return {_FOLDER: run.program_folder, **dict(run.context)}


def _variants(groups: Sequence[Sequence[str]], is_folder: bool) -> set[str]:
    """The values that stand for builds which are measured side by side, again and again.

    A job number or a temporary folder never recurs. A new runner image seldom meets the old one
    within a commit, and never does so twice.
    """
    shorten: Callable[[Iterable[str]], set[str]] = _without_common_folder if is_folder else set
    values = [value for group in groups for value in group]
    if is_folder and _comes_back(values):
        returning = {value for value, count in Counter(values).items() if count > 1}
        return shorten(returning if len(returning) > 1 else values)
    together = Counter(frozenset(shorten(group)) for group in groups if len(set(group)) > 1)
    if len(groups) > 2:
        return {label for labels, count in together.items() if count > 1 for label in labels}
    return {
        label
        for labels in together
        if all(any(_ends_in(v, label) for v in group for label in labels) for group in groups)
        for label in labels
    }


def _without_common_folder(folders: Iterable[str]) -> set[str]:
    paths = [folder.split("/") for folder in folders]
    levels = zip(*paths, strict=False)
    common = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {"/".join(path[common:]) or path[-1] for path in paths}


def _ends_in(value: str, label: str) -> bool:
    return value == label or value.endswith(f"/{label}")


def _comes_back(values: Iterable[Hashable]) -> bool:
    """Whether a value appears again after another, as in A, B, A."""
    stretches = [value for value, _ in groupby(values)]
    return len(stretches) > len(set(stretches))


def _in_several_programs(groups: Sequence[Sequence[Run]]) -> set[RowId]:
    seen = defaultdict(list)
    if len({run.program for group in groups for run in group}) > 1:
        for index, group in enumerate(groups):
            for run in (run for run in group if run.program):
                for entry in run.entries:
                    seen[entry.id].append((index, run.program))
    return {
        row_id
        for row_id, found in seen.items()
        if len(set(found)) > len(dict(found)) or _comes_back(program for _, program in found)
    }


def own_rows(run: Run) -> set[RowId]:
    """Without the floors, which every shard has."""
    return {entry.id for entry in run.entries if not entry.id.is_floor}


def is_matrix(jobs: Mapping[MatrixJob, Sequence[Run]]) -> bool:
    """Whether any row is in two jobs. Shards that ran on different hosts share no row."""
    rows = [set().union(*map(own_rows, runs)) for runs in jobs.values()]
    return sum(map(len, rows)) > len(set().union(*rows))


def is_attempt(run: Run, other: Run, same_machine: bool) -> bool:
    """Whether two runs measured one commit in one setup."""
    is_one_commit = run.commit is not None and run.commit == other.commit
    return is_one_commit and not setup.differ(Effect.OTHER_CODE, run, other, same_machine)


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
            f"missing from {side}: shard {_listed(absent)}",
            "every shard of both runs",
        )
    if len(totals := sorted({run.shard[1] for run in runs if run.shard})) > 1:
        splits = _listed(list(map(str, totals)))
        yield Note("mixed_splits", f"the files of {side} mix splits into {splits} shards")
    timed = (run for run in runs if not run.metric.by_site)  # A profile gives its own reason.
    if cut := [run.source or "its run" for run in timed if run.interrupted]:
        yield Note(
            "interrupted",
            f"in {side}, {_listed(cut)} was interrupted and holds only part of a run",
            WHOLE_RUN,
        )


def _absent_shards(runs: Sequence[Run]) -> list[str]:
    held = {run.shard for run in runs if run.shard}
    totals = sorted({total for _, total in held})
    return [f"{k}/{n}" for n in totals for k in range(1, n + 1) if (k, n) not in held]


def _listed(words: Sequence[str]) -> str:
    return ", ".join(words[:_MOST_NAMED]) + (", ..." if len(words) > _MOST_NAMED else "")
