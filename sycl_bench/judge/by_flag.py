"""One run against itself: each row with a flag on, over its partner with the flag off."""

from dataclasses import replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import coverage
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.recorded import by_recorded_figures
from sycl_bench.judge.estimators.turns import by_turns
from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.matching import Matching, Pair, Reading, match
from sycl_bench.judge.partners import FIXTURE, fixture_pairs, flag_pairs
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.model import FLAGS, OUR_TOOL, Metric, Reason, Run, Why
from sycl_bench.text import printable


def compare_by_flag(run: Run, flag: str, policy: Policy) -> Outcome:
    _check(run, flag)
    cases = flag_pairs([row for row in run.rows if row.id.is_case], flag)
    partners = [(replace(on, id=on.id.without([flag])), off) for on, off in cases]
    partners += fixture_pairs(run.rows, flag)
    pairs = tuple(Pair((Reading(off, run),), (Reading(on, run),)) for on, off in partners)
    failures = tuple(each for each in run.failures if each.params.get(flag) is not None)
    failed = match([], [Run((), failures=failures)]).unpaired
    outcome = compare(Matching(pairs, failed), _estimate, policy, side_by_side=True)

    notes = []
    settings = (row.params.get(flag if row.id.is_case else FIXTURE + flag) for row in run.rows)
    alone = sum(isinstance(setting, bool) for setting in settings) - 2 * len(pairs)
    if not pairs:
        notes.append(Reason(Why.FLAG_ONE_WAY, flag))
    elif alone:
        notes.append(Reason(Why.FLAG_WITHOUT_PARTNER, flag, amount=alone))
    notes += coverage.gaps([replace(run, shard=None)], "this comparison")
    return replace(outcome, notes=(*notes, *outcome.notes), flag=flag)


def _estimate(pair: Pair, metric: Metric) -> Evidence:
    """pytest runs a user's benchmarks one after the other, so they took no turns."""
    return by_turns(pair, metric) if pair.head.id.is_case else by_recorded_figures(pair, metric)


def _check(run: Run, flag: str) -> None:
    has_fixtures = any(FIXTURE + each in row.params for row in run.rows for each in FLAGS)
    if run.tool != OUR_TOOL and not has_fixtures:
        fault = f"--by needs a file from {OUR_TOOL} or its fixtures, not one from {run.tool}"
        raise UsageError(printable(f"{run.source}: {fault}; give BASE and HEAD instead"))
    cases = (row for row in run.rows if row.id.is_case)
    switches = (k for row in cases for k, value in row.params.items() if isinstance(value, bool))
    if flag not in (valid := dict.fromkeys((*FLAGS, *switches))):
        raise UsageError(printable(f"--by {flag}: {unknown('flag', flag, valid)}"))
