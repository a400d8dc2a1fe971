"""Ratios, intervals, verdicts and change points, as pure functions."""
