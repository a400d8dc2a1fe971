"""How often the gates are right, and how soon."""

from tools.bench.calibrate.builds import (
    adapter_commits,
    adapter_layouts,
    adapter_plants,
    loop_layouts,
)
from tools.bench.calibrate.programs import program_layouts, rare_fault
from tools.bench.calibrate.resolution import cpu_driver, one_percent
from tools.bench.calibrate.two_percent import beside_pytest, busy, same_code, two_percent
from tools.bench.calibrate.verdicts import (
    instructions,
    live,
    live_busy,
    saved_level_zero,
    saved_runs,
    start_up,
)

PARTS = (
    *(adapter_layouts, adapter_plants, adapter_commits, loop_layouts, program_layouts),
    *(same_code, two_percent, one_percent, cpu_driver, rare_fault),
    *(busy, beside_pytest, live, live_busy, saved_runs, saved_level_zero, instructions, start_up),
)
