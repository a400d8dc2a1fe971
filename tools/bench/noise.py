"""How the gates on saved files fare on a real history, on runs whose code did not change.

FOLDER holds one project's runs: a file or a folder for each, with names in order of time. It may
also be a data.js. Unchanged runs are those that --unchanged lists by name, or else those with the
commit, driver and host of the run before, or all those of a data.js. Each is gated as a new commit,
and the next unchanged run is its second attempt. Without FOLDER, the runs are simulated.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.tuning import LEVEL_RUNS
from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Comparison, Outcome
from sycl_bench.results import Measurement, Row, RowId, Run
from sycl_bench.results.formats.fields import foreign_row
from sycl_bench.results.formats.reader import read_runs, read_shards
from tools.made_up import gate_in_memory

Night = Sequence[Run]
"""The files of one run."""


class Half(StrEnum):
    FIRST = "first"
    SECOND = "second"
    BOTH = "both"


def main(
    folder: Annotated[Path | None, typer.Argument()] = None,
    unchanged: Annotated[Path | None, typer.Option(help="Names of the unchanged runs.")] = None,
    half: Annotated[Half, typer.Option(help="The part of the history to gate.")] = Half.BOTH,
    same_machine: bool = False,
    percent: Annotated[float, typer.Option(help="The size of the planted slowdown.")] = 25,
    plant_in: Annotated[str, typer.Option(help="Slow the rows with this in their name.")] = "",
    steps: Annotated[bool, typer.Option(help="Only list the runs that fail as they are.")] = False,
    verbose: Annotated[bool, typer.Option(help="Name the rows that held a gate up.")] = False,
) -> None:
    nights, heads = _history(folder, unchanged)
    middle = len(nights) // 2
    part = range(middle * (half is Half.SECOND), middle if half is Half.FIRST else len(nights))
    policy = Policy(same_machine=same_machine)
    if steps:
        _print_failures(nights, part, policy)
        return
    heads = [index for index in heads if index in part and index >= LEVEL_RUNS]
    tallies: dict[str, Counter[Exit]] = defaultdict(Counter)
    for index in heads:
        # Without a list, only the very next run is known to have the same code.
        second = next((i for i in heads if i > index and (unchanged or i == index + 1)), None)
        attempts = [nights[index], *([nights[second]] if second else [])]
        history = [run for night in nights[:index] for run in night]
        for name, gate in (
            ("history", partial(gate_in_memory, history, policy=policy)),
            ("two files", partial(compare_runs, nights[index - 1], policy=policy)),
        ):
            unslowed = [gate(head) for head in _heads(attempts, lambda run: run)]
            slowed = [gate(head) for head in _heads(attempts, _slower(percent, plant_in))]
            for label, status in _results(unslowed, slowed, plant_in):
                tallies[f"{name}, {label}"][status] += 1
            for attempt, outcome in enumerate(unslowed if verbose else (), 1):
                print(f"{index} {name}, attempt {attempt}: {_held_up_by(outcome)}")
    for label, tally in sorted(tallies.items()):
        shares = (f"{tally[s]:,} {w} ({tally[s] / tally.total():.1%})" for s, w in _WORDS.items())
        print(f"{label:52} {tally.total():6,}: {', '.join(shares)}")


_WORDS = {Exit.FINE: "pass", Exit.UNDECIDED: "undecided", Exit.FAILED: "fail"}


def _history(folder: Path | None, unchanged: Path | None) -> tuple[list[Night], list[int]]:
    """The runs, and the places of the unchanged ones."""
    if folder and folder.is_file():
        stored: list[Night] = [[run] for run in read_runs(folder)]
        return stored, list(range(len(stored)))
    paths = sorted(folder.iterdir()) if folder else []
    nights: list[Night] = [*map(read_shards, paths)] or [[run] for run in simulated(130, 150)]
    if unchanged:
        names = set(unchanged.read_text().split())
        return nights, [index for index, path in enumerate(paths) if path.name in names]
    return nights, [i for i in range(1, len(nights)) if _same_code(nights[i - 1][0], nights[i][0])]


def _print_failures(nights: Sequence[Night], part: range, policy: Policy) -> None:
    for index in part:
        history = [run for night in nights[:index] for run in night]
        outcome = gate_in_memory(history, nights[index], policy)
        if outcome.exit_status is Exit.FAILED:
            failed = sum(row.verdict in FAILING for row in outcome.comparisons)
            print(f"run {index}, commit {nights[index][0].commit!s:.8}: {failed} rows fail")


def _held_up_by(outcome: Outcome) -> str:
    rows = (row for row in outcome.comparisons if _status(row) is not Exit.FINE)
    return "; ".join(
        f"{row.verdict} {(row.finding and row.finding.ratio) or 1:.3f} {row.id.name}"
        for row in rows
    )


def _status(row: Comparison) -> Exit:
    if row.verdict in FAILING:
        return Exit.FAILED
    return Exit.UNDECIDED if row.verdict in UNDECIDED else Exit.FINE


def _heads(attempts: Sequence[Night], change: Callable[[Run], Run]) -> Iterator[list[Run]]:
    """Head after each attempt."""
    head: list[Run] = []
    for night in attempts:
        committed = attempts[0][0].commit_time
        head = [*head, *(replace(change(r), commit="head", commit_time=committed) for r in night)]
        yield head


def _results(
    unslowed: Sequence[Outcome], slowed: Sequence[Outcome], word: str
) -> Iterator[tuple[str, Exit]]:
    """No verdict rests on head's other rows, so a gate with one slowed row is that row's verdict
    in `slowed` together with the others' in `unslowed`."""
    yield from _by_attempt("unchanged", [outcome.exit_status for outcome in unslowed])
    rows = [{row.id: row for row in outcome.comparisons} for outcome in slowed]
    planted = [row for row in rows[0].values() if word in row.id.name and row.pair]
    if planted:
        yield from _by_attempt("slowed in all rows", [outcome.exit_status for outcome in slowed])
    held_up = [
        {row.id: _status(row) for row in outcome.comparisons if _status(row) is not Exit.FINE}
        for outcome in unslowed
    ]
    for row in planted:
        statuses = []
        for own, others in zip(rows, held_up, strict=True):
            found = {**others, row.id: _status(own[row.id])}.values()
            statuses.append(next((s for s in reversed(_WORDS) if s in found), Exit.FINE))
        yield from _by_attempt("slowed in one row", statuses)


def _by_attempt(label: str, statuses: Sequence[Exit]) -> Iterator[tuple[str, Exit]]:
    """As in the manual's recipe, only an undecided gate gets its second attempt."""
    yield f"{label}, first attempt", statuses[0]
    if len(statuses) > 1:
        yield f"{label}, with a retry", statuses[statuses[0] is Exit.UNDECIDED]


def _same_code(old: Run, new: Run) -> bool:
    old_facts, new_facts = (
        (run.commit, run.system.driver_version, run.system.host) for run in (old, new)
    )
    return bool(old.commit and old.rows and new.rows) and old_facts == new_facts


def _slower(percent: float, word: str) -> Callable[[Run], Run]:
    """Slows the rows that have `word` in their name."""

    def slowed(row: Row) -> Row:
        measured = row.measurements[row.metric]
        value = measured.value * row.metric.cost(1 + percent / 100)
        return replace(row, measurements={row.metric: replace(measured, value=value)})

    return lambda run: replace(
        run, rows=tuple(slowed(r) if word in r.name else r for r in run.rows)
    )


def simulated(count: int, rows: int, seed: int = 0) -> list[Run]:
    """Nightly runs of one commit. Each row's noise is Student's t with 4 degrees of freedom, at a
    scale of 0.1 to 2%."""
    rng = np.random.default_rng(seed)
    scales = np.exp(rng.uniform(math.log(0.001), math.log(0.02), rows))
    seconds = 1e-5 * np.exp(scales * rng.standard_t(4, (count, rows)))
    ids = [RowId.of_benchmark(f"row {index}") for index in range(rows)]
    return [
        Run(
            tuple(map(foreign_row, ids, map(Measurement, values))),
            tool="simulated",
            date=datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day),
            commit="unchanged",
        )
        for day, values in enumerate(seconds.tolist())
    ]
