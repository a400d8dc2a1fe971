import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import (
    BRIEF,
    COMMAND,
    DIRECT,
    HANDLER,
    ONE_PAIR,
    cli,
    comparisons,
    execute,
    failures,
    route,
    rows,
    run,
)
from tools import plants

pytestmark = pytest.mark.device


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    path = tmp_path_factory.mktemp("default") / "run.json"
    done = cli("run", "--processes=2", "--rounds=3", "--seed=7", "-o", path)
    return path, json.loads(path.read_text()), done.stdout


def test_all_twelve_routes_are_observed_as_their_flags_say(default):
    kernels = [row for row in default[1]["benchmarks"] if row["params"]["case"] == "kernel"]
    assert len(kernels) == 12
    for row in kernels:
        flags = row["params"]
        assert route(row) == (not flags["no_handler"], not flags["scheduler_bypass"])


def test_a_row_holds_its_samples_by_process_and_round(default):
    info = rows(default[1])[DIRECT]["extra_info"]
    assert [len(process) for process in info["samples"]] == [3, 3]
    assert info["submissions"] == 2 * 3 * 3 * 25
    assert info["pinned"] is True
    assert info["completion"] > rows(default[1])[DIRECT]["stats"]["median"] > 0
    assert default[1]["sycl_bench"]["seed"] == 7
    assert default[1]["sycl_bench"]["runtime"].startswith("2026.")


def test_the_table_fits_100_columns_and_labels_the_dependency(default):
    assert max(map(len, default[2].splitlines())) <= 100
    for text in ("direct / handler", "raw OpenCL", "carries a dependency", "On an out-of-order"):
        assert text in default[2]


def test_pytest_benchmark_shows_every_row(default):
    shown = execute([sys.executable, "-m", "pytest_benchmark", "compare", default[0]]).stdout
    assert all(name in shown for name in rows(default[1]))


def test_compare_by_flag_pairs_direct_with_handler(default):
    assert len(comparisons(cli("compare", default[0], "--by=no_handler", "--format=json"))) >= 4


def test_pinning_can_be_turned_off_and_is_recorded(tmp_path):
    assert rows(run(tmp_path, *ONE_PAIR, "--no-pin"))[DIRECT]["extra_info"]["pinned"] is False


@pytest.mark.parametrize(
    ("fault", "status"), [("drop", "wrong-result"), ("crash", "crashed"), ("hang", "timeout")]
)
def test_a_planted_fault_fails_its_rows_and_spares_the_others(tmp_path, fault, status):
    planted = plants.in_driver(fault, out_of_order=True)
    only = "--flag=events=off,no_handler=on"
    document = run(tmp_path, only, "--timeout=4", variables=planted, status=1)
    assert failures(document) == {
        "floor[in_order=off]": status,
        DIRECT.replace("in_order=on", "in_order=off"): status,
    }
    assert set(rows(document)) == {"floor[in_order=on]", DIRECT}


def test_one_launch_dropped_late_takes_away_the_whole_figure(tmp_path):
    planted = plants.in_driver("drop", 190)
    document = run(tmp_path, *ONE_PAIR, "--flag=no_handler=on", variables=planted, status=1)
    assert document["benchmarks"] == []
    assert document["sycl_bench"]["failures"][0]["message"] == "99 of 100 launches ran"


@pytest.mark.parametrize(
    ("of_scheduler", "cause"),
    [(False, "missed a known handler"), (True, "a known scheduler submission left no graph")],
)
def test_a_witness_that_cannot_see_ends_the_run(of_scheduler, cause):
    blind = plants.blind_witness(of_scheduler)
    assert cause in cli("run", *BRIEF, *ONE_PAIR, variables=blind, status=2).stderr


def test_a_run_that_measured_nothing_leaves_the_old_file_alone(tmp_path):
    (tmp_path / "run.json").write_text('"old results"')
    assert run(tmp_path, "--case=memcpy", "--driver=stub") == "old results"
    crash = plants.in_driver("crash")
    assert run(tmp_path, *ONE_PAIR, variables=crash, status=1) == "old results"


def test_a_file_whose_name_and_commit_are_no_text_can_be_compared(tmp_path):
    path = tmp_path / os.fsdecode(b"r\xfcn.json")
    cli("run", *BRIEF, *ONE_PAIR, "-o", path, variables={"SYCL_BENCH_COMMIT": path.name})
    assert DIRECT in comparisons(cli("compare", path, path, "--format=json"))


def test_the_runtimes_libraries_are_recorded_with_their_content(default):
    libraries = default[1]["sycl_bench"]["libraries"]
    (libsycl,) = (each for each in libraries if "/libsycl.so" in each["path"])
    assert libsycl["sha256"] == hashlib.sha256(Path(libsycl["path"]).read_bytes()).hexdigest()


def workers_of(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [path] * (marker.encode() in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_results_and_leaves_no_process(tmp_path, default, signal_number):
    marker = f"marker-{tmp_path.name}"
    process = subprocess.Popen(
        [*COMMAND, "run", *ONE_PAIR, "--processes=1000", "--rounds=2", "-o", tmp_path / "run.json"],
        env={**os.environ, "MARKER": marker},
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    next(line for line in process.stderr if "Timing" in line)
    seen = set()
    while len(seen) < 4:  # the parent, and workers of at least two finished processes
        seen.update(workers_of(marker))
        time.sleep(0.05)
    process.send_signal(signal_number)
    assert process.wait(60) == 130
    document = json.loads((tmp_path / "run.json").read_text())
    assert set(rows(document)) == {DIRECT, HANDLER}
    assert document["sycl_bench"]["interrupted"] is True
    assert workers_of(marker) == []
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_two_first_runs_share_one_cache(tmp_path):
    environment = {**os.environ, "SYCL_BENCH_CACHE": str(tmp_path / "a cache")}
    command = [*COMMAND, "run", *BRIEF, *ONE_PAIR]
    both = [subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in "12"]
    assert [process.wait() for process in both] == [0, 0]
    assert len(list(tmp_path.glob("*/builds/*/module.so"))) == 4

    assert "kernel-" in cli("cache", "list", variables=environment).stdout
    (tmp_path / "a cache/builds/mine").mkdir()
    assert "Removed 5 of 5" in cli("cache", "clear", variables=environment).stdout
    assert [path.name for path in tmp_path.glob("*/builds/*/")] == ["mine"]


def test_shards_gate_as_folders(tmp_path):
    for index in (1, 2):
        cli("run", *BRIEF, f"--shard={index}/2", "-o", tmp_path / f"{index}.json")
    found = comparisons(cli("compare", tmp_path, tmp_path, "--format=json"))
    assert sum(name.startswith("kernel") for name in found) == 12
