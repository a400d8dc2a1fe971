"""`sycl_bench.profile()`, `assert_submissions()` and `pytest --sycl-profile`."""

import shutil
import sys
from pathlib import Path

import pytest

import sycl_bench
from tests.support import execute


@pytest.mark.device
def test_a_suite_needs_only_the_option_and_a_failure_lists_the_lines(tmp_path):
    shutil.copy(Path(__file__).with_name("blocks_suite.py"), tmp_path / "test_solver.py")
    command = [sys.executable, "-m", "pytest", "--sycl-profile", "-q"]
    printed = " ".join(execute(command, cwd=tmp_path, status=1).stdout.split())
    assert "1 failed, 3 passed" in printed and "FAILED test_solver.py::test_a_wait" in printed
    assert "where at most 0 may be" in printed
    assert "test_solver.py:24 in checked_step if step(u).sum() < 0:" in printed


@pytest.mark.parametrize("block", [sycl_bench.profile, lambda: sycl_bench.assert_submissions(1)])
def test_without_the_profiler_a_block_gives_the_command_and_no_count(block):
    with pytest.raises(RuntimeError, match=r"sycl-bench profile -- .*--sycl-profile"), block():
        pytest.fail("the block ran")
