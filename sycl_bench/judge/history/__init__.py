"""Series of runs: where they stepped, and whether one more run continues them."""
