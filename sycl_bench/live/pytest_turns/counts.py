"""Marking one test's batches as regions, for an instrument inside each side's process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sycl_bench.live.meters import Counted
from sycl_bench.live.pytest_turns.inside import OVERHEAD_REGION
from sycl_bench.live.pytest_turns.session import Ending, Order, Session
from sycl_bench.live.pytest_turns.turns import Pace, endings
from sycl_bench.results import Measurement, Metric

_BATCH_SECONDS, _WARM_UP_SECONDS = 100e-6, 500e-6
"""Without an instrument. The first holds up to a million instructions."""
_MOST_WARM_UP_CALLS = 200
"""Python has specialised the bytecode by then, also where an earlier test did so otherwise."""
_BATCHES, _BATCHES_OF_LONG_CALLS, _LONG_CALL_SECONDS = 3, 2, 0.005
_SAMPLED_BATCHES, _SAMPLED_SECONDS = 5, 0.03
_SET_UP_WORTH_A_REST_SECONDS = 0.008
"""Instrumented, that takes as long as translating the interpreter anew."""


@dataclass(frozen=True)
class Batches:
    """One side of one test, in one process."""

    ending: Ending
    regions: Sequence[str] = ()
    calls: int = 1
    """In each."""
    in_children: bool = False


def rests(pace: Pace | None) -> bool:
    return pace is None or pace.setup_seconds > _SET_UP_WORTH_A_REST_SECONDS


def mark_batches(sessions: Sequence[Session], label: str, pace: Pace) -> dict[str, Batches]:
    """The sides run at once. `label` begins the names of its regions."""
    seconds = max(pace.call_seconds, 1e-9)
    calls = _power_of_4(_BATCH_SECONDS / seconds)
    warm_up_calls = min(int(_WARM_UP_SECONDS / seconds), _MOST_WARM_UP_CALLS)
    batches = _BATCHES if seconds < _LONG_CALL_SECONDS else _BATCHES_OF_LONG_CALLS
    regions = [f"{label} {number} " for number in range(batches)]
    orders = [Order(calls, region=region) for region in regions]
    if warm_up_calls:
        orders.insert(0, Order(warm_up_calls))
    active = [session for session in sessions if session.ready()]
    marked = {session: Batches(Ending()) for session in sessions}
    for order in orders:
        if pace.rounds is not None and pace.rounds <= batches and not order.region:
            continue  # `pedantic` has no round to spare.
        for session in active:
            session.order(order)
        replies = {session: reply for session in active if (reply := session.reply())}
        for session, reply in replies.items() if order.region else ():
            so_far = marked[session]
            marked[session] = Batches(
                so_far.ending,
                (*so_far.regions, f"{order.region}0"),
                reply.calls or calls,
                so_far.in_children or reply.in_children,
            )
        active = [session for session, reply in replies.items() if reply.left != 0]
    return {s.side: replace(marked[s], ending=end) for s, end in endings(sessions).items()}


def _power_of_4(most: float) -> int:
    """So that most runs of a test make the same calls, however fast their machines are."""
    return 1 << (max(int(most), 1).bit_length() - 1 & ~1)


def per_call(batches: Batches, regions: Mapping[str, Counted]) -> dict[Metric, Measurement]:
    """Each batch is a sample. The functions are those of the typical one."""
    overhead = regions[OVERHEAD_REGION].counts
    measurements = {}
    for metric, nothing in overhead.items():
        counted = [regions[name].counts[metric] for name in batches.regions]
        samples = tuple(max(each.value - nothing.value, 0) / batches.calls for each in counted)
        typical = sorted(range(len(samples)), key=samples.__getitem__)[(len(samples) - 1) // 2]
        parts = {
            name: own
            for name, count in counted[typical].parts.items()
            if (own := (count - nothing.parts.get(name, 0)) / batches.calls) > 0
        }
        measurements[metric] = Measurement(samples[typical], (samples,), parts=parts)
    return measurements


def mark_samples(sessions: Sequence[Session], label: str, pace: Pace) -> dict[str, Batches]:
    """The same in turns, with batches that are long enough for a sampler."""
    calls = max(int(_SAMPLED_SECONDS / max(pace.call_seconds, 1e-9)), 1)
    ready = [session for session in sessions if session.ready()]
    regions: list[str] = []
    while len(ready) == len(sessions) and len(regions) < _SAMPLED_BATCHES:
        order = Order(calls, region=f"{label} {len(regions)} ")
        turns = {each: turn for each in ready if (turn := each.turn(order))}
        ready = [each for each, turn in turns.items() if turn.left != 0]
        calls = next((turn.calls for turn in turns.values() if turn.calls), calls)
        regions.append(f"{order.region}0")
    ended = endings(sessions)
    return {each.side: Batches(ended[each], regions, calls) for each in sessions}
