"""Reading a SPIR-V file of bounded size."""

import os
from pathlib import Path

from sycl_bench.launcher.spirv_module import SpirvError

MOST_MEBIBYTES = 64


def read_spirv_file(path: str | os.PathLike[str]) -> bytes:
    """Raises SpirvError over the cap, and OSError if it cannot be read."""
    most_bytes = MOST_MEBIBYTES * 2**20
    with Path(path).open("rb") as stream:  # a pipe or a device has no size to ask for
        data = stream.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise SpirvError(f"{path} is over {MOST_MEBIBYTES} MiB, the cap for a SPIR-V file")
    return data
