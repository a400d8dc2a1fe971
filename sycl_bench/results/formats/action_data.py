"""github-action-benchmark's `data.js`, or its external JSON file: a whole history in one file.

Each run is read as a run of the tool that measured it, so that the tool's own file can be head.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from sycl_bench.results import Measurement, Row, RowId, Run, Skip, metrics
from sycl_bench.results.formats import google_json, plain_json, pytest_json
from sycl_bench.results.formats.fields import (
    Amount,
    FormatError,
    Lenient,
    Name,
    Rows,
    foreign_run,
    moment,
    tidy,
)
from sycl_bench.results.run import PUSHED, named_apart

SCRIPT_START = re.compile(rb"\s*window\.BENCHMARK_DATA\s*=")
_SHORTEST_COMMIT = 7
_STATED_DIRECTIONS = {"customBiggerIsBetter": True, "customSmallerIsBetter": False}
_PULL_REQUEST = re.compile(r"/pull/(\d+)/commits/")


class _Commit(BaseModel):
    id: Name
    url: Lenient[str] = ""
    timestamp: Lenient[str] = ""
    tree_id: Lenient[str] = ""
    """Only a push has one, and only then is `timestamp` the time of the commit."""


class _Bench(BaseModel):
    name: Name
    value: Lenient[Annotated[Amount, Field(strict=False)] | None] = None
    """The action stores whatever a tool gave it, and one bad figure must not cost the history."""
    unit: Lenient[str] = ""
    range: Lenient[str] = ""
    extra: Lenient[str] = ""

    def noted(self, key: str) -> float | None:
        """A number that the action wrote as text, such as `rounds: 5`."""
        found = re.search(rf"^{key}: (\d+(\.\d+)?(e[-+]?\d\d?)?)\b", self._notes, re.M)
        return min(float(found[1]), metrics.LARGEST) if found else None

    @property
    def _notes(self) -> str:
        return f"{self.range}\n{self.extra}"


class _Benches(BaseModel):
    benches: Rows[_Bench]


class _Entry(BaseModel):
    commit: _Commit
    date: AwareDatetime
    """The action writes milliseconds since 1970, and a user's script may write seconds."""
    tool: str
    benches: Any
    """Checked only if the run is read."""


class _Document(BaseModel):
    entries: dict[str, Rows[_Entry]]


@dataclass(frozen=True)
class _Stored:
    suite: str
    index: int
    label: str
    """Chooses this run alone, as in `data.js#run-12`."""
    entry: _Entry

    def is_chosen_by(self, word: str) -> bool:
        is_commit = len(word) >= _SHORTEST_COMMIT and self.entry.commit.id.startswith(word)
        return is_commit or word in (self.suite, self.label)


@dataclass(frozen=True)
class StoredHistory:
    """The runs of a file, each suite's oldest first. Their rows are read on demand."""

    stored: Sequence[_Stored]
    has_pushes: bool

    def chosen(self, choice: str) -> "StoredHistory":
        """Narrowed by `SUITE`, `COMMIT` or `SUITE#COMMIT`."""
        stored = self.stored
        for word in [choice] if choice in self._suites() else choice.rsplit("#", 1):
            if not (stored := [each for each in stored if each.is_chosen_by(word)]):
                raise FormatError(
                    f"it has no suite or commit {word!r}; give at least {_SHORTEST_COMMIT} digits "
                    f"of a commit, or one of the suites {self._listed()}"
                )
        return replace(self, stored=stored)

    def of_one_suite(self) -> "StoredHistory":
        """Suites often share their rows' names, and nothing in head says which it belongs to."""
        if len(self._suites()) > 1:
            raise FormatError(f"it holds the suites {self._listed()}; name one as FILE#SUITE")
        return self

    def of_newest_commit(self) -> "StoredHistory":
        stored = self.of_one_suite().stored
        pushed = [each for each in stored if not _pull_request(each.entry)]
        newest = max(pushed or stored, key=lambda each: each.entry.date).entry.commit.id
        return replace(self, stored=[each for each in stored if each.entry.commit.id == newest])

    def runs(self, file: str) -> Iterator[Run]:
        has_suites = len(self._suites()) > 1
        for each in self.stored:
            entry, run = each.entry, _run(each)
            yield replace(
                run,
                source=f"{file}#{each.label}",
                system=replace(run.system, device=each.suite if has_suites else ""),
                date=entry.date,
                commit=entry.commit.id,
                commit_time=moment(entry.commit.timestamp) if entry.commit.tree_id else None,
                branch=(_pull_request(entry) or PUSHED) if self.has_pushes else None,
            )

    def _suites(self) -> list[str]:
        return list(dict.fromkeys(each.suite for each in self.stored))

    def _listed(self) -> str:
        return ", ".join(map(repr, self._suites()))


def parse(content: object) -> StoredHistory:
    stored: list[_Stored] = []
    for suite, entries in _Document.model_validate(content).entries.items():
        for index, entry in enumerate(entries):
            stored.append(_Stored(suite, index, f"run-{len(stored) + 1}", entry))
    if not stored:
        raise FormatError("the history holds no run")
    pushed = {not _pull_request(each.entry) for each in stored}
    return StoredHistory(stored, has_pushes=pushed == {True, False})


def _pull_request(entry: _Entry) -> str | None:
    found = _PULL_REQUEST.search(entry.commit.url)
    return found and f"pull/{found[1]}"


def _run(stored: _Stored) -> Run:
    tool = stored.entry.tool
    try:
        benches = _Benches(benches=stored.entry.benches).benches
    except ValidationError as error:
        raise FormatError.invalid(error, "entries", stored.suite, stored.index) from error
    if tool == "googlecpp":
        timed = (bench for bench in benches if bench.value is not None)
        return google_json.parse({"benchmarks": list(map(_as_google_wrote, timed))})
    if tool == "pytest":
        return named_apart([foreign_run(pytest_json.TOOL, map(_pytest_row, benches))])[0]
    return foreign_run(plain_json.TOOL, (_plain_row(bench, tool) for bench in benches))


def _as_google_wrote(bench: _Bench) -> dict[str, object]:
    return {
        "name": bench.name,
        "real_time": bench.value,
        "cpu_time": bench.noted("cpu"),
        "time_unit": bench.unit.partition("/")[0],
        "threads": bench.noted("threads"),
    }


def _pytest_row(bench: _Bench) -> Row | Skip:
    """The action keeps the reciprocal of the mean, and no median."""
    name = bench.name.partition("::")[2] or bench.name
    row_id = RowId.of_benchmark(name, family=name.partition("[")[0], full_name=bench.name)
    if not bench.value or bench.value < metrics.SMALLEST:
        return _without_figure(row_id)
    seconds, mean = 1 / bench.value, metrics.statistic("mean", metrics.TIME)
    stddev, rounds = bench.noted("stddev"), int(bench.noted("rounds") or 0) or None
    measurements = {
        mean: Measurement(seconds, stddev=stddev, repetitions=rounds),
        pytest_json.OPS: Measurement(bench.value),
    }
    return Row(row_id, mean, measurements)


def _plain_row(bench: _Bench, tool: str) -> Row | Skip:
    name = tidy(bench.name)
    if bench.value is None:
        return _without_figure(RowId.of_benchmark(name))
    unit = bench.unit.partition("\t")[0]  # Go's first unit may have the rest of its line behind it.
    return plain_json.row(name, bench.value, unit, bench.range, _STATED_DIRECTIONS.get(tool))


def _without_figure(row_id: RowId) -> Skip:
    return Skip(row_id, "the file holds no usable figure for it")
