"""What it costs to submit work to a SYCL queue, and whether that got worse."""
