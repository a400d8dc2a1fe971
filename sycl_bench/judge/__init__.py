"""From two sides' runs to verdicts, as pure functions.

Every comparison takes one path. `matching` pairs the rows. `comparable` checks that a pair was
measured alike. An estimator for the kind of data turns the pair into `Evidence` on a metric.
`decide` turns evidence and a threshold into a verdict, and `compare` does that for each row and its
guards. `saved`, `by_flag`, `history.gate` and the live gate only pick the sides and the estimator.
"""
