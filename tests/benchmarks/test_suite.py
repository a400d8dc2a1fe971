import json
import sys

import pytest

from tests.support import DIRECT, HANDLER, cli, comparisons, execute, route, rows
from tools import plants


def suite(folder, *arguments, processes=2, **options):
    (folder / "brief.toml").write_text(f"processes = {processes}\nrounds = 3")
    only = ["--sycl-config=brief.toml", "--sycl-flag=in_order=on,events=off,scheduler_bypass=on"]
    command = [sys.executable, "-m", "pytest", "--pyargs", "sycl_bench.benchmarks", *only]
    return execute([*command, *arguments], cwd=folder, **options)


@pytest.mark.device
def test_the_saved_file_holds_the_native_figures_and_our_compare_reads_it(tmp_path):
    suite(tmp_path, "--benchmark-json=out.json")
    document = json.loads((tmp_path / "out.json").read_text())
    assert set(rows(document)) == {"floor[in_order=on]", DIRECT, HANDLER}
    row = rows(document)[DIRECT]
    samples = [seconds for process in row["extra_info"]["samples"] for seconds in process]
    assert row["stats"]["data"] == pytest.approx(samples)
    assert (route(row), row["params"]["no_handler"]) == ((False, False), True)
    assert document["sycl_bench"]["format"] == 1
    (pair,) = comparisons(
        cli("compare", tmp_path / "out.json", "--by=no_handler", "--format=json")
    ).values()
    assert pair["ci"] is not None


@pytest.mark.device
def test_compare_fail_catches_a_planted_slowdown(tmp_path):
    suite(tmp_path, "--benchmark-save=base")
    check = ("--benchmark-compare", "--benchmark-compare-fail=min:0.00002")
    suite(tmp_path, *check)
    # pytest-benchmark reports a regression by raising.
    done = suite(tmp_path, *check, variables=plants.in_finalize(500_000), status=1, traceback=True)
    assert "Performance has regressed" in done.stdout + done.stderr
    assert HANDLER in done.stdout + done.stderr


@pytest.mark.device
def test_a_failed_case_fails_its_test(tmp_path):
    done = suite(tmp_path, "-k", "floor", variables=plants.in_driver("drop"), status=1)
    assert "wrong-result" in done.stdout


@pytest.mark.device
def test_the_gate_fails_a_slower_session_and_what_k_leaves_out_is_not_missing(tmp_path):
    # With two processes on a busy machine, the interval is too wide even for this slowdown.
    done = suite(tmp_path, "--benchmark-json=base.json", processes=4)
    assert "direct / handler" in done.stdout and "handler, bypass" in done.stdout
    chosen = ("--sycl-gate=base.json", "-k", "kernel and no_handler=off")
    done = suite(tmp_path, *chosen, processes=4, variables=plants.in_finalize(500_000), status=1)
    assert "1 passed, 2 deselected" in done.stdout and "Regression: 1 slower" in done.stdout
    assert "missing" not in done.stdout


OWN_SUITE = """
import os, pytest
from sycl_bench.benchmarks.test_submission import NativeClock
clock = NativeClock()

@pytest.mark.benchmark(timer=clock)
@pytest.mark.parametrize("size", [1, 2])
def test_own(benchmark, sycl_no_handler, size):
    seconds = size * (1 if sycl_no_handler else 2) * float(os.environ.get("SCALE", 1))
    benchmark.pedantic(lambda: clock.advance(seconds), rounds=5)
"""


def test_a_users_own_benchmarks_are_gated_and_compared_by_flag(tmp_path):
    (tmp_path / "test_own.py").write_text(OWN_SUITE)
    # Asking for the processor's facts takes a second.
    (tmp_path / "conftest.py").write_text("def pytest_benchmark_generate_machine_info(): return {}")

    def session(*arguments, **options):
        return execute([sys.executable, "-m", "pytest", *arguments], cwd=tmp_path, **options)

    session("--benchmark-json=base.json", "--benchmark-save=base", "--benchmark-storage=store")
    found = comparisons(cli("compare", tmp_path / "base.json", "--by=no_handler", "--format=json"))
    assert {name: (row["verdict"], row["ratio"]) for name, row in found.items()} == {
        f"test_own[{size}]": ("faster", pytest.approx(0.5)) for size in (1, 2)
    }
    gate = "--sycl-gate=base.json"
    assert "No regression: 2 same" in session(gate, "-k", "no_handler=on").stdout
    by_number = ("--sycl-gate", "0001", "--benchmark-storage=file://store")
    assert "Regression: 4 slower" in session(*by_number, variables={"SCALE": "2"}, status=1).stdout
    assert "no benchmark ran" in session(gate, "--benchmark-disable", status=3).stdout
    assert "gone.json: No such file" in session("--sycl-gate=gone.json", status=4).stderr


def test_a_misspelt_flag_is_a_usage_error(tmp_path):
    assert "did you mean events?" in suite(tmp_path, "--sycl-flag=event=on", status=None).stderr


def test_another_projects_tests_load_only_the_plugin(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    heavy = ('sycl_bench.', 'numpy', 'dpctl', 'pydantic', 'scipy')\n"
        "    loaded = {name for name in sys.modules if name.startswith(heavy)}\n"
        "    assert loaded == {'sycl_bench.benchmarks', 'sycl_bench.benchmarks.plugin'}\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest"]
    assert "1 passed" in execute(command, cwd=tmp_path).stdout
