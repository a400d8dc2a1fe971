"""Building this package's C++ and users' loops, once for each set of inputs."""
