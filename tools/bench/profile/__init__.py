"""What profiling adds to a program, how right its budget is, and what its advice gains."""

from tools.bench.profile.gain import advice
from tools.bench.profile.overhead import dpnp, native
from tools.bench.profile.own_clock import budget
from tools.bench.profile.stress import busy, sites

PARTS = (native, dpnp, budget, advice, busy, sites)
