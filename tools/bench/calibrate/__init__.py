"""How often the gates are right, and how soon."""

from tools.bench.calibrate.release import against_release, start_up
from tools.bench.calibrate.resolution import resolution
from tools.bench.calibrate.two_percent import two_percent, two_percent_busy
from tools.bench.calibrate.verdicts import (
    instructions,
    live,
    live_busy,
    saved_level_zero,
    saved_runs,
)

PARTS = (
    *(two_percent, two_percent_busy, resolution, against_release, start_up),
    *(live, live_busy, saved_runs, saved_level_zero, instructions),
)
