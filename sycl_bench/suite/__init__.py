"""Our own benchmarks: the cases, the workers that run them, and the tuner."""
