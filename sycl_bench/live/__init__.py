"""The loops that put `measure` and `judge` together: a run, the live gate and the tuner.

The gate and the tuner each take their samples from an interface, so that their rules are tested
with made-up samples. `sources` has the implementations that use real workers.
"""
