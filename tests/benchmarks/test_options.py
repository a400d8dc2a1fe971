"""Every option of pytest-benchmark, on our suite. Options that can share a session do."""

import json
import sys

import pytest

from sycl_bench.benchmarks.effort import SessionPlan
from sycl_bench.results import Run
from tests.saved_runs import timed
from tests.support import DIRECT, HANDLER, cli, comparisons, execute, rows

FOR_PYTHON_LOOPS = (
    "min-time=0.1 timer=time.process_time calibration-precision=2 warmup=on warmup-iterations=2 "
    "disable-gc cprofile=tottime cprofile-loops=2 cprofile-top=2 cprofile-dump=profiles/p"
)
SESSIONS = {
    "first": "only save=first save-data json=out.json storage=store netrc=absent min-rounds=8 "
    f"histogram=plots/p group-by=param:no_handler verbose {FOR_PYTHON_LOOPS}",
    "second": "autosave storage=store compare=0001 compare-fail=min:10 max-time=0.001 sort=name "
    "columns=median,rounds name=short time-unit=ns group-by=param",
    "quiet": "quiet disable enable json=out.json precision=0.99 confidence=0.01",
    "disabled": "disable",
    "skipped": "skip",
}


def session(folder, name, config="rounds = 3", status=0):
    (folder / "brief.toml").write_text(config)
    # Asking for the processor's facts takes a second.
    (folder / "fast.py").write_text("def pytest_benchmark_generate_machine_info(): return {}")
    command = [sys.executable, "-m", "pytest", "-p", "fast", "--pyargs", "sycl_bench.benchmarks"]
    ours = ["--sycl-config=brief.toml", "--sycl-flag=in_order=on,events=off,scheduler_bypass=on"]
    options = [f"--benchmark-{option}" for option in SESSIONS.get(name, name).split()]
    return execute([*command, *ours, "--sycl-driver=stub", *options], cwd=folder, status=status)


def processes(file):
    return len(rows(json.loads(file.read_text()))[DIRECT]["extra_info"]["samples"])


def test_no_option_is_left_out(pytestconfig):
    offered = {name for name in vars(pytestconfig.option) if name.startswith("benchmark_")}
    used = {word.partition("=")[0] for word in " ".join(SESSIONS.values()).split()}
    assert offered == {f"benchmark_{name.replace('-', '_')}" for name in used}


@pytest.mark.device
def test_runs_are_saved_plotted_grouped_and_compared(tmp_path):
    first = session(tmp_path, "first", "processes = 2\nrounds = 3").stdout
    assert rows(json.loads((tmp_path / "out.json").read_text()))[DIRECT]["stats"]["rounds"] == 8
    assert all(f"'no_handler={value}': 1 test" in first for value in (True, False, None))
    assert len([*tmp_path.glob("plots/*.svg")]) == len([*tmp_path.glob("profiles/*.prof")]) == 3
    (note,) = (line for line in first.splitlines() if "no effect on these rows" in line)
    assert note.count("--benchmark-") == len(FOR_PYTHON_LOOPS.split())

    second = session(tmp_path, "second").stdout
    assert "time in ns" in second and "(0001" in second and "no effect" not in second
    assert "benchmark 'in_order=on': 2 tests" in second
    assert processes(*tmp_path.glob("store/*/0002_*.json")) < 6
    compared = cli("compare", "store/0001", "store/0002", "--format=json", cwd=tmp_path)
    assert {DIRECT, HANDLER} <= set(comparisons(compared))


@pytest.mark.device
def test_quiet_prints_no_table_and_a_loose_precision_ends_the_run_early(tmp_path):
    assert "handler, bypass" not in session(tmp_path, "quiet").stdout
    assert 5 <= processes(tmp_path / "out.json") < 20  # 20 is the first default stop


@pytest.mark.device
def test_disabled_rows_are_checked_and_skipped_rows_are_not_run(tmp_path):
    disabled = session(tmp_path, "disabled").stdout
    assert "3 passed" in disabled and "handler, bypass" not in disabled
    assert "3 skipped" in session(tmp_path, "skipped").stdout


def test_an_unwritable_json_file_is_refused_before_measuring(tmp_path):
    assert "there is no folder gone" in session(tmp_path, "json=gone/out.json", status=2).stdout


def test_the_minimum_of_rounds_wins_over_the_time():
    plan = SessionPlan(seed=0, rounds=10, min_rounds=35, max_seconds=1)
    assert [plan.is_enough(processes, 99, Run) for processes in (3, 4)] == [False, True]


def test_a_precision_that_is_not_reached_keeps_the_run_going():
    run = timed(seed=1)
    assert SessionPlan(seed=0, precision=0.9).is_enough(6, 99, lambda: run)
    assert not SessionPlan(seed=0, precision=1e-9).is_enough(6, 99, lambda: run)
