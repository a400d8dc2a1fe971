"""Every tuned number behind a verdict on saved runs, and where it came from.

"Kokkos" and "Intel" are the first halves of the two public histories in docs/calibration.md.
"""

# Runs that were made apart, with no history to show their noise.

ALLOWANCE_PERCENT = 10.0
"""How far one timing may move between two runs. On Intel, the worst row of nine in ten runs of
unchanged code stays within this."""
TAIL_INDEX = 4
"""A move twice as large is taken to be 2**TAIL_INDEX times as rare. This gives the worst of 200
rows 43%, above the 12 to 35% that Intel's pairs of one commit show."""
FEWEST_RUNS = 3
"""The fewest figures that give a spread and let a median outvote one outlier. Not fitted."""

# A history.

NOISE_RUNS = 60
"""The noise is taken from this many runs: enough for a 95th percentile with three runs past it."""
LEVEL_RUNS = 15
"""The baseline is the median of this many runs. On Kokkos, 10 gave more false alarms."""
SIGMAS = 4.0
"""A row may move by this many standard deviations. Normal noise then trips one of 200 rows in under
1% of runs. On Kokkos, 5 gave no fewer false alarms and caught less."""
MARGIN = 1.5
"""How far a new outlier may pass those seen so far. On Kokkos, 1 nearly doubled the false alarms,
and 2 gained little."""
WIDEST_PERCENT = 40.0
"""Noise never widens a default threshold past this. On Kokkos, 35 left more gates undecided after
a second attempt, and 45 gained nothing."""

# Our own timings, against the floor. All come from same-code runs on a calm and on a busy machine.

MACHINE_DRIFT = 2.0
"""The factor by which a shared machine's raw times move between runs."""
NOISY_THRESHOLD_PERCENT = 10.0
"""The default threshold of a scheduler row, and of any row on a stub driver."""
MEDIAN_DRIFT = 0.15
MEAN_DRIFT = 5.0
"""The standard deviation that two runs add to the ratio of a median, and of a mean, beyond what
their processes show. Each is a multiple of the row's default threshold."""
NEIGHBOUR = 1.5
"""The most by which a neighbour on the core raises the runtime's ratio to the reference work."""
CALM = 1.12
"""Reference work within this factor of the fastest had no such neighbour."""
CALM_SHARE = 0.25
"""The share of a process's rounds that must be calm. A shorter lull may miss a row's turn."""
