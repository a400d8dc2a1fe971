import os

import pytest

from sycl_bench import Kernel, SpirvError
from sycl_bench.launcher.spirv_module import MOST_MEBIBYTES, read_spirv_file

CAP_BYTES = MOST_MEBIBYTES * 2**20


def test_a_file_may_reach_the_cap_but_not_pass_it(tmp_path):
    path = tmp_path / "large.spv"
    path.touch()
    os.truncate(path, CAP_BYTES)
    assert len(read_spirv_file(path)) == CAP_BYTES
    os.truncate(path, CAP_BYTES + 1)
    with pytest.raises(SpirvError, match=r"large\.spv is over 64 MiB"):
        Kernel.from_spirv(path, "add")


def test_an_endless_device_is_refused():
    with pytest.raises(SpirvError, match="/dev/zero is over 64 MiB"):
        Kernel.from_spirv("/dev/zero", "add")
