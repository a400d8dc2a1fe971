import json
import sys

import pytest

from tests.support import DIRECT, HANDLER, cli, comparisons, execute, route, rows
from tools import plants


def suite(folder, *arguments, **options):
    (folder / "brief.toml").write_text("processes = 2\nrounds = 3")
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
