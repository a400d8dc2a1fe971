"""One run's rows with a flag on, against their partners with the flag off."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import sides
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.separate_runs import by_recorded_figures
from sycl_bench.judge.estimators.turns import by_turns
from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.matching import Matching, Pair, Reading, match
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.results import FLAGS, OUR_TOOL, Metric, Note, Row, RowId, Run, spell
from sycl_bench.text import printable

FIXTURE = "sycl_"
"""Before a flag's name, in the params of a user's pytest benchmark."""


def flag_pairs(rows: Sequence[Row], flag: str) -> list[tuple[Row, Row]]:
    """Every (on, off) pair of rows that differ in `flag` alone."""
    off = {row.id.without([flag]): row for row in rows if row.params.get(flag) is False}
    on = ((row, row.id.without([flag])) for row in rows if row.params.get(flag) is True)
    return [(row, off[key]) for row, key in on if key in off]


def _fixture_pairs(rows: Sequence[Row], flag: str) -> list[tuple[Row, Row]]:
    """The same of a user's tests with our fixtures. The first of each is named without `flag`."""

    def side(value: bool) -> dict[RowId, Row]:
        chosen = (row for row in rows if row.params.get(FIXTURE + flag) is value)
        return {_without_fixture(row.id, flag): row for row in chosen}

    off = side(False)
    return [(replace(row, id=key), off[key]) for key, row in side(True).items() if key in off]


def _without_fixture(test: RowId, flag: str) -> RowId:
    """By its name, since a file holds no more of a param that is an object than its repr."""
    setting = f"{flag}={spell(test.params[FIXTURE + flag])}"
    pattern = re.compile(rf"\[{setting}\]$|-{setting}(?=[]-])|(?<=\[){setting}-")
    name, full_name = (pattern.sub("", each) for each in (test.name, test.full_name))
    params = {key: value for key, value in test.params.items() if key != FIXTURE + flag}
    return RowId.of_benchmark(name, params, test.family, full_name)


def compare_by_flag(run: Run, flag: str, policy: Policy) -> Outcome:
    """Each row of `run` with `flag` on, over its partner with the flag off."""
    _check_flag(run, flag)
    cases = flag_pairs([row for row in run.rows if row.id.is_case], flag)
    partners = [(replace(on, id=on.id.without([flag])), off) for on, off in cases]
    partners += _fixture_pairs(run.rows, flag)
    pairs = tuple(Pair((Reading(off, run),), (Reading(on, run),)) for on, off in partners)
    failures = tuple(failure for failure in run.failures if failure.params.get(flag) is not None)
    failed = match([], [Run((), failures=failures)]).unpaired
    outcome = compare(Matching(pairs, failed), _within_one_run, policy, side_by_side=True)

    notes = []
    settings = (row.params.get(flag if row.id.is_case else FIXTURE + flag) for row in run.rows)
    alone = sum(isinstance(setting, bool) for setting in settings) - 2 * len(pairs)
    if not pairs:
        notes.append(Note("flag_one_way", f"it needs a run that measured {flag} both on and off"))
    elif alone:
        notes.append(
            Note(
                "flag_without_partner",
                f"left out, since no row differs from them in {flag} alone: {alone} of its rows",
            )
        )
    notes += sides.gaps([replace(run, shard=None)], "this comparison")
    return replace(outcome, notes=(*notes, *outcome.notes), flag=flag)


def _within_one_run(pair: Pair, metric: Metric) -> Evidence:
    """pytest runs a user's benchmarks one after the other, so they took no turns."""
    return by_turns(pair, metric) if pair.head.id.is_case else by_recorded_figures(pair, metric)


def _check_flag(run: Run, flag: str) -> None:
    has_fixtures = any(FIXTURE + name in row.params for row in run.rows for name in FLAGS)
    if run.tool != OUR_TOOL and not has_fixtures:
        fault = f"--by needs a file from {OUR_TOOL} or its fixtures, not one from {run.tool}"
        raise UsageError(printable(f"{run.source}: {fault}; give BASE and HEAD instead"))
    cases = (row for row in run.rows if row.id.is_case)
    switches = (k for row in cases for k, value in row.params.items() if isinstance(value, bool))
    if flag not in (valid := dict.fromkeys((*FLAGS, *switches))):
        raise UsageError(printable(f"--by {flag}: {unknown('flag', flag, valid)}"))
