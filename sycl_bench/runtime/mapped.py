"""Which runtime this process has really loaded."""

import os
from pathlib import Path


def mapped_runtimes() -> list[str]:
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    return sorted({line[line.index("/") :] for line in lines if "/libsycl.so" in line})
