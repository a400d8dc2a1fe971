"""From two sides' runs to verdicts, as pure functions.

Every comparison takes one path. `sides` sorts runs into jobs and attempts, by the facts in `setup`.
`matching` pairs their rows. An estimator turns a pair into `Evidence` on a metric. `decide` is the
only module that sets a verdict, and `compare` takes each row there. `saved`, `history.gate` and the
live gate only choose the sides and the estimator.
"""
