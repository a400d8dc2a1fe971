import json
import shutil
from pathlib import Path

import pytest

from sycl_bench.runtime.find import default_runtime, embedded_driver
from sycl_bench.runtime.install import resolve_runtime
from tests.support import (
    DIRECT,
    HANDLER,
    ICPX,
    ONE_PAIR,
    cli,
    comparisons,
    needs_icpx,
    route,
    rows,
    run,
)
from tools.command import LEVEL_ZERO_STUB

pytestmark = pytest.mark.device
COUNTED = ("gate", "--metric=instructions", "--format=json", *ONE_PAIR)
needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")


def test_a_runtime_with_no_direct_path_skips_those_rows(tmp_path):
    document = run(tmp_path, *ONE_PAIR, "--runtime=2025.3.3")
    assert document["sycl_bench"]["runtime"] == "2025.3.3"
    assert route(rows(document)[HANDLER]) == (True, False)
    (skip,) = document["sycl_bench"]["skipped"]
    assert skip["name"] == DIRECT
    assert "no direct path" in skip["message"]


def test_the_oldest_runtime_takes_the_level_zero_stub(tmp_path):
    document = run(tmp_path, *ONE_PAIR, *LEVEL_ZERO_STUB, "--runtime=2025.3.3")
    assert document["sycl_bench"]["adapter"] == "level_zero_v2"
    assert route(rows(document)[HANDLER]) == (True, False)


@needs_valgrind
def test_instructions_show_that_the_handler_grew_between_releases():
    done = cli(*COUNTED, "--base-runtime=2026.0.0", status=1)
    found = comparisons(done)
    assert found[DIRECT]["verdict"] == "same"
    assert found[HANDLER]["verdict"] == "slower"
    assert found[HANDLER]["ratio"] == pytest.approx(1.06, abs=0.01)
    assert found[HANDLER]["details"][0] == "+47 handler::setKernelLaunchProperties (not in base)"
    assert any(line.startswith("-38 ur::opencl::urEnqueue") for line in found[HANDLER]["details"])


@needs_valgrind
@pytest.mark.slow
def test_the_floor_adds_no_work_to_the_rows_beside_it_on_the_oldest_runtime(tmp_path):
    counted = ("--case=floor", *ONE_PAIR, "--metric=instructions", "--runtime=2025.3.3")
    row = rows(run(tmp_path, *counted))[HANDLER]
    assert row["extra_info"]["instructions"] == pytest.approx(2517, rel=0.02)


def test_losing_the_direct_path_fails_the_gate():
    done = cli(
        "gate", *ONE_PAIR, "--head-runtime=2025.3.3", "--budget=1", "--format=json", status=1
    )
    assert comparisons(done)[DIRECT]["verdict"] == "missing"


def test_a_preloaded_runtime_cannot_pass_for_the_chosen_one():
    preload = f"--base-env=LD_PRELOAD={default_runtime().lib / 'libsycl.so.9'}"
    done = cli("gate", *ONE_PAIR, "--base-runtime=2026.0.0", preload, status=2)
    assert "in place of the one in" in done.stderr


def test_a_runtime_that_does_not_load_ends_in_a_message(tmp_path):
    good = resolve_runtime("2026.0.0")
    run(tmp_path, *ONE_PAIR, "--runtime", good.prefix)
    (tmp_path / "include").symlink_to(good.include)
    (tmp_path / "lib").mkdir()
    for name in ("libsycl.so", "libsycl.so.9"):
        (tmp_path / "lib" / name).write_text("not a library")
    assert "does not start" in cli("run", *ONE_PAIR, "--runtime", tmp_path, status=2).stderr


def test_python_front_ends_refuse_another_runtime():
    assert (
        "cannot use 2026.0.0" in cli("run", "--case=dpctl", "--runtime=2026.0.0", status=2).stderr
    )


@pytest.mark.optional
@needs_icpx
@pytest.mark.parametrize("named", [False, True], ids=["by default", "named by the user"])
def test_a_runtime_with_its_own_loader_and_driver_runs_on_the_chosen_driver(tmp_path, named):
    variables = {"OCL_ICD_FILENAMES": str(embedded_driver()) if named else ""}
    other = run(tmp_path, *ONE_PAIR, "--runtime", Path(ICPX).parents[1], variables=variables)
    assert other["sycl_bench"]["driver"] == run(tmp_path, *ONE_PAIR)["sycl_bench"]["driver"]


@pytest.mark.optional
@needs_valgrind
@needs_icpx
@pytest.mark.slow
def test_a_sycl_compiler_and_gcc_make_the_runtime_do_the_same_work(tmp_path):
    counted = (*ONE_PAIR, "--metric=instructions")
    theirs = run(tmp_path, *counted, "--compiler", ICPX)
    ours = run(tmp_path, *counted, "--runtime", Path(ICPX).parents[1])
    assert "DPC++" in theirs["sycl_bench"]["compiler"]
    assert theirs["sycl_bench"]["driver"] == run(tmp_path, *ONE_PAIR)["sycl_bench"]["driver"]
    first, second = (rows(each)[HANDLER]["extra_info"]["instructions"] for each in (theirs, ours))
    assert first == pytest.approx(second, rel=0.03)


def test_a_runtime_on_one_sides_search_path_is_refused_rather_than_ignored():
    setting = f"--head-env=LD_LIBRARY_PATH={resolve_runtime('2026.0.0').lib}"
    assert "--head-runtime" in cli("gate", *ONE_PAIR, setting, status=2).stderr


@pytest.fixture
def edited_headers(tmp_path):
    """A runtime whose direct path has a loop more, and an allocation behind #ifdef."""
    runtime = default_runtime()
    (tmp_path / "lib").symlink_to(runtime.lib)
    shutil.copytree(runtime.include, tmp_path / "include", ignore=shutil.ignore_patterns("python*"))
    header = tmp_path / "include/sycl/queue.hpp"
    before, mark, after = header.read_text().partition(
        "using KernelType = std::decay_t<KernelTypeU"
    )
    loop = "for (volatile int i = 0; i < 100; i = i + 1) {}"
    allocation = "#ifdef PLANTED\nint *volatile planted = new int; delete planted;\n#endif"
    header.write_text(f"{before}{loop}\n{allocation}\n{mark}{after}")
    return tmp_path


@needs_valgrind
def test_an_allocation_behind_a_define_fails_the_gate_only_with_that_define(edited_headers):
    gate = (*COUNTED, *LEVEL_ZERO_STUB, "--runtime", edited_headers)
    cli(*gate)
    # Preview shares this build, which is the dear part.
    flags, saved = "-DPLANTED -fpreview-breaking-changes", edited_headers / "head.json"
    done = cli(*gate, "--head-cxxflags", flags, "-o", saved, status=1)
    found = comparisons(done)
    assert "allocations" in found[DIRECT]["failed_guards"] and found[HANDLER]["verdict"] == "same"
    assert f"{flags} in head" in done.stdout
    recorded = json.loads(saved.read_text())["sycl_bench"]
    loaded = {Path(each["path"]).name.partition(".")[0] for each in recorded["libraries"]}
    assert recorded["cxxflags"] == flags and "libsycl-preview" in loaded and "libsycl" not in loaded


def test_python_front_ends_refuse_compiler_flags_that_cannot_reach_them():
    assert "cannot change" in cli("run", "--case=dpctl", "--cxxflags=-O3", status=2).stderr


@needs_valgrind
def test_a_loop_added_to_the_direct_paths_header_fails_the_direct_row(edited_headers):
    found = comparisons(cli(*COUNTED, "--head-runtime", edited_headers, status=1))
    assert (found[DIRECT]["verdict"], found[HANDLER]["verdict"]) == ("slower", "same")
