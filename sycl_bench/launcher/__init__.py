"""Launching users' own SPIR-V kernels from Python."""

from pathlib import Path

from sycl_bench.runtime.build.module import Module

LAUNCHER = Module(Path(__file__).with_name("native") / "launcher.cpp", host_only=True)
