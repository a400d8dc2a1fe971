"""Launching users' own SPIR-V kernels from Python."""
