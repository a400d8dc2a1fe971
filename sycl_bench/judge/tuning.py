"""The tuned numbers that several rules share. A rule's own numbers are at the top of its file.

"Kokkos" and "Intel" are the first halves of the two public histories in docs/calibration.md.
"""

ALLOWANCE_PERCENT = 10.0
"""How far one timing may move between two runs. On Intel, the worst row of nine in ten runs of
unchanged code stays within this."""
FEWEST_RUNS = 3
"""The fewest figures that give a spread and let a median outvote one outlier. Not fitted."""
SIGMAS = 4.0
"""A row may move by this many standard deviations. Normal noise then trips one of 200 rows in under
1% of runs. On Kokkos, 5 gave no fewer false alarms and caught less."""
NOISE_RUNS = 60
"""A history's noise is taken from this many runs: enough to see what recurs in one run of 20."""
LEVEL_RUNS = 15
"""Its baseline is the median of this many runs. On Kokkos, 10 gave more false alarms."""
SPIKE_THRESHOLDS = 2.5
"""One run never fails within this many default thresholds. cocotb's calm rows spike by 5%."""
CREEP_THRESHOLDS = 3
"""A row fails once it has crept this many thresholds above its settled level. Not fitted."""
