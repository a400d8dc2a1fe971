"""Own loops whose faults a few short processes do not show."""

import subprocess
from pathlib import Path

import pytest

from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import CxxFlags, host_compiler
from sycl_bench.runtime.build.module import Module
from sycl_bench.runtime.find import default_runtime
from tests.support import cli, comparisons, run
from tools.command import LEVEL_ZERO_STUB

pytestmark = pytest.mark.device


@pytest.fixture
def loop(tmp_path):
    source = Path(__file__).with_name("faulty_loop.cpp")
    (tmp_path / "loop.toml").write_text(f"[loops.mine]\nsource = '{source}'\nflags = []")
    return ("--config", tmp_path / "loop.toml", *LEVEL_ZERO_STUB)


def test_a_stall_at_every_40000th_operation_fails(loop):
    judging = ("--threshold=50", "--min-pairs=5", "--format=json")
    (row,) = comparisons(cli("gate", *loop, *judging, "--head-env=FAULT=stall", status=1)).values()
    assert row["failed_guards"] == ["long_mean"]


@pytest.mark.parametrize(("fault", "warned"), [("removed", True), ("cheap", False)])
def test_a_loop_that_the_compiler_removed_has_a_warning_and_no_route(tmp_path, loop, fault, warned):
    (row,) = run(tmp_path, *loop, variables={"FAULT": fault})["benchmarks"]
    assert ("does no work" in row["extra_info"].get("note", "")) is warned
    assert (row["extra_info"]["route"] is None) is warned


@pytest.mark.parametrize("side", ["head", "both"])
def test_a_gate_says_that_a_loop_does_no_work(loop, side):
    faults = (
        "--head-env=FAULT=removed",
        f"--base-env=FAULT={'removed' if side == 'both' else 'x'}",
    )
    done = cli("gate", *loop, *faults, "--budget=0.001", status=3)
    assert "does no work" in " ".join(done.stdout.split())


def test_a_daemon_that_a_loop_starts_does_not_outlive_the_gate(tmp_path, loop):
    variables = {"FAULT": "daemon", "PIDS": str(tmp_path / "pids")}
    cli("gate", *loop, "--budget=0.001", variables=variables, status=3)
    pids = (tmp_path / "pids").read_text().split()
    assert pids and not any(Path("/proc", pid).exists() for pid in pids)


def test_a_static_library_that_the_linker_finds_is_part_of_the_build(tmp_path):
    (tmp_path / "loop.cpp").write_text("int work(); int loop() { return work(); }")
    flags = CxxFlags((f"-L{tmp_path}/ahead", f"-L{tmp_path}", "-lwork"))

    def built(steps):
        (tmp_path / "work.cpp").write_text(f"int work() {{ return {steps}; }}")
        script = "g++ -fPIC -c work.cpp && ar rcs libwork.a work.o"
        subprocess.run(script, shell=True, cwd=tmp_path, check=True)
        builder = Builder(default_runtime(), host_compiler(), cxxflags=flags)
        return builder.build(Module(tmp_path / "loop.cpp"))

    first = built(1)
    assert built(1) == first and built(100).read_bytes() != first.read_bytes()
    last = built(100)
    (tmp_path / "ahead").mkdir()
    (tmp_path / "libwork.a").replace(tmp_path / "ahead/libwork.a")
    assert built(1).read_bytes() == last.read_bytes()
