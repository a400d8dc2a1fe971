"""One run against itself: each row with a flag on, over its partner with the flag off."""

from dataclasses import replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import coverage
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.turns import by_turns
from sycl_bench.judge.matching import Matching, Pair, Reading, match
from sycl_bench.judge.partners import flag_pairs
from sycl_bench.judge.verdicts import Outcome, Policy
from sycl_bench.model import FLAGS, OUR_TOOL, Reason, Run, Why
from sycl_bench.text import printable


def compare_by_flag(run: Run, flag: str, policy: Policy) -> Outcome:
    _check(run, flag)
    pairs = tuple(
        Pair((Reading(off, run),), (Reading(replace(on, id=on.id.without([flag])), run),))
        for on, off in flag_pairs(run.rows, flag)
    )
    failures = tuple(each for each in run.failures if each.params.get(flag) is not None)
    failed = match([], [Run((), failures=failures)]).unpaired
    outcome = compare(Matching(pairs, failed), by_turns, policy, side_by_side=True)

    notes = []
    alone = sum(isinstance(row.params.get(flag), bool) for row in run.rows) - 2 * len(pairs)
    if not pairs:
        notes.append(Reason(Why.FLAG_ONE_WAY, flag))
    elif alone:
        notes.append(Reason(Why.FLAG_WITHOUT_PARTNER, flag, amount=alone))
    notes += coverage.gaps([replace(run, shard=None)], "this comparison")
    return replace(outcome, notes=(*notes, *outcome.notes), flag=flag)


def _check(run: Run, flag: str) -> None:
    if run.tool != OUR_TOOL:
        fault = f"--by needs a file from {OUR_TOOL}, and this one is from {run.tool}"
        raise UsageError(printable(f"{run.source}: {fault}; give BASE and HEAD instead"))
    switches = (k for row in run.rows for k, value in row.params.items() if isinstance(value, bool))
    if flag not in (valid := dict.fromkeys((*FLAGS, *switches))):
        raise UsageError(printable(f"--by {flag}: {unknown('flag', flag, valid)}"))
