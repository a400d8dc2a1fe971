"""A profile's call sites, whose growth counts only as far as the whole program's count grew."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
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
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.renames import similar_texts
from sycl_bench.judge.verdicts import Comparison
from sycl_bench.results import Measurement, Metric, Note, Row, RowId, metrics
from sycl_bench.results.identity import ALL_SITES

RUNS_TO_TELL = 6
"""Six runs of the same code all count more than six others with a probability of 1 in 924."""
_EDITED_LIKENESS = 0.5
"""An edited line keeps this part of its tokens. Chosen, not fitted: it decides only which rows are
shown as one, since the sum of the changes stays the same."""

MAY_HAVE_GROWN = Note(
    "may_have_grown",
    "every run of head counted more, in too few runs to be sure",
    "six runs of each side: a larger --budget, or more profiles in each folder",
)
_NO_BYTES = Note(
    "no_bytes", "the bytes of copies were not compared, since an older profile lacks them"
)
_COUNT_VARIES = Note("count_varies", "a count varies from run to run here")
_WORK_MOVED = Note("work_moved", "its change is partly or wholly offset at other sites")
_SHARED_LIMIT = Note("shared_limit", "it counts with the other sites that grew under its limit")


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
    old_sites, new_sites = (
        {site: row for _, rows in side for site, row in rows.items() if site != ALL_SITES}
        for side in (base, head)
    )
    former = _former_sites(old_sites, new_sites)
    edited = set(former.values())
    counted = _in_every_run(whole)
    idle = dict.fromkeys(counted, Measurement(0))

    def pair_of(site: Row) -> Pair:
        before = former.get(site.id, site.id)
        old, new = (
            tuple(
                Reading(rows.get(key) or replace(site, measurements=idle), run)
                for run, rows in side
            )
            for key, side in ((before, base), (site.id, head))
        )
        pair = Pair(old, new)
        counts = (pair.values(m) for m in counted if m not in metrics.SET_ASIDE)
        if all(first == second for first, second in counts):
            return pair
        reasons = [Note(ROW_NOTE, f"at {site.note}")] if site.note else []
        if before != site.id:
            reasons.append(Note("edited", f"was {before.name}"))
        return Pair(old, new, tuple(reasons))

    every = (old_sites | new_sites).values()
    pairs = (whole, *(pair_of(site) for site in every if site.id not in edited))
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
    if metrics.COPIED_BYTES not in counted and any(whole.values(metrics.COPIES)):
        notes.append(_NO_BYTES)
    return Matching(pairs), notes


def _in_every_run(pair: Pair) -> list[Metric]:
    wholes = [reading.run.rows[0] for reading in (*pair.base_readings, *pair.head_readings)]
    return [m for m in metrics.BY_SITE if all(m in whole.measurements for whole in wholes)]


def _former_sites(base: Mapping[RowId, Row], head: Mapping[RowId, Row]) -> dict[RowId, RowId]:
    """For sites that only head has, the site of base that was edited into each.

    The surest sign is tried first: the same text in another function, then a similar text in the
    same function, then the same counts.
    """

    def text(site: RowId) -> str:
        return f"{site.params['kernel'] or ''} {site.params['source'] or ''}".strip()

    def counts(row: Row) -> Hashable:
        return tuple(row.measurements[m].value for m in (metrics.SUBMISSIONS, *metrics.HOST_CALLS))

    signs: list[tuple[Callable[[Row], Hashable], float]] = [
        (lambda row: text(row.id) or row.id, 0),
        (lambda row: row.id.family, _EDITED_LIKENESS),
        (counts, 0),
    ]
    found: dict[RowId, RowId] = {}
    for group, least in signs:
        taken = set(found.values())
        gone = ((group(r), s) for s, r in base.items() if s not in head and s not in taken)
        new = ((group(r), s) for s, r in head.items() if s not in base and s not in found)
        found.update(_most_alike(new, gone, text, least))
    return found


def _most_alike(
    some: Iterable[tuple[Hashable, RowId]],
    others: Iterable[tuple[Hashable, RowId]],
    text: Callable[[RowId], str],
    least: float = 0,
) -> Iterator[tuple[RowId, RowId]]:
    """Pairs of one of `some` and one of `others`, which are each given with a group to stay in."""
    groups: dict[Hashable, tuple[list[RowId], list[RowId]]] = defaultdict(lambda: ([], []))
    for side, sites in enumerate((some, others)):
        for group, site in sites:
            groups[group][side].append(site)
    for left, right in filter(all, groups.values()):
        alike = similar_texts(list(map(text, left)), list(map(text, right)), least)
        yield from ((left[index], right[other]) for index, other in alike.items())


@dataclass(frozen=True)
class _Counts:
    """Of one metric, in each run of each side."""

    base: Sequence[float]
    head: Sequence[float]

    @property
    def varies(self) -> bool:
        return len(set(self.base)) > 1 or len(set(self.head)) > 1


def by_sites(pairs: Sequence[Pair], policy: Policy) -> Estimator:
    """What is judged is what a site adds beyond the work that moved to it, over its own count in
    base. Where that is zero, it is over the site's submissions, or else over the whole program's.

    The sites under one threshold or `accept` rule share what it allows of the whole program.
    """
    sites = [pair for pair in pairs if pair.head.id != ALL_SITES]

    @cache
    def limit_of(site: RowId) -> Hashable:
        rule, percent = policy.acceptance(site), policy.row_threshold_percent(site)
        return (rule, percent) if rule or percent else site

    @cache
    def judged(metric: Metric) -> dict[RowId, Evidence]:
        if metric in _in_every_run(sites[0]):
            return dict(_evidence(sites, metric, limit_of))
        return defaultdict(lambda: Evidence(metric, 0, 0, plain_test(1, 1), margin=1))

    @cache
    def guards_of(metric: Metric) -> list[Metric]:
        return metrics.guards_of(metric, metrics.BY_SITE)

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        """A site takes on the doubts and caveats of its guards."""
        evidence = judged(metric)[pair.head.id]
        guards = (judged(guard)[pair.head.id] for guard in guards_of(metric))
        for other in (guard for guard in guards if guard.doubt or guard.caveat):
            evidence = replace(
                evidence,
                cannot_pass=evidence.cannot_pass or other.cannot_pass,
                doubt=evidence.doubt or other.doubt,
                caveat=evidence.caveat or (None if evidence.head > evidence.base else other.caveat),
            )
        return evidence

    return estimate


def with_deciding_count(row: Comparison) -> Comparison:
    """A site that a guard has failed shows the figures of the count that grew most.

    A new site that its submissions fail keeps those, since all its counts grew from nothing.
    """
    own = row.finding
    if own and not own.base and (own.growth_percent or 0) > (own.threshold_percent or 0):
        return row
    findings = filter(None, (row.finding, *row.failed_guards))
    return replace(row, finding=max(findings, key=lambda found: found.growth_percent or 0))


def _evidence(
    sites: Sequence[Pair], metric: Metric, limit_of: Callable[[RowId], Hashable]
) -> Iterator[tuple[RowId, Evidence]]:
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
    size = metric if metric.unit else metrics.SUBMISSIONS  # Bytes are no share of submissions.
    sizes = {pair.head.id: pair.values(size)[0] for pair in sites}
    whole = sum(sizes.values())
    under_limit: dict[Hashable, float] = defaultdict(float)
    for site, change in changes.items():
        under_limit[limit_of(site)] += max(change, 0)
    for site, (base, head) in values.items():
        own, scale = min(max(changes[site], least), most), base or sizes[site]
        change = min(under_limit[limit_of(site)], most) if own > 0 and not scale else own
        scale = scale or whole or 1
        evidence = Evidence(metric, base, head, plain_test(scale, scale + change), margin=1)
        if site in unsure:
            evidence = replace(evidence, cannot_pass=True, doubt=MAY_HAVE_GROWN)
        if site in varying:
            evidence = replace(evidence, caveat=_COUNT_VARIES)
        elif change != own:
            evidence = replace(evidence, caveat=_SHARED_LIMIT)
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
    """A site that lost just what another gained has handed its work over. Of several that gained
    as much, that is the one with the most similar name."""
    lost = ((-change, site) for site, change in changes.items() if change < 0)
    gained = ((change, site) for site, change in changes.items() if change > 0)
    for sites in _most_alike(lost, gained, lambda site: site.name):
        yield from sites
