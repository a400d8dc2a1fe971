import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results import Measurement
from sycl_bench.results.formats.reader import read_run

CSV = (Path(__file__).parents[2] / "data" / "compute_benchmarks.csv").read_text()


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return read_run(tmp_path / "file")

    return read


def figure(row):
    return row.measurements[row.metric]


def pytest_row(name, module="a.py", **stats):
    return {"name": name, "fullname": f"{module}::{name}", "stats": {"median": 2.0} | stats}


def test_pytest_benchmark_gives_its_host_date_and_commit(read):
    run = read(
        {
            "machine_info": {"node": "box"},
            "commit_info": {"id": "c0ffee"},
            "datetime": "2015-08-15T00:01:46",
            "benchmarks": [pytest_row("test_a", stddev=0.5, rounds=9, data=[1.0, 2.0])],
        }
    )
    assert (run.system.device, run.commit) == ("box", "c0ffee")
    assert run.date == datetime(2015, 8, 15, 0, 1, 46, tzinfo=UTC)
    (row,) = run.rows
    assert figure(row) == Measurement(2.0, (), 0.5, 9)


def test_tests_of_one_name_are_told_apart_by_module(read):
    rows = [pytest_row("test_a"), pytest_row("test_a", "b.py"), pytest_row("test_b")]
    names = [row.name for row in read({"benchmarks": rows}).rows]
    assert names == ["a.py::test_a", "b.py::test_a", "test_b"]


def google(*entries):
    benchmarks = [{"name": n, "real_time": t, "time_unit": "us"} | more for n, t, more in entries]
    return {"context": {"date": "2018-06-13 13:02:42"}, "benchmarks": benchmarks}


def test_old_google_aggregates_are_known_by_their_suffix_alone(read):
    names = ("a", "a", "a", "a_mean", "a_median", "a_stddev", "running_mean")
    run = read(google(*((n, t, {}) for n, t in zip(names, (1, 2, 9, 4, 2, 3, 7), strict=True))))
    found = [(row.name, row.value, figure(row).repetitions) for row in run.rows]
    assert found == [("a", pytest.approx(2e-6), 3), ("running_mean", pytest.approx(7e-6), 1)]


def test_a_google_file_of_aggregates_only_gives_one_row(read):
    kinds = {"mean": 5, "median": 4, "stddev": 1, "cv": float("nan")}
    shared = {"run_type": "aggregate", "run_name": "a", "repetitions": 9}
    entries = ((f"a_{k}", t, shared | {"aggregate_name": k}) for k, t in kinds.items())
    (row,) = read(google(*entries)).rows
    assert (row.value, figure(row).stddev, figure(row).repetitions) == pytest.approx(
        (4e-6, 1e-6, 9)
    )


def test_google_errors_and_skips_are_no_figures(read):
    broken = {"error_occurred": True, "error_message": "no GPU"}
    run = read(google(("a", 0, broken), ("b", 0, {"skipped": True, "skip_message": "later"})))
    assert (run.rows, run.failures[0].message, run.skipped[0].message) == ((), "no GPU", "later")


@pytest.mark.parametrize(
    "date", ["2015-03-17 18:40:25", "2015/03/17-18:40:25", "03/17/15 18:40:25"]
)
def test_every_date_that_google_benchmark_has_written_is_read(read, date):
    run = read({"context": {"date": date}, "benchmarks": []})
    assert run.date == datetime(2015, 3, 17, 18, 40, 25, tzinfo=UTC)


def test_a_negative_google_time_is_refused(read):
    with pytest.raises(UsageError, match=r"benchmarks\[0\].real_time: -1 is negative"):
        read(google(("a", -1, {})))


def test_intel_ci_is_decoded_twice_and_a_rate_is_higher_is_better(read):
    results = [
        {"label": "submit", "value": 18.0, "unit": "\N{GREEK SMALL LETTER MU}s"},
        {"label": "sum", "value": 800, "unit": "bw GB/s", "lower_is_better": True},
        {"label": "score", "value": 3, "unit": "MMS/CTT", "lower_is_better": False},
        {"label": "broken", "value": 0, "unit": "ms", "passed": False},
    ]
    run = read(json.dumps(json.dumps({"results": results, "name": "PVC", "git_hash": "abc"})))
    assert [row.metric.higher_is_better for row in run.rows] == [False, True, True]
    assert (run.rows[0].value, run.rows[0].metric.unit) == (pytest.approx(18e-6), "s")
    assert (run.failures[0].name, run.system.device, run.commit) == ("broken", "PVC", "abc")


def test_an_empty_intel_ci_run_is_a_run(read):
    run = read({"results": [], "name": "PVC", "date": "2025-04-08T01:35:49+00:00"})
    assert (run.rows, run.date.day) == ((), 8)


def test_compute_benchmarks_keeps_time_instructions_and_rates_apart(read):
    rows = read(CSV).rows
    assert [(row.name, row.metric.unit, row.metric.higher_is_better) for row in rows] == [
        ("SubmitKernel(api=sycl Ioq=0 NumKernels=10)", "s", False),
        ("SubmitKernel(api=ur Ioq=1 NumKernels=10) [hw instructions]", "count", False),
        ("SubmitKernel(api=ur Ioq=1 NumKernels=10)", "s", False),
        ("VectorSum(api=sycl size=512) [GPU, bw]", "GB/s", True),
    ]
    assert [row.value for row in rows] == pytest.approx([19.5e-6, 91000, 12.125e-6, 801.5])
    assert (figure(rows[0]).stddev, rows[0].note) == (
        pytest.approx(1e-6),
        "per batch of 10 kernels",
    )


EUROPEAN = CSV.replace(",", ";").replace(".", ",")
RESAVED = {
    "crlf": CSV.replace("\n", "\r\n"),
    "banners": f'Running "on Intel(R) Xeon, 2 cores\n\n{CSV}Driver: 25.22\n'.replace(
        "[us]\nTest", "[us]\nIntel(R) Graphics\nTest"
    ),
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("91000,000", "91.000,000"),
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "padded header": CSV.replace("Type", "Type,"),
    "no-break spaces": CSV.replace(" Ioq", "\N{NO-BREAK SPACE}Ioq"),
    "no last newline": CSV.rstrip(),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", RESAVED)
def test_a_csv_saved_again_reads_the_same(read, form, encoding):
    assert read(RESAVED[form], encoding).rows == read(CSV).rows


def test_a_repeated_name_is_numbered_and_a_comma_in_a_name_is_kept(read):
    line = "Copy(size=1,2),1.0,{},1.0%,1.0,9.0,[CPU],[ns]\n"
    text = CSV.splitlines(keepends=True)[0] + "".join(map(line.format, (1, 2, 3)))
    names = [row.name for row in read(text).rows]
    assert names == ["Copy(size=1,2)", "Copy(size=1,2) #2", "Copy(size=1,2) #3"]


def test_a_status_in_place_of_figures_is_a_failure_or_a_skip(read):
    run = read(f"{CSV}A(x=1),ERROR\nB(x=1),NO_SUPPORT\n")
    assert (run.failures[0].name, run.skipped[0].name) == ("A(x=1)", "B(x=1)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV[:-4], "line 7: .*truncated"),
        (CSV[: CSV.index("801.5") + 2], "line 7: .*truncated"),
        (CSV[: CSV.index("VectorSum") + 3], "line 7: .*truncated"),
        (CSV[: CSV.index("Submit")], "no row"),
        (CSV.replace("VectorSum(api=sycl size=512)", ""), "line 7: .*needs both a TestCase"),
        (CSV.replace("19.500", "nan"), "line 2: median 'nan' is not a number"),
        (CSV.replace("19.500", "-19.5"), "line 2: median '-19.5' is negative"),
        (EUROPEAN.replace("19,500", "19.5"), "line 2: median '19.5'.*decimal mark"),
    ],
    ids=range(8),
)
def test_a_damaged_csv_names_the_line(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(text)


HEADER = "TestCase,Mean,Median,StdDev,Min,Max,Type\n"
TIMED = "A(x=1),2.500,2.000,4.00%,1.000,9.000,[CPU],[us]\n"
TABLE = """\
Driver: 25.22
    TestCase       Mean     Median     StdDev        Min        Max   Type   Label [unit]
      A(x=1)      2.500      2.000      4.00%      1.000      9.000  [CPU]           [us]
                  7.000      7.000      0.00%      7.000      7.000  [GPU]     bw [GB/s]
individual results: [ 1 2 9 ]
      B(x=1)                NO_SUPPORT (API)
      C(x=1)                      VERIF_FAIL
"""


@pytest.mark.parametrize(
    "text",
    [
        TIMED,
        TIMED.replace(",", ";"),
        "Median [us],TestCase\n2.0,A(x=1)\n",
        "Notes,Unit,Test Case,Median\n[old],us,A(x=1),2\n",
        HEADER.replace("Type", "Type,Notes") + TIMED.replace("]\n", "],again\n"),
        HEADER.replace("Type", "Type,Label [unit],Notes") + TIMED.replace("]\n", "],[rerun]\n"),
        HEADER + TIMED.replace("2.500", "inf").replace("4.00%", "-nan%").replace("9.000", "n/a"),
        f"{HEADER}A(x=1),,,,,,\r          \r{TIMED}",
        f"./bench --test=A --csv\nNext, test case\nChecks,NOT FAILED\n{HEADER}{TIMED}",
        "| TestCase | Median | Label [unit] |\n|---|---|---|\n| A(x=1) | 2.000 | [us] |\n",
    ],
    ids=range(10),
)
def test_columns_go_by_their_header_and_only_the_median_must_be_a_number(read, text):
    run = read(text)
    assert [(each.name, each.value) for each in run.entries] == [("A(x=1)", 2e-6)]


def test_the_aligned_table_reads_like_the_csv(read):
    run = read(TABLE)
    assert run.rows[0] == read(HEADER + TIMED).rows[0]
    assert [each.name for each in run.entries] == ["B(x=1)", "A(x=1)", "A(x=1) [GPU, bw]", "C(x=1)"]
    assert run.failures[0].message == "VERIF_FAIL"


@pytest.mark.parametrize(
    "line",
    ["B,ERROR,ERROR\n", "--test=B --x=1,CRASH,CRASH\n", "B(x=1),KERNEL_BUILD_ERROR\n", "B(),,,\r"],
)
def test_a_failure_is_kept_whatever_its_name_and_status(read, line):
    assert len(read(HEADER + TIMED + line).failures) == 1


def test_a_failure_holds_its_place_among_rows_of_one_name(read):
    counted = TIMED.replace("[us]", "hw instructions [count]")
    run = read(f"{HEADER}A(x=1),ERROR\n{counted}{TIMED}")
    assert [each.name for each in run.failures] == ["A(x=1) [hw instructions]", "A(x=1)"]
    assert [each.name for each in run.rows] == ["A(x=1) [hw instructions] #2", "A(x=1) #2"]


def test_a_comma_that_may_mark_decimals_or_thousands_is_refused(read):
    with pytest.raises(UsageError, match="may mark decimals or thousands"):
        read(HEADER + 'A(x=1),"17,512","17,272",2.92%,"16,804","41,377",[CPU],[us]\n')


def test_a_legacy_encoding_is_refused_only_where_it_spoils_a_name_or_a_unit(read):
    assert read(f"Intel\N{REGISTERED SIGN} Xeon\n{CSV}", "cp1252").rows == read(CSV).rows
    with pytest.raises(UsageError, match="save the file as UTF-8"):
        read(CSV.replace("[us]", "[\N{MICRO SIGN}s]"), "cp1252")


@pytest.mark.parametrize(
    ("label", "higher", "percent"),
    [
        *((f"[{unit}]", True, 3) for unit in ("GB/s", "GFLOPS", "TOPS", "M keys/sec", "fps")),
        *((f"[{unit}]", False, 3) for unit in ("ns", "clk", "uJ", "W", "%", "loops", "ns/op")),
        ("hw instructions [count]", False, 0.5),
        ("[instructions/s]", True, 3),
    ],
)
def test_direction_and_threshold_follow_the_unit(read, label, higher, percent):
    (row,) = read(HEADER + TIMED.replace("[us]", label)).rows
    assert (row.metric.higher_is_better, row.metric.threshold_percent) == (higher, percent)


def further(row):
    return {
        m.name: (value, m.higher_is_better if m.direction_is_known else None)
        for m, value in row.figures.items()
    }


def test_googles_cpu_time_and_counters_are_figures_with_a_direction_only_if_it_defines_them(read):
    counters = {"items_per_second": 5, "FooRate": 6, "FooInvRate": 7, "cache_miss_rate": 8}
    unused = {"iterations": 10, "threads": 1, "label": "x", "broken": float("nan")}
    (row,) = read(google(("a", 2, {"cpu_time": 1} | counters | unused))).rows
    assert further(row) == {
        "cpu_time": (1e-6, False),
        "items_per_second": (5, True),
        "FooRate": (6, None),
        "FooInvRate": (7, None),
        "cache_miss_rate": (8, None),
    }


def test_pytests_statistics_and_extra_info_are_figures(read):
    benchmark = pytest_row("a", min=1.0, ops=0.5) | {"extra_info": {"gflops": 9, "gpu": "x"}}
    (row,) = read({"benchmarks": [benchmark]}).rows
    assert further(row) == {"min": (1, False), "ops": (0.5, True), "gflops": (9, None)}


@pytest.mark.parametrize(
    "entries",
    [
        [("a", 9, {"family_index": 7}), ("a", 1, {"family_index": 3})],
        [("a", 1, {"repetition_index": 0}), ("a", 9, {"repetition_index": 0})],
        [(name, time, {}) for time in (1, 9) for name in ("a", "a", "a_mean", "a_stddev")],
    ],
    ids=["interleaved", "no family_index", "old schema"],
)
def test_google_namesakes_are_numbered_in_the_order_of_registration(read, entries):
    rows = read(google(*entries)).rows
    assert [(row.name, round(row.value * 1e6)) for row in rows] == [("a", 1), ("a #2", 9)]


def test_one_failed_repetition_fails_its_benchmark_and_not_its_namesake(read):
    first, second = {"family_index": 0}, {"family_index": 1}
    broken = first | {"error_occurred": True, "error_message": None}
    run = read(google(("a", 1, first), ("a", None, broken), ("a", 9, second)))
    assert [each.name for each in (*run.failures, *run.rows)] == ["a", "a #2"]


def test_a_failed_intel_row_needs_no_value(read):
    results = [{"label": "a", "value": None, "passed": False}, {"label": "a", "value": 1}]
    run = read({"results": results})
    assert [each.name for each in (*run.failures, *run.rows)] == ["a", "a #2"]


def test_intels_placeholders_are_not_known_and_a_rows_hash_is_its_source(read):
    results = [{"label": "a", "value": 1, "git_hash": "aaa", "stddev": "n/a", "unit": None}]
    run = read({"results": results, "hostname": "Unknown", "compute_runtime": "unknown", "date": 5})
    assert (run.system.host, run.system.driver_version, run.rows[0].source_version) == (
        "",
        "",
        "aaa",
    )


def test_a_byte_that_was_no_text_in_a_param_refuses_no_file(read):
    params = {"path": "caf\udce9", "face": "\N{GRINNING FACE}", "escape": "\\udce9"}
    (row,) = read({"benchmarks": [pytest_row("test_a") | {"params": params}]}).rows
    assert row.params == params | {"path": "caf\N{REPLACEMENT CHARACTER}"}
