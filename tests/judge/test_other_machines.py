"""Two sides from other tools, whose files record more than the figures."""

import json
from itertools import count

import pytest

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results.formats.reader import read_run
from tests.saved_runs import told, verdicts

CONTEXT = {
    "host_name": "one",
    "num_cpus": 8,
    "mhz_per_cpu": 3000,
    "cpu_scaling_enabled": False,
    "caches": [{"type": "Data", "level": 1, "size": 32768}],
}
MACHINE = {"node": "one", "release": "6.1", "python_version": "3.12.1", "cpu": {"brand_raw": "X"}}


@pytest.fixture
def compare(tmp_path):
    numbers = count()

    def read(content):
        path = tmp_path / f"{next(numbers)}.json"
        path.write_text(json.dumps(content))
        return read_run(path)

    def compare(base, head, **policy):
        return told(compare_runs(list(map(read, base)), list(map(read, head)), Policy(**policy)))

    return compare


def google(time, entry=None, **context):
    benchmark = {"name": "a", "real_time": time} | (entry or {})
    return {"context": CONTEXT | context, "benchmarks": [benchmark]}


def python(time, mean=1, **machine):
    benchmark = {"name": "a", "stats": {"median": time, "mean": mean}}
    return {"machine_info": MACHINE | machine, "benchmarks": [benchmark]}


def intel(time, **fields):
    run = {"name": "PVC", "hostname": "one", "platform": {"gpu_info": ["Max 1100"]}}
    return run | {"results": [{"label": "a", "value": time, "unit": "s"}]} | fields


@pytest.mark.parametrize(
    ("tool", "change", "fact"),
    [
        (google, {"host_name": "two"}, "machine"),
        (google, {"num_cpus": 4}, "number of CPUs"),
        (google, {"mhz_per_cpu": 2000}, "clock"),
        (google, {"cpu_scaling_enabled": True}, "CPU scaling"),
        (google, {"caches": [{"type": "Data", "level": 1, "size": 1}]}, "L1 data cache"),
        (python, {"node": "two"}, "host"),
        (python, {"release": "6.8"}, "kernel"),
        (python, {"python_version": "3.9.1"}, "interpreter"),
        (intel, {"hostname": "two"}, "host"),
        (intel, {"platform": {"gpu_info": ["B580"]}}, "GPU"),
    ],
)
def test_machines_that_differ_in_anything_recorded_do_not_compare(compare, tool, change, fact):
    sides = [tool(1)], [tool(100, **change)]
    outcome = compare(*sides)
    assert verdicts(outcome) == ["not-comparable"] and "--same-machine" in outcome.notes[0]
    assert f"the {fact} differs" in outcome.comparisons[0].reason
    assert verdicts(compare(*sides, same_machine=True)) == ["slower"]


@pytest.mark.parametrize("change", [{"mhz_per_cpu": 2994}, {"load_avg": [9]}, {"num_cpus": None}])
def test_what_varies_on_one_machine_or_is_not_recorded_is_no_obstacle(compare, change):
    assert verdicts(compare([google(1)], [google(2, **change)])) == ["slower"]


def test_reruns_on_hosts_declared_alike_are_pooled(compare):
    head = [google(time, host_name=host) for time, host in ((1.5, "a"), (2, "b"))]
    (row,) = compare([google(1)], head, same_machine=True).comparisons
    assert row.ratio == pytest.approx(1.5)


def test_two_sides_of_one_commit_get_a_note(compare):
    def is_noted(commit):
        notes = compare([intel(1, git_hash="abc")], [intel(1, git_hash=commit)]).notes
        return any("Both sides record commit abc" in note for note in notes)

    assert is_noted("abc") and not is_noted("def")


def test_a_counter_is_judged_in_its_own_direction(compare):
    base, head = ([google(1, {"items_per_second": rate, "cpu_time": 1})] for rate in (100, 50))
    found = {
        name: verdicts(compare(base, head, metric_name=name))
        for name in ("real_time", "cpu_time", "items_per_second")
    }
    assert found == {"real_time": ["same"], "cpu_time": ["same"], "items_per_second": ["slower"]}


def test_another_tools_mean_is_judged_only_when_asked_for(compare):
    sides = [python(1)], [python(1, mean=5)]
    assert verdicts(compare(*sides)) == ["same"]
    assert verdicts(compare(*sides, metric_name="mean")) == ["slower"]


def test_namesakes_in_two_programs_are_two_rows(compare):
    base = [google(1, executable="old/x"), google(50, executable="old/y")]
    head = [google(10, executable="new\\x"), google(50, executable="new\\y")]
    found = {each.name: each.verdict for each in compare(base, head).comparisons}
    assert found == {"x::a": "slower", "y::a": "same"}


def test_a_renamed_program_keeps_its_rows(compare):
    assert verdicts(compare([google(1, executable="x")], [google(1, executable="y")])) == ["same"]


def test_a_failure_stands_unless_a_later_run_measured_the_row(compare):
    failed = google(0, {"error_occurred": True, "error_message": "no GPU"}, date="2025-01-01")
    for other in (google(1, date="2025-01-01"), google(0, {"skipped": True}, date="2025-01-02")):
        assert verdicts(compare([google(1)], [failed, other])) == ["failed"]
    (row,) = compare([google(1)], [failed, google(1, date="2025-01-02")]).comparisons
    assert row.verdict == "same" and "failed in an earlier file of head: no GPU" in row.reason
