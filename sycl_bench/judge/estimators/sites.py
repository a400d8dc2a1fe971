"""A profile's call sites, whose growth counts only as far as the whole program's count grew."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sycl_bench.judge.evidence import Estimator, Evidence, plain_test
from sycl_bench.judge.matching import (
    ONLY_IN,
    ROW_NOTE,
    Matching,
    Pair,
    Reading,
    Uncompared,
    Unpaired,
)
from sycl_bench.results import Measurement, Metric, Note, Row, RowId, metrics
from sycl_bench.results.identity import ALL_SITES

RUNS_TO_TELL = 6
"""Six runs of the same code all count more than six others with a probability of 1 in 924."""

MAY_HAVE_GROWN = Note(
    "may_have_grown",
    "every run of head counted more, in too few runs to be sure",
    "six runs of each side: a larger --budget, or more profiles in each folder",
)
_BY_SITES = Note(
    "by_sites",
    "a ratio leaves out work that moved between sites. For a new site it is taken over the whole "
    "program's submissions",
    standing=True,
)
_COUNT_VARIES = Note("count_varies", "a count varies from run to run here")
_WORK_MOVED = Note("work_moved", "work moved between this site and others")


def with_every_site(matching: Matching) -> tuple[Matching, list[Note]]:
    """A site that a run lacks made no calls in it. Other runs than profiles stay as they are."""
    whole = next((pair for pair in matching.pairs if pair.head.id == ALL_SITES), None)
    if whole is None:
        broken = tuple(row for row in matching.unpaired if row.id == ALL_SITES)
        is_failure = broken and broken[0].reasons[0].code != ONLY_IN
        return (Matching((), broken) if is_failure else matching), []
    sides = {"base": whole.base_readings, "head": whole.head_readings}
    if partial := [
        Note(
            "partial_profile",
            f"{side}'s profile is incomplete. {reading.row.note.removesuffix('.')}",
            "a complete profile of each side",
        )
        for side, readings in sides.items()
        for reading in readings
        if reading.run.interrupted
    ]:
        return Matching((), (Unpaired(ALL_SITES, Uncompared.NO_EVIDENCE, tuple(partial)),)), []

    base, head = (
        [(reading.run, {row.id: row for row in reading.run.rows}) for reading in readings]
        for readings in sides.values()
    )
    pairs = [whole]
    for site in {row.id: row for _, rows in (*base, *head) for row in rows.values()}.values():
        idle = replace(site, measurements=dict.fromkeys(site.measurements, Measurement(0)))
        old, new = (
            tuple(Reading(rows.get(site.id, idle), run) for run, rows in side)
            for side in (base, head)
        )
        pair = Pair(old, new)
        counts = (pair.values(m) for m in metrics.BY_SITE if m not in metrics.SET_ASIDE)
        if site.note and any(before != after for before, after in counts):
            pair = Pair(old, new, (Note(ROW_NOTE, f"at {site.note}"),))
        pairs += [pair] * (site.id != ALL_SITES)
    timed = {metric.label: whole.values(metric) for metric in metrics.SET_ASIDE}
    notes = [
        Note(
            "set_aside",
            f"set aside, since they depend on timing: {name} ({before:,.0f} in base, {after:,.0f} "
            "in head)",
        )
        for name, (before, after) in timed.items()
        if before or after
    ]
    return Matching(tuple(pairs)), notes


@dataclass(frozen=True)
class _Counts:
    """Of one metric, in each run of each side."""

    base: Sequence[float]
    head: Sequence[float]

    @property
    def varies(self) -> bool:
        return len(set(self.base)) > 1 or len(set(self.head)) > 1


def by_sites(pairs: Sequence[Pair]) -> Estimator:
    """The ratio is what a site adds beyond the work that moved to it, over its own count in base.
    Where that is zero, it is over the site's submissions, or else over the whole program's."""
    sites = [pair for pair in pairs if pair.head.id != ALL_SITES]

    @cache
    def judged(metric: Metric) -> dict[RowId, Evidence]:
        return dict(_evidence(sites, metric))

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        """A site takes on the doubts and caveats of its guards."""
        evidence = judged(metric)[pair.head.id]
        for guard in metrics.guards_of(metric, metrics.BY_SITE):
            other = judged(guard)[pair.head.id]
            evidence = replace(
                evidence,
                cannot_pass=evidence.cannot_pass or other.cannot_pass,
                doubt=evidence.doubt or other.doubt,
                caveat=evidence.caveat or (None if evidence.head > evidence.base else other.caveat),
            )
        return evidence

    return estimate


def _evidence(sites: Sequence[Pair], metric: Metric) -> Iterator[tuple[RowId, Evidence]]:
    values = {pair.head.id: pair.values(metric) for pair in sites}
    changes = {site: head - base for site, (base, head) in values.items()}
    counts = {pair.head.id: _counts(pair, metric) for pair in sites}
    varying = {site: counted for site, counted in counts.items() if counted.varies}

    # The sites that vary are tested together, so that work may move among them too.
    base_sums, head_sums = (
        list(map(sum, zip(*side, strict=True)))
        for side in ([c.base for c in varying.values()], [c.head for c in varying.values()])
    )
    is_higher = bool(varying) and min(head_sums) > max(base_sums)
    is_sure = min(len(base_sums), len(head_sums)) >= RUNS_TO_TELL
    unsure = {site for site in varying if is_higher and not is_sure and changes[site] > 0}
    if not (is_higher and is_sure):
        changes |= dict.fromkeys(varying, 0)

    changes |= dict.fromkeys(_moved_whole(changes), 0)
    least, most = sorted((0, sum(changes.values())))
    sizes = {pair.head.id: pair.values(metrics.SUBMISSIONS)[0] for pair in sites}
    whole = sum(sizes.values())
    for site, (base, head) in values.items():
        change, scale = min(max(changes[site], least), most), base or sizes[site] or whole or 1
        evidence = Evidence(metric, base, head, plain_test(scale, scale + change), margin=1)
        if change and (not base or change != head - base):
            evidence = replace(evidence, method=_BY_SITES)
        if site in unsure:
            evidence = replace(evidence, cannot_pass=True, doubt=MAY_HAVE_GROWN)
        if site in varying:
            evidence = replace(evidence, caveat=_COUNT_VARIES)
        elif change != head - base:
            evidence = replace(evidence, caveat=_WORK_MOVED)
        yield site, evidence


def _counts(pair: Pair, metric: Metric) -> _Counts:
    def of(row: Row, whole: Row) -> list[float]:
        """A live gate's run holds a sample for each time that the program ran."""
        repeats = len(whole.samples(metric)) or 1
        samples = [count for (count,) in row.samples(metric)]
        return samples or [row.measurements[metric].value] * repeats

    base, head = (
        [count for reading in readings for count in of(reading.row, reading.run.rows[0])]
        for readings in (pair.base_readings, pair.head_readings)
    )
    return _Counts(base, head)


def _moved_whole(changes: dict[RowId, float]) -> Iterator[RowId]:
    """A site that lost just what another gained was renamed or edited. Of several that gained as
    much, that is the one with the most similar name."""
    gained: dict[float, dict[str, RowId]] = defaultdict(dict)
    for site, change in changes.items():
        gained[change][site.name] = site
    for site, change in changes.items():
        if change < 0 and (others := gained[-change]):
            yield site
            yield others.pop(difflib.get_close_matches(site.name, others, n=1, cutoff=0)[0])
