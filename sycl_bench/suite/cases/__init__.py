"""What to measure.

A `Case` is an entry of the catalogue, with axes and feature flags. The command line and a config
select cases, and `expand` turns those into `PlannedRow`s: one for each value of the flags and axes.
"""
