import json
import shutil
import sys
from dataclasses import replace

import pytest

import sycl_bench
from sycl_bench.report.records import KEYS, records
from sycl_bench.results import Failure, Skip, Status
from sycl_bench.results.driver import STUB
from tests.saved_runs import SYSTEM, row, run, timed
from tests.support import ROOT, execute

DATA = ROOT / "tests/data"


def test_a_row_has_its_ratio_to_the_floor_and_to_its_handler():
    floor, direct, handler, _ = records([timed(1)])
    assert (direct["case"], direct["no_handler"]) == ("kernel", True)
    assert direct["route"] == "direct, bypass"
    assert direct["floor_ratio"] == pytest.approx(1.2, rel=0.01)
    assert direct["floor_ratio_low"] < direct["floor_ratio"] < direct["floor_ratio_high"]
    assert direct["handler_ratio"] == pytest.approx(1.2 / 1.32, rel=0.015)
    assert direct["handler_ratio_low"] < direct["handler_ratio"] < direct["handler_ratio_high"] < 1
    assert direct["handler_difference_seconds"] < 0 < direct["floor_difference_seconds"]
    assert floor["floor_ratio"] is handler["handler_ratio"] is None


def test_one_process_gives_a_ratio_with_no_interval():
    direct = records([timed(1, processes=1)])[1]
    assert direct["floor_ratio"] > 1
    assert direct["floor_ratio_low"] is direct["floor_ratio_high"] is None


def test_skipped_and_failed_rows_have_their_status_and_no_value():
    skip = Skip(row("graph").id, "no graphs here")
    failure = Failure(row("soak").id, "it grew", Status.LEAK)
    stubbed = replace(SYSTEM, driver=STUB)
    found = records([run(row(), skipped=(skip,), failures=(failure,), system=stubbed)])
    assert [(each["case"], each["status"], each["message"], each["value"]) for each in found] == [
        ("kernel", "measured", None, 2e-6),
        ("graph", "skipped", "no graphs here", None),
        ("soak", "leak", "it grew", None),
    ]
    assert all(each["stubbed"] is True for each in found)


def test_counts_do_not_replace_the_versions_of_the_runtime_and_driver():
    kernel = sycl_bench.load(DATA / "released/counted.json")[-1]
    assert kernel["value"] == kernel["instructions"] > kernel["runtime_instructions"] > 0
    assert kernel["runtime"].startswith("2026.")


def test_a_param_or_a_counter_replaces_no_other_key(tmp_path):
    stats = {"median": 0.5, "mean": 0.5, "min": 0.4, "stddev": 0.1, "rounds": 5}
    params = {"value": 7, "param_value": 8, "size": 9}
    test = {"name": "test_a[7]", "fullname": "test_a[7]", "params": params, "stats": stats}
    timing = {"name": "BM_a", "real_time": 2, "cpu_time": 1, "time_unit": "s", "status": 3}
    (tmp_path / "a.json").write_text(json.dumps({"machine_info": {}, "benchmarks": [test]}))
    (tmp_path / "b.json").write_text(json.dumps({"context": {}, "benchmarks": [timing]}))
    first, second = sycl_bench.load(tmp_path)
    assert (first["value"], first["param_value"], first["param_param_value"]) == (0.5, 7, 8)
    assert (first["size"], first["submit_seconds"]) == (9, None)
    assert (second["value"], second["status"]) == (2, "measured")


def test_a_folder_of_several_formats_gives_flat_rows_with_the_same_keys(tmp_path):
    for name in ("compute_benchmarks.csv", "format_1.json"):
        shutil.copy(DATA / name, tmp_path)
    found = sycl_bench.load(str(tmp_path))
    assert {each["file"] for each in found} == {str(path) for path in tmp_path.iterdir()}
    assert len({tuple(each) for each in found}) == 1
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert not [v for each in found for v in each.values() if isinstance(v, list | dict)]


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ('{"a": ', "truncated")])
def test_bad_input_is_a_value_error_with_the_file_and_the_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "run.json").write_text(content)
    with pytest.raises(ValueError, match=rf"run\.json: {cause}"):
        sycl_bench.load(tmp_path / "run.json")


def test_importing_the_package_loads_none_of_its_modules():
    code = "import sys, sycl_bench; print([m for m in sys.modules if m.startswith('sycl_bench.')])"
    assert execute([sys.executable, "-c", code]).stdout == "[]\n"


def test_the_manual_names_every_key():
    manual = (ROOT / "docs/formats.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in manual] == []
