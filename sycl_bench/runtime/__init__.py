"""What the products share: runtimes, drivers, the cache, builds, processes, binutils and git."""
