"""How the gates on saved files fare on a real history, on runs whose code did not change.

FOLDER holds one project's runs: a file or a folder for each, with names in order of time. Unchanged
runs are those that --unchanged lists by name, or else those with the commit, driver and host of the
run before. Each is gated as a new commit, and the next unchanged run is its second attempt.
Without FOLDER, the runs are simulated.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sycl_bench.errors import Exit
from sycl_bench.judge.estimators.history import LEVEL_RUNS, NOISE_RUNS
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import PASSING, Outcome, Verdict
from sycl_bench.results import Measurement, Row, RowId, Run
from sycl_bench.results.formats.fields import foreign_row
from sycl_bench.results.formats.reader import read_shards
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
    verbose: Annotated[bool, typer.Option(help="Name the rows that held a gate up.")] = False,
) -> None:
    paths = sorted(folder.iterdir()) if folder else []
    middle = len(paths) // 2 if folder else 65
    if half is Half.FIRST:
        paths = paths[:middle]
    nights = [read_shards(path) for path in paths] if folder else [[r] for r in simulated(130, 150)]
    if unchanged:
        names = set(unchanged.read_text().split())
        heads = [index for index, path in enumerate(paths) if path.name in names]
    else:
        heads = [i for i in range(1, len(nights)) if _same_code(nights[i - 1][0], nights[i][0])]
    heads = [index for index in heads if index >= (middle if half is Half.SECOND else LEVEL_RUNS)]
    policy = Policy(same_machine=same_machine)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for index in heads:
        # Without a list, only the very next run is known to have the same code.
        later = (i for i in heads if i > index and (unchanged or i == index + 1))
        second = next((nights[i] for i in later), None)
        trials = _trials(nights[:index], nights[index], second, policy, _slower(percent, plant_in))
        has_plant = any(plant_in in row.name for run in nights[index] for row in run.rows)
        for label, outcome, planted in trials:
            if planted and not has_plant:
                continue
            tallies[f"{label}, gates"][_RESULTS[outcome.exit_status]] += 1
            if verbose and planted and outcome.exit_status is Exit.FINE:
                print(f"{index} {label}: passed")
            for row in outcome.comparisons:
                if planted and plant_in in row.id.name and row.finding and row.finding.ratio:
                    tallies[f"{label}, rows"][_result(row.verdict)] += 1
                elif verbose and not planted and _result(row.verdict) != "pass":
                    ratio = row.finding.ratio if row.finding else None
                    print(f"{index} {label}: {row.verdict} {ratio or 1:.3f} {row.id.name}")
    for label, tally in sorted(tallies.items()):
        shares = (f"{tally[r]:,} {r} ({tally[r] / tally.total():.0%})" for r in _RESULTS.values())
        print(f"{label:52} {tally.total():6,}: {', '.join(shares)}")


_RESULTS = {Exit.FINE: "pass", Exit.UNDECIDED: "undecided", Exit.FAILED: "fail"}


def _result(verdict: Verdict | None) -> str:
    if verdict in (*PASSING, Verdict.NEW, None):
        return "pass"
    return "undecided" if verdict in (Verdict.INCONCLUSIVE, Verdict.NOT_COMPARABLE) else "fail"


def _trials(
    past: Sequence[Night],
    first: Night,
    second: Night | None,
    policy: Policy,
    slower: Callable[[Run], Run],
) -> Iterator[tuple[str, Outcome, bool]]:
    """Each gate's label, its outcome, and whether a slowdown was planted in its head."""
    history = [run for night in past[-NOISE_RUNS - LEVEL_RUNS :] for run in night]
    committed = first[0].commit_time
    attempts = {"first attempt": first} | ({"second attempt": [*first, *second]} if second else {})
    for attempt, runs in attempts.items():
        head = [replace(run, commit="head", commit_time=committed) for run in runs]
        for label, runs in (("unchanged", head), ("slowed", list(map(slower, head)))):
            planted = runs is not head
            yield f"history, {label}, {attempt}", gate_in_memory(history, runs, policy), planted
            yield f"two files, {label}, {attempt}", compare_runs(past[-1], runs, policy), planted


def _same_code(old: Run, new: Run) -> bool:
    old_facts, new_facts = (
        (run.commit, run.system.driver_version, run.system.host) for run in (old, new)
    )
    return bool(old.commit and old.rows and new.rows) and old_facts == new_facts


def _slower(percent: float, word: str) -> Callable[[Run], Run]:
    """All matching rows are slowed at once, since no verdict rests on head's other rows."""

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
