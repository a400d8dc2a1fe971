"""How the gates fare on real runs of unchanged code.

The folder holds one machine's runs. Two runs in a row with one commit, driver and host measured
the same code, so a gate that fails the second is wrong. With no folder, the runs are simulated.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.errors import Exit
from sycl_bench.formats.folder import read_folder
from sycl_bench.judge.history.gate import compare_with_history
from sycl_bench.judge.matching import oldest_first
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Outcome, Verdict
from sycl_bench.model import Row, Run
from tools.simulated_nights import nights

RUNS_BEHIND = 30
PLANTED = 1.25


def main(
    folder: Annotated[Path | None, typer.Argument()] = None,
    plant_in: Annotated[str, typer.Option(help="Slow the rows with this in their name.")] = (
        "SubmitKernel"
    ),
    start: Annotated[int, typer.Option(min=1, help="The first head, counting from 0.")] = 1,
    stop: Annotated[int | None, typer.Option(help="The first head to leave out.")] = None,
    reverse: Annotated[bool, typer.Option(help="Let time run backwards.")] = False,
    verbose: Annotated[bool, typer.Option(help="Name the rows that held a gate up.")] = False,
) -> None:
    runs = oldest_first(list(read_folder(folder, _warn))) if folder else nights(130, rows=150)
    if reverse:
        runs = [replace(run, date=other.date) for run, other in zip(runs[::-1], runs, strict=True)]
    heads = [i for i in range(len(runs))[start:stop] if _same_code(runs[i - 1], runs[i])]
    pairs: Counter[Exit] = Counter()
    histories: Counter[Exit] = Counter()
    plants: Counter[Verdict | None] = Counter()
    for index in heads:
        past, head = runs[:index], runs[index]
        outcome = compare_runs(past[-1:], [head], Policy())
        pairs[outcome.exit_status] += 1
        if verbose:
            _explain(f"{index} two files", outcome, FAILING)
        if index >= RUNS_BEHIND:
            outcome = compare_with_history(past, [head], Policy())
            histories[outcome.exit_status] += 1
            plants += _planted(past, head, plant_in)
            if verbose:
                _explain(f"{index} history", outcome, FAILING | UNDECIDED)
    print(f"two files: {_tally(pairs)}")
    print(f"--history, with {RUNS_BEHIND} or more runs behind: {_tally(histories)}")
    verdicts = ", ".join(f"{n} {verdict or 'not judged'}" for verdict, n in plants.most_common())
    print(f"{PLANTED - 1:.0%} planted in {plants.total()} {plant_in} rows: {verdicts}")


def _warn(cause: str) -> None:
    print(cause, file=sys.stderr)


def _same_code(old: Run, new: Run) -> bool:
    old_facts, new_facts = ((run.commit, run.system.driver, run.system.host) for run in (old, new))
    return bool(old.commit and old.rows and new.rows) and old_facts == new_facts


def _planted(past: Sequence[Run], head: Run, word: str) -> Counter[Verdict | None]:
    """Every matching row is slowed at once, since no row's verdict rests on another's figure."""
    chosen = {row.id for row in head.rows if word in row.name}
    rows = tuple(_slowed(row) if row.id in chosen else row for row in head.rows)
    outcome = compare_with_history(past, [replace(head, rows=rows)], Policy())
    return Counter(each.verdict for each in outcome.comparisons if each.id in chosen)


def _slowed(row: Row) -> Row:
    value = row.value / PLANTED if row.metric.higher_is_better else row.value * PLANTED
    measured = replace(row.measurements[row.metric], value=value)
    return replace(row, measurements={**row.measurements, row.metric: measured})


def _tally(statuses: Counter[Exit]) -> str:
    return (
        f"of {statuses.total()}, {statuses[Exit.FINE]} pass, "
        f"{statuses[Exit.UNDECIDED]} are undecided and {statuses[Exit.FAILED]} fail"
    )


def _explain(label: str, outcome: Outcome, verdicts: frozenset[Verdict]) -> None:
    for each in outcome.comparisons:
        if each.verdict in verdicts:
            ratio = each.finding.ratio if each.finding else None
            print(f"{label}: {each.verdict} {ratio or 1:.3f} {each.id.name}")
