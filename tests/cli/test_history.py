import json
import subprocess
import sys
from pathlib import Path

import pytest

from sycl_bench.results.formats.folder import read_folder
from sycl_bench.results.formats.writer import write_run
from tests.judge.history_runs import build_history, timings
from tools.bench.history import STEPPED_ROWS, time_history, write_folder

INTEL = Path(__file__).parents[2].parent / "shared" / "results" / "intel-ci-history"
WITHOUT_SYCL = (
    "import sys; sys.modules['dpctl'] = sys.modules['dpnp'] = None;"
    "from sycl_bench.cli.main import main; main()"
)


def history(*arguments):
    command = [sys.executable, "-c", WITHOUT_SYCL, "history", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_json_goes_to_standard_output_and_skipped_files_to_standard_error(tmp_path):
    for run in timings([1.2] * 8 + [1.5] * 8):
        write_run(run, tmp_path / f"{run.commit}.json")
    (tmp_path / "broken.json").write_text("{")
    done = history(tmp_path, "--format", "json")
    changes = {s["name"]: s["changes"] for s in json.loads(done.stdout)["series"]}
    assert done.returncode == 0
    assert [change["commit"] for change in changes["kernel[in_order=on]"]] == ["c8"]
    assert "broken.json" in done.stderr


def test_a_missing_folder_exits_2_with_one_line(tmp_path):
    done = history(tmp_path / "absent")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("\n") == 1
    assert "no such folder" in done.stderr


def test_the_quality_tool_finds_the_steps_that_it_planted(tmp_path):
    write_folder(tmp_path, 40, rounds=2)
    assert time_history(tmp_path).changes == pytest.approx(STEPPED_ROWS, abs=2)


@pytest.mark.skipif(not INTEL.is_dir(), reason="Intel's CI history is not here")
def test_intels_history_has_its_known_steps():
    series = {each.name: each for each in build_history(read_folder(INTEL, print)).series}

    def ratios_near(order, day):
        one = series[f"api_overhead_benchmark_sycl SubmitKernel {order}"]
        first = next(i for i, point in enumerate(one.points) if f"{point.date:%m-%d}" == day)
        return [change.ratio for change in one.changes if abs(change.index - first) <= 1]

    assert ratios_near("out of order", "03-18") == [pytest.approx(0.91, abs=0.02)]
    assert ratios_near("out of order", "06-27") == [pytest.approx(1.14, abs=0.02)]
    assert ratios_near("in order", "06-27") == []
    assert len(series["api_overhead_benchmark_sycl SubmitKernel out of order"].changes) <= 6
