"""Which libraries this process has really loaded."""

import os
from pathlib import Path


def mapped_libraries() -> list[str]:
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    return sorted({line[line.index("/") :] for line in lines if "/" in line and " r-x" in line})


def mapped_runtimes() -> list[str]:
    return [path for path in mapped_libraries() if "/libsycl.so" in path]
