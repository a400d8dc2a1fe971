"""What profiling adds to a program, and what following its advice gains."""

from tools.bench.profile.gain import advice
from tools.bench.profile.overhead import dpnp, native

PARTS = (native, dpnp, advice)
