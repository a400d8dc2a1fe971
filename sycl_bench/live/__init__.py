"""Measuring base and head now, side by side, until the judge has decided.

A subject starts each side's processes, an instrument turns what they do into samples, and a
`Recorder` makes a `Run` of those. `loop` asks for more as long as a rule in `stopping` wants them.
"""
