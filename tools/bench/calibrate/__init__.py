import sys

from tools.calibrate.release import against_release, start_up
from tools.calibrate.resolution import resolution
from tools.calibrate.two_percent import two_percent, two_percent_busy
from tools.calibrate.verdicts import instructions, live, live_busy, saved_level_zero, saved_runs

PARTS = {
    part.__name__: part
    for part in (
        *(two_percent, two_percent_busy, resolution, against_release, start_up),
        *(live, live_busy, saved_runs, saved_level_zero, instructions),
    )
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"no part {min(unknown)}; choose from {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    print(f"== {name}", flush=True)
    PARTS[name]()
