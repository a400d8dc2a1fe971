"""What the products share: runtimes, drivers, the cache, C++ builds, child processes and git."""
