import json

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results import metrics
from sycl_bench.results.formats.folder import read_folder
from sycl_bench.results.formats.reader import read_run, read_shards

DAY_MILLISECONDS = 86_400_000


def commit(day):
    return f"{day:07d}" + "a" * 33


def entry(day, benches, tool="customSmallerIsBetter", url="https://example.com/o/r/commit/c"):
    return {
        "commit": {"id": commit(day), "url": url},
        "date": (20_000 + day) * DAY_MILLISECONDS,
        "tool": tool,
        "benches": benches,
    }


def bench(value, unit="ms", name="solve", **more):
    return {"name": name, "value": value, "unit": unit, **more}


def steady(value=10, unit="ms", name="solve", tool="customSmallerIsBetter"):
    return [entry(day, [bench(value * (1 + day % 3 / 500), unit, name)], tool) for day in range(20)]


def save(path, **suites):
    path.write_text("window.BENCHMARK_DATA = " + json.dumps({"lastUpdate": 1, "entries": suites}))
    return path


@pytest.fixture
def gate(tmp_path, call):
    def gate(history, head):
        (tmp_path / "head.json").write_text(json.dumps(head))
        return call(f"gate --history {history} head.json")[0]

    return gate


def test_a_file_or_a_folder_that_holds_it_gives_every_run(tmp_path):
    path = save(tmp_path / "data.js", Benchmark=steady())
    for place in (path, tmp_path):
        runs = list(read_folder(place, pytest.fail))
        assert [run.commit for run in runs] == list(map(commit, range(20)))
        assert runs[1].date.isoformat() == "2024-10-05T00:00:00+00:00"
        assert runs[1].rows[0].value == pytest.approx(0.01002)


def test_as_a_side_it_is_the_newest_commit_or_the_one_named(tmp_path):
    path = save(tmp_path / "data.js", Benchmark=[*steady(), entry(19, [bench(11)])])
    assert [run.commit for run in read_shards(path)] == [commit(19)] * 2
    assert read_run(tmp_path / "data.js#0000004").commit == commit(4)
    with pytest.raises(UsageError, match="no suite or commit 'fffffff'"):
        read_run(tmp_path / "data.js#fffffff")


@pytest.mark.parametrize(
    ("tool", "value", "status"),
    [
        ("customSmallerIsBetter", 10, 0),
        ("customSmallerIsBetter", 20, 1),
        ("customSmallerIsBetter", 5, 0),
        ("customBiggerIsBetter", 20, 0),
        ("customBiggerIsBetter", 5, 1),
    ],
)
def test_a_plain_head_takes_its_direction_from_the_history(tmp_path, gate, tool, value, status):
    path = save(tmp_path / "data.js", Benchmark=steady(unit="points", tool=tool))
    assert gate(path, [bench(value, "points")]) == status


@pytest.mark.parametrize(("mean", "status"), [(0.1, 0), (0.2, 1)])
def test_a_pytest_head_is_judged_by_its_mean_since_no_median_is_stored(
    tmp_path, gate, mean, status
):
    path = save(tmp_path / "data.js", Benchmark=steady(10, "iter/sec", "t.py::test_a", "pytest"))
    stats = {"median": 0.04, "mean": mean}
    head = {
        "machine_info": {"node": "runner", "python_version": "3.12.1"},
        "benchmarks": [{"name": "test_a", "fullname": "t.py::test_a", "stats": stats}],
    }
    assert gate(path, head) == status


@pytest.mark.parametrize(("nanoseconds", "status"), [(10_000, 0), (20_000, 1)])
def test_a_google_head_pairs_with_its_stored_runs(tmp_path, gate, nanoseconds, status):
    path = save(tmp_path / "data.js", Benchmark=steady(10, "us/iter", "BM_a", "googlecpp"))
    head = {
        "context": {"host_name": "runner"},
        "benchmarks": [{"name": "BM_a", "real_time": nanoseconds}],
    }
    assert gate(path, head) == status


def test_google_aggregates_are_no_rows(tmp_path):
    figures = {"a_mean": 3, "a_median": 2, "a_stddev": 1, "a_cv": None}
    benches = [bench(value, "s/iter", name) for name, value in figures.items()]
    (row,) = read_run(save(tmp_path / "data.js", B=[entry(0, benches, "googlecpp")])).rows
    assert (row.name, row.value, row.measurements[metrics.TIME].stddev) == ("a", 2, 1)


def test_suites_are_series_of_their_own_and_a_gate_needs_one(tmp_path, gate, call):
    path = save(tmp_path / "data.js", **{"C#/x86": steady(10), "Arm": steady(30)})
    series = json.loads(call(f"history {path} --format json")[1])["series"]
    assert [(each["runs"], each["changes"]) for each in series] == [(20, [])] * 2
    assert gate(path, [bench(30)]) == 2
    assert gate(tmp_path, [bench(30)]) == 2
    assert gate(f"{path}#Arm", [bench(30)]) == 0
    assert gate(f"{path}#C#/x86", [bench(30)]) == 1
    assert read_run(tmp_path / "data.js#Arm#0000003").rows[0].value == pytest.approx(0.03)


@pytest.mark.parametrize("days", [range(20, 25), range(-5, 0)])
def test_a_stored_pull_request_is_no_base(tmp_path, gate, days):
    url = "https://example.com/o/r/pull/7/commits/c"
    slow = [entry(day, [bench(20)], url=url) for day in days]
    path = save(tmp_path / "data.js", Benchmark=steady() + slow)
    assert gate(path, [bench(20.01)]) == 1
    assert read_run(path).commit == commit(19)


@pytest.mark.parametrize("value", [None, -1, "n/a"])
def test_a_bad_figure_costs_only_its_row(tmp_path, value):
    run = read_run(save(tmp_path / "data.js", B=[entry(0, [bench(value), bench(1, name="b")])]))
    assert [[each.name for each in kind] for kind in (run.skipped, run.rows)] == [["solve"], ["b"]]


@pytest.mark.parametrize(
    ("spread", "stddev"), [("± 2", 2), ("+/- 2", 2), ("2", 2), ("±5%", 0.5), ("8 to 12", None)]
)
def test_a_plain_range_is_a_spread(tmp_path, spread, stddev):
    (tmp_path / "a.json").write_text(json.dumps([bench(10, "s", range=spread, extra="text")]))
    (row,) = read_run(tmp_path / "a.json").rows
    assert row.measurements[row.metric].stddev == stddev


def test_a_report_of_it_is_a_history(tmp_path, call):
    slow = [entry(day, [bench(20)]) for day in range(20, 30)]
    path = save(tmp_path / "data.js", Benchmark=steady() + slow)
    assert call(f"report {path} -o page.html")[0] == 0
    assert commit(20)[:7] in (tmp_path / "page.html").read_text()


def test_a_file_of_one_run_is_no_history(tmp_path, gate):
    assert gate("head.json", [bench(1)]) == 2


@pytest.mark.parametrize("date", [1_700_000_000_000, 1_700_000_000, "2023-11-14T22:13:20Z"])
def test_a_date_may_be_in_seconds_too(tmp_path, date):
    path = save(tmp_path / "data.js", B=[entry(0, [bench(1)]) | {"date": date}])
    assert read_run(path).date.isoformat() == "2023-11-14T22:13:20+00:00"
