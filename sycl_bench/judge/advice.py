"""Which changes to a profiled program would save most, and about how much.

A saving is the time of submitting alone. Where the program itself took the faster route from the
same place, that is the yardstick; otherwise it is the difference between our own cases.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sycl_bench.model import Route
from sycl_bench.model.profile import (
    Advice,
    Cause,
    Change,
    Costs,
    Kind,
    Place,
    Profile,
    Site,
    Tally,
    total,
)

_DIRECT = Route(handler=False, scheduler=False)
_HANDLER = Route(handler=True, scheduler=False)
_SCHEDULED = Route(handler=True, scheduler=True)
_OTHERS_CODE = re.compile(r"-packages/(dpnp|dpctl)/|/lib(mkl_|dnnl|DPCTL)[^/]*$")
_MOST_ADVICE = 3
_MOST_LINES = 3
_FEWEST_FOR_A_MEAN = 10
_LEAST_SHARE = 0.02
"""Of the time spent submitting. Less is not worth a change, nor measuring for."""


@dataclass(frozen=True)
class _Slow:
    """A site's submissions that one change would help."""

    site: Site
    tally: Tally
    better: Route | None
    """The route that they would take. None if they would be gone."""


def kinds_to_time(profile: Profile) -> set[Kind]:
    """Those of our own cases without which an estimate would be missing."""
    kinds = set()
    for slow in _slow_by_change(profile).values():
        unpriced = [each for each in slow if _saving(each, profile, {}) is None]
        if _matters(sum(each.tally.seconds for each in unpriced), profile):
            kinds |= {_stand_in(each)[0] for each in unpriced}
    return kinds


def advise(profile: Profile, costs: Costs) -> tuple[Advice, ...]:
    advice = list(_fusing(profile))
    for change, slow in _slow_by_change(profile).items():
        savings = [(_saving(each, profile, costs), each.tally.seconds) for each in slow]
        unpriced_seconds = sum(seconds for saving, seconds in savings if saving is None)
        saving_seconds = sum(saving or 0 for saving, _ in savings)
        advice.append(
            Advice(
                change,
                tuple(each.site for each in slow),
                sum(each.tally.count for each in slow),
                None if _matters(unpriced_seconds, profile) else saving_seconds,
            )
        )
    worthwhile = [each for each in advice if each.saving_seconds != 0]
    worthwhile.sort(key=lambda each: (-(each.saving_seconds or 0), -total(each.sites).seconds))
    return tuple(worthwhile[:_MOST_ADVICE])


def _matters(seconds: float, profile: Profile) -> bool:
    return seconds > _LEAST_SHARE * profile.tally.seconds


def _is_others(site: Site) -> bool:
    return bool(_OTHERS_CODE.search(site.origin.place.library))


def _fusing(profile: Profile) -> Iterator[Advice]:
    """The dearest Python lines on which a library submits host tasks, each as one launch."""
    lines = defaultdict(list)
    for site in profile.sites:
        if site.origin.python and _is_others(site):
            lines[site.origin.python].append(site)
    bypassed = total(s for s in profile.sites if s.kind is Kind.KERNEL and not s.route.scheduler)

    def saving_seconds(sites: Sequence[Site]) -> float:
        calls: Counter[tuple[Place, Kind]] = Counter()
        for site in sites:
            calls[site.origin.place, site.kind] += site.tally.later_count
        passes = min((count for count in calls.values() if count), default=0)
        return total(sites).seconds - passes * (bypassed.seconds_each or 0)

    fusable = [each for each in lines.values() if any(s.kind is Kind.HOST_TASK for s in each)]
    dearest = sorted(fusable, key=saving_seconds, reverse=True)[:_MOST_LINES]
    if chosen := [line for line in dearest if _matters(saving_seconds(line), profile)]:
        sites = tuple(site for line in chosen for site in line)
        saving = sum(map(saving_seconds, chosen))
        yield Advice(Change.FUSE_OPERATIONS, sites, total(sites).count, saving)


def _slow_by_change(profile: Profile) -> dict[Change, list[_Slow]]:
    found = defaultdict(list)
    for site in profile.sites:
        for cause, tally in site.by_cause.items():
            if tally.later_count and (remedy := _remedy(site, cause)):
                change, better = remedy
                found[change].append(_Slow(site, tally, better))
    return {
        change: slow
        for change, slow in found.items()
        if _matters(sum(each.tally.seconds for each in slow), profile)
    }


def _remedy(site: Site, cause: Cause | None) -> tuple[Change, Route | None] | None:
    if cause is Cause.PENDING_HOST_TASK:
        change = Change.OUT_OF_ORDER_QUEUE if site.in_order else Change.NO_HOST_TASK_AHEAD
        if not site.in_order and _is_others(site):
            return None
        return change, Route(site.route.handler and site.kind is Kind.KERNEL, scheduler=False)
    if cause is Cause.ACCESSOR:
        return Change.USE_USM, _HANDLER if site.kind is Kind.KERNEL else _DIRECT
    is_launch = cause is Cause.COMMAND_GROUP and site.kind is Kind.KERNEL
    if is_launch and site.origin.python and "/libDPCTL" in site.origin.place.library:
        return Change.USE_LAUNCHER, _DIRECT
    if _is_others(site):
        return None
    if is_launch:
        return Change.LAUNCH_DIRECTLY, _DIRECT
    if cause is Cause.HOST_TASK:
        return Change.DROP_HOST_TASKS, None
    if cause is Cause.NO_FAST_PATH and site.kind in (Kind.COPY, Kind.FILL, Kind.BARRIER):
        return Change.CALL_THE_QUEUE, _DIRECT
    return None


def _stand_in(slow: _Slow) -> tuple[Kind, Route, Route]:
    """Our own case that is most like it, with its slower and its faster route."""
    if slow.site.kind is not Kind.KERNEL:
        return Kind.COPY, _SCHEDULED, _DIRECT
    if slow.site.route.scheduler:
        return Kind.KERNEL, _SCHEDULED, _HANDLER
    return Kind.KERNEL, _HANDLER, _DIRECT


def _saving(slow: _Slow, profile: Profile, costs: Costs) -> float | None:
    site, tally = slow.site, slow.tally
    if slow.better is None:
        return tally.seconds
    wanted = (site.origin.place, site.kind, slow.better)
    alike = total(s for s in profile.sites if (s.origin.place, s.kind, s.route) == wanted)
    if alike.seconds_each and alike.later_count >= _FEWEST_FOR_A_MEAN:
        return max(0, tally.seconds - tally.later_count * alike.seconds_each)
    kind, slower, faster = _stand_in(slow)
    if (kind, slower) not in costs or (kind, faster) not in costs:
        return None
    difference = max(0, costs[kind, slower] - costs[kind, faster])
    # A site that is cheaper than our case saves the same share.
    return min(tally.later_count * difference, tally.seconds * difference / costs[kind, slower])
