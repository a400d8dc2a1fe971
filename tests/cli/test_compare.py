import json
import subprocess
import sys

import pytest

from sycl_bench.results.formats.writer import write_run
from tests.saved_runs import timed


@pytest.fixture
def compare(tmp_path, call):
    write_run(timed(1), tmp_path / "base.json")
    write_run(timed(2, runtime=1.2), tmp_path / "head.json")
    return lambda arguments: call(f"compare {arguments}")


def test_compare_exits_0_on_a_regression_and_obeys_the_threshold(compare):
    status, out, _ = compare("base.json head.json")
    assert status == 0 and out.startswith("Regression: 3 slower")
    assert compare("base.json head.json --threshold 50%")[1].startswith("No regression")


def test_by_compares_within_one_file(compare):
    status, out, _ = compare("base.json --by no_handler --format json")
    assert (status, json.loads(out)["comparisons"][0]["verdict"]) == (0, "faster")


def test_csv_leaves_its_notes_on_standard_error(compare):
    _, out, err = compare("base.json head.json --format csv")
    assert len(out.splitlines()) == 5 and "live gate" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("base.json", "--by FLAG"),
        ("base.json head.json --by events", "--by FLAG"),
        ("base.json absent.json", "absent.json: No such file"),
        ("base.json head.json --format xml", "xml"),
        *((f"base.json head.json --threshold={bad}", bad) for bad in ("nan", "inf", "-1", "x")),
    ],
)
def test_bad_usage_exits_2_with_the_cause(compare, arguments, cause):
    status, out, err = compare(arguments)
    assert (status, out) == (2, "") and cause in err


def test_comparing_loads_nothing_of_sycl():
    script = "import sys, sycl_bench.cli.compare; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"dpctl", "sycl_bench.runtime.build", "sycl_bench.suite"}.intersection(modules)
