"""A folder from a CI matrix, which holds the same rows for several devices or interpreters.

Each job of the matrix is judged by itself. Taken together, the last to finish would stand for all.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.model import OUR_TOOL, RowId, Run


class Job(NamedTuple):
    """What the runs of one job have in common. Its shards and reruns differ in none of it."""

    device: str
    host: str
    adapter: str
    driver: str
    interpreter: str
    metric: str


def by_job(runs: Sequence[Run], policy: Policy) -> dict[Job, list[Run]]:
    jobs = defaultdict(list)
    for run in runs:
        jobs[_job_of(run, policy)].append(run)
    return dict(jobs)


def _job_of(run: Run, policy: Policy) -> Job:
    system = run.system
    on_any_machine = policy.same_machine or run.metric.exact
    return Job(
        "" if on_any_machine else system.device,
        "" if on_any_machine or run.tool == OUR_TOOL else system.host,
        system.adapter or system.backend,
        "stub driver" if system.stubbed else "",
        system.interpreter,
        run.metric.name,
    )


def is_matrix(jobs: Mapping[Job, Sequence[Run]]) -> bool:
    """Whether any row is in two jobs. Shards that ran on different hosts share only the floor."""
    seen: set[RowId] = set()
    for runs in jobs.values():
        own = {entry.id for run in runs for entry in run.entries if not entry.id.is_floor}
        if own & seen:
            return True
        seen |= own
    return False


def label(job: Job, among: Collection[Job]) -> str:
    """What tells it from the others."""
    parts = (part for index, part in enumerate(job) if any(each[index] != part for each in among))
    return ", ".join(dict.fromkeys(filter(None, parts))) or "an unnamed machine"


def for_one_job(policy: Policy, every: Sequence[Run]) -> Policy:
    """A pattern that matches a row of another job has matched."""
    names = {entry.name for run in every for entry in run.entries}
    return replace(policy, unmeasured_names=policy.unmeasured_names | names)


def joined(outcomes: Mapping[Job, Outcome]) -> Outcome:
    return Outcome(
        tuple(
            replace(comparison, job=label(job, outcomes))
            for job, outcome in outcomes.items()
            for comparison in outcome.comparisons
        ),
        tuple(dict.fromkeys(note for each in outcomes.values() for note in each.notes)),
        incomplete=any(each.incomplete for each in outcomes.values()),
        against_history=any(each.against_history for each in outcomes.values()),
        may_pass_unjudged=any(each.may_pass_unjudged for each in outcomes.values()),
    )
