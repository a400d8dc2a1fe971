"""The C++ loops, their kernels, their cached build and their binding."""
