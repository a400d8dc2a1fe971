"""Pure estimators and stopping rules, on plain numbers.

Nothing here knows of rows, files or verdicts. `judge` feeds these with a row's samples, and the
tuner with its candidates' costs.
"""
