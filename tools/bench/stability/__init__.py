"""How well the headline ratio repeats under load, and what the harness adds to a row."""

from tools.bench.stability.harness import harness_overhead
from tools.bench.stability.repeats import under_load

PARTS = (under_load, harness_overhead)
