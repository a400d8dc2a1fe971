"""The rounds of a stubbed run in which the process had its core to itself.

A neighbour on the core slows the runtime by 2.1, and the floor's reference work by only 1.55. It
comes and goes within a process, so the reference's time in each round tells when it was there.
"""

import math
import statistics
from collections.abc import Iterable

from sycl_bench.model import Row, metrics

NEIGHBOUR = 1.5
"""The most by which a neighbour raises the runtime's ratio to the reference."""
_CALM = 1.12
"""Reference work within this factor of the fastest was not disturbed."""
_CALM_SHARE = 0.25
"""Of a process's rounds. A shorter lull may have been over before a row had its turn."""
_FEWEST_PROCESSES = 3


def calm_rounds(floor: Row) -> dict[int, list[int]]:
    """By process. Where too few processes were calm, the calmest stand in."""
    reference = floor.samples(metrics.REFERENCE)
    calmest = {
        process: sorted(rounds)[math.ceil(_CALM_SHARE * len(rounds)) - 1]
        for process, rounds in enumerate(reference)
        if rounds
    }
    limit = _CALM * min(calmest.values(), default=0)
    return {
        process: [i for i, s in enumerate(reference[process]) if s <= max(limit, calmest[process])]
        for rank, process in enumerate(sorted(calmest, key=calmest.__getitem__))
        if rank < _FEWEST_PROCESSES or calmest[process] <= limit
    }


def calm_seconds(floor: Row) -> float | None:
    """What the reference work took in those rounds."""
    reference = floor.samples(metrics.REFERENCE)
    medians = [
        statistics.median(reference[process][index] for index in rounds)
        for process, rounds in calm_rounds(floor).items()
    ]
    return max(statistics.median(medians), metrics.SMALLEST) if medians else None


def one_was_disturbed(runs_seconds: Iterable[float | None]) -> bool:
    """Whether a run had a neighbour throughout, which only its `calm_seconds` among others shows.

    A reference that is barely past calm has come with the neighbour's whole effect on the runtime.
    """
    known = [seconds for seconds in runs_seconds if seconds]
    return bool(known) and max(known) > _CALM * min(known)
