"""Tells apart the programs, the builds and the jobs of a CI matrix whose rows share names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations, groupby, takewhile
from os.path import commonpath
from pathlib import PurePosixPath
from typing import NamedTuple

from sycl_bench.judge import setup
from sycl_bench.judge.setup import Effect
from sycl_bench.judge.sides import by_commit, own_rows
from sycl_bench.results import RowId, Run
from sycl_bench.results.run import named_apart

_FOLDER = ""
"""Stands among the keys of a run's context for the folder of its executable."""
_NUMBERS_A_RUN = re.compile(
    r"""\.[a-z]+$
    | (?<![a-z\d])(
        (19|20)\d\d[-_.]?\d\d[-_.]?\d\d([-_t:.]*\d+)*z?     # a date, with any time or number
        | (?=[a-f]*\d)[a-f\d]{7,}                            # a commit, or the number of a CI run
        | (attempt|(re)?run|(re)?try|rep(eat)?|round|results?|bench(marks?)?|out(put)?)[-_]?\d*
        | first | second | third | again | latest
    )(?![a-z\d])
    | (?<![^/])\d+(?=[-_/]|\.[a-z]+$)                        # a leading counter
    """,
    re.VERBOSE,
)
"""The parts of a file's path that tell one attempt from another, and not one job from another."""
_RETRIES = {(str(number),) for number in range(1, 10)}
"""As in `gcc-2.json` beside `gcc.json`."""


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
    context that only follows another is the same thing renamed, and is not told apart. Files
    that record no difference are different jobs if their names recur side by side.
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
        self._file_labels: set[tuple[str, ...]] = set()
        named = [self._files_side_by_side(group) for group in groups]
        counts = Counter(words for group in named for words in group)
        self._file_labels = {words for words, count in counts.items() if count > 1}
        if len(groups) == 2 and any(_is_named_in(run, named[0]) for run in groups[1]):
            self._file_labels = named[0]

    def _files_side_by_side(self, group: Sequence[Run]) -> set[tuple[str, ...]]:
        """The names of files with common rows, which nothing that they record tells apart."""
        found = set()
        for runs in by_commit(group, unknown_is_one=True):
            # The folder that holds a commit's files may be named anything, such as `build-12`.
            folder = commonpath([PurePosixPath(run.place).parent for run in runs])
            by_name = {(_file_words(run, folder), self._recorded(run)): run for run in runs}
            for ((one, facts), run), ((other, others), sibling) in combinations(by_name.items(), 2):
                if facts == others and own_rows(run) & own_rows(sibling):
                    found |= {one, other}
        return {words for words in found if not (words[:-1] in found and words[-1:] in _RETRIES)}

    def _recorded(self, run: Run) -> Hashable:
        labels = setup.labels(Effect.SPLITS_SERIES, run, any_machine=True)
        return run.tool, run.program, run.metric, labels, self.variant(run)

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
        if self._file_labels:
            words = _file_words(run)
            held = [label for label in self._file_labels if set(words).issuperset(label)]
            last = [label for label in held if words[-len(label) :] == label]
            parts.append(max(sorted(map("-".join, last or held)), key=len, default=""))
        return ", ".join(filter(None, parts))

    def by_job(
        self, runs: Sequence[Run], same_machine: bool, effect: Effect = Effect.SPLITS_JOBS
    ) -> dict[MatrixJob, list[Run]]:
        jobs = defaultdict(list)
        for run in runs:
            labels = setup.labels(effect, run, same_machine or run.metric.exact)
            jobs[MatrixJob(run.tool, (*labels, self.variant(run), run.metric.name))].append(run)
        return dict(jobs)


def _variables(run: Run) -> dict[str, str]:
    return {_FOLDER: run.program_folder, **dict(run.context)}


def _file_words(run: Run, below: str = "") -> tuple[str, ...]:
    path = run.place.removeprefix(below).lower()
    return tuple(re.findall(r"[^-_/ ]+", _NUMBERS_A_RUN.sub("/", path)))


def _is_named_in(run: Run, labels: Collection[tuple[str, ...]]) -> bool:
    folders = ("", *map(str, PurePosixPath(run.place).parents))
    return any(_file_words(run, folder) in labels for folder in folders)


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


def is_matrix(jobs: Mapping[MatrixJob, Sequence[Run]]) -> bool:
    """Whether any row is in two jobs. Shards that ran on different hosts share no row."""
    rows = [set().union(*map(own_rows, runs)) for runs in jobs.values()]
    return sum(map(len, rows)) > len(set().union(*rows))
