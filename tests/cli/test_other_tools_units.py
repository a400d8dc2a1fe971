import json

import pytest

from sycl_bench.live.subjects.commands import _recorded
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run


@pytest.fixture
def verdicts(tmp_path, call):
    def verdicts(base, head, options=""):
        for name, content in (("base.json", base), ("head.json", head)):
            (tmp_path / name).write_text(json.dumps(content))
        output = call(f"gate base.json head.json --format json {options}")[1]
        return {row["name"]: row["verdict"] for row in json.loads(output)["comparisons"]}

    return verdicts


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ("950 ns/iter", "2.85 us/iter", "slower"),
        ("1100 MB/s", "0.3 GB/s", "slower"),
        ("1 sec/iter", "3 sec/iter", "slower"),
        ("1 errors/s", "3 errors/s", "slower"),
        ("1024 KiB", "1 MiB", "same"),
        ("1 GB/s", "1 Gbit/s", "not-comparable"),
    ],
)
def test_sides_may_scale_their_units(verdicts, base, head, verdict):
    figures = (side.split() for side in (base, head))
    sides = ([{"name": "a", "value": value, "unit": unit}] for value, unit in figures)
    assert verdicts(*sides) == {"a": verdict}


def google(version, real_time, name="threaded"):
    """`version` None is a release that wrote none, and an empty one a build that knows none."""
    figures = {"cpu_time": 1000, "items_per_second": 5}
    return {
        "context": {"num_cpus": 8} | ({} if version is None else {"library_version": version}),
        "benchmarks": [
            {"name": "single", "threads": 1, "real_time": 1000, **figures},
            {"name": name, "threads": 8, "real_time": real_time, **figures},
        ],
    }


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (("v1.8.5", 125), ("v1.9.0", 1000), "not-comparable"),
        (("v1.9.0", 1000), ("v1.8.5", 500), "not-comparable"),
        ((None, 2000), ("1.9.1", 16000), "not-comparable"),
        (("", 125), ("v1.9.4-3-gabcdef12", 1000), "not-comparable"),
        ((None, 125), ("v1.8.5", 1000), "slower"),
        (("v1.9.0", 1000), ("v1.10.0", 8000), "slower"),
        (("", 1000), ("v1.9.0", 8000), "slower"),
    ],
)
def test_threaded_times_do_not_compare_across_google_benchmark_1_9(verdicts, base, head, verdict):
    assert verdicts(google(*base), google(*head)) == {"single": "same", "threaded": verdict}


@pytest.mark.parametrize(
    ("metric", "name", "versions", "verdict"),
    [
        ("cpu_time", "a", ("1.8.5", "1.9.0"), "same"),
        ("cpu_time", "a/process_time", ("1.8.5", "1.9.0"), "not-comparable"),
        ("items_per_second", "a", ("1.8.5", "1.9.4"), "same"),
        ("items_per_second", "a", ("1.9.4", "1.9.5"), "not-comparable"),
        ("items_per_second", "a/real_time", ("1.8.5", "1.9.4"), "not-comparable"),
        ("items_per_second", "a/real_time", ("1.8.5", "1.9.5"), "same"),
    ],
)
def test_other_threaded_figures_compare_where_they_kept_their_meaning(
    verdicts, metric, name, versions, verdict
):
    sides = (google(version, 1000, name) for version in versions)
    assert verdicts(*sides, f"--metric {metric}")[name] == verdict


def store_upgrade(folder, versions):
    """A run a day. The threaded time rises eightfold with release 1.9, and its code never does."""
    folder.mkdir()
    for day, version in enumerate(versions, 1):
        content = google(version, (125 if version < "v1.9" else 1000) + day / 100)
        content["context"]["date"] = f"2026-03-{day:02}T00:00:00+00:00"
        (folder / f"{day}.json").write_text(json.dumps(content))


@pytest.mark.parametrize("first", ["v1.8.5", ""])
def test_a_history_starts_a_series_where_a_threaded_time_changes_its_meaning(call, tmp_path, first):
    store_upgrade(tmp_path / "runs", [first] * 3 + ["v1.8.5"] * 3 + ["v1.9.0"] * 6)
    series = json.loads(call("history runs --format json")[1])["series"]
    assert sorted((each["name"], each["runs"], each["changes"]) for each in series) == [
        ("single", 12, []),
        ("threaded", 6, []),
        ("threaded", 6, []),
    ]


@pytest.mark.parametrize("runs_since", [1, 2, 5])
@pytest.mark.parametrize(("real_time", "status"), [(1000, 0), (4000, 1)])
def test_a_history_gate_goes_on_after_that_upgrade(call, tmp_path, runs_since, real_time, status):
    store_upgrade(tmp_path / "runs", ["v1.8.5"] * 8 + ["v1.9.0"] * runs_since)
    (tmp_path / "head.json").write_text(json.dumps(google("v1.9.0", real_time)))
    assert call("gate --history runs head.json")[0] == status


def test_a_saved_gate_on_commands_keeps_the_meaning_of_its_threaded_times(call, tmp_path):
    for side, content in (("base", google("v1.8.5", 125)), ("head", google("v1.9.0", 1000))):
        path = tmp_path / f"{side}.json"
        path.write_text(json.dumps(content))
        write_run(_recorded([read_run(path)] * 3), path)
    rows = json.loads(call("gate base.json head.json --format json")[1])["comparisons"]
    verdicts = {row["name"]: row["verdict"] for row in rows}
    assert verdicts == {"single": "same", "threaded": "not-comparable"}
