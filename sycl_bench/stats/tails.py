"""How far heavy-tailed noise reaches, from the sizes that it has had so far.

Noise between runs has rare large excursions, so a normal interval is far too narrow for the worst
of many rows. The sizes are taken to have a Pareto tail instead, as in Weissman's estimator.
"""

from collections.abc import Sequence

TAIL_INDEX = 6
"""A size twice as large is 2**TAIL_INDEX times as rare. A few dozen runs cannot estimate this."""


def reach(sizes: Sequence[float], chance: float, rank: int = 1) -> float:
    """The size that one more draw passes with this chance, scaled from the `rank`-th largest."""
    if len(sizes) < rank:
        return 0
    seen = rank / (len(sizes) + 1)
    return float(sorted(sizes)[-rank] * (seen / chance) ** (1 / TAIL_INDEX))
