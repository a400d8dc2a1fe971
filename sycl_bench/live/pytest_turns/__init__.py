"""Two pytest processes that stop in each `benchmark` call, and time short batches in turns."""
