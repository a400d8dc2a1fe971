import json
import os
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sycl_bench.errors import UsageError
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.report import Format
from sycl_bench.report.comparison import render
from sycl_bench.report.comparison_report import describe
from sycl_bench.results import Failure, Library, Measurement, Route, RowId, Skip, Status, metrics
from sycl_bench.results.formats.content import MOST_BYTES
from sycl_bench.results.formats.reader import read_run, read_shards
from sycl_bench.results.formats.writer import document, write_run
from tests.saved_runs import SYSTEM, counted, row, run, timed

SAMPLE = Path(__file__).parents[2] / "data" / "format_1.json"


def full_run():
    fields = {
        "submissions": 400,
        "runtime": "2024.2.1",
        "note": "carries a buffer",
        "expected_route": Route(True, True),
    }
    further = {
        metrics.COMPLETION: Measurement(4.5e-6, ((3e-6, 4e-6), (5e-6, 6e-6))),
        metrics.MEAN: Measurement(3.0, ((2.0,), (4.0,))),
        metrics.figure("growth_bytes"): Measurement(-0.25),
    }
    return run(
        row("floor"),
        counted(1353.0, functions={"submit": 700.5}),
        row(fields=fields, further=further, no_handler=False, batch=1, share=0.5, provider="dpctl"),
        metric=metrics.INSTRUCTIONS,
        system=replace(SYSTEM, libc="glibc 2.36", libraries=(Library("/lib/libsycl.so", "ab"),)),
        commit="abc123",
        command="sycl-bench run",
        seed=7,
        shard=(1, 2),
        interrupted=True,
        skipped=(Skip(RowId.of_case({"case": "a", "events": None}), "no direct path"),),
        failures=(Failure(RowId.of_case({"case": "b"}), "signal 11", Status.CRASHED),),
    )


def saved(tmp_path, content):
    path = tmp_path / "run.json"
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("original", [full_run(), timed(1), replace(full_run(), rows=())])
def test_a_written_run_reads_back_exactly(tmp_path, original):
    path = tmp_path / "run.json"
    write_run(original, path)
    assert read_run(path) == replace(original, source=str(path))
    assert document(read_run(path)) == document(original)


def test_the_frozen_format_1_file_still_reads():
    frozen = read_run(SAMPLE)
    kernels = [each for each in frozen.rows if not each.id.is_floor]
    assert kernels and all(each.route and each.samples() and each.value > 0 for each in kernels)
    assert frozen.system.backend == "opencl" and frozen.date.tzinfo


def test_the_frozen_file_with_the_optional_keys_reads_whole():
    path = SAMPLE.with_name("format_1_level_zero.json")
    frozen, again = json.loads(path.read_text()), json.loads(json.dumps(document(read_run(path))))
    assert frozen["sycl_bench"].items() <= again["sycl_bench"].items()
    for old, new in zip(frozen["benchmarks"], again["benchmarks"], strict=True):
        assert (old["name"], old["params"]) == (new["name"], new["params"])
        assert old["extra_info"].items() <= new["extra_info"].items()


def test_pytests_file_of_our_suite_may_lack_data_and_hold_users_benchmarks(tmp_path):
    original = timed(1)
    content = document(original) | {"commit_info": {"id": "f00d", "dirty": False}}
    for benchmark in content["benchmarks"]:
        benchmark["fullname"] = f"test_cases.py::{benchmark['name']}"
        del benchmark["stats"]["data"]
    theirs = {"name": "test_mine", "params": {"case": "floor"}, "stats": {"median": 0.5}}
    content["benchmarks"].append(theirs)
    *ours, mine = read_run(saved(tmp_path, content)).rows
    assert tuple(ours) == original.rows
    assert (mine.name, mine.value, mine.id.is_floor) == ("test_mine", 0.5, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_windows_encodings_and_line_ends_read_the_same(tmp_path, encoding):
    path = tmp_path / "run.json"
    text = json.dumps(document(timed(1)), indent=1).replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    assert read_run(path).rows == timed(1).rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (b'{"benchmarks": [{"name": "a', "truncated JSON"),
        (b'{"benchmarks": [,]}', "invalid JSON.*line 1"),
        (b'{"name": "a package"}', "not a result file"),
        (b"[1, 2]", "not a result file"),
        (b"a,b\n1,2\n", "not a result file"),
        (b"\x89PNG\r\n\x1a\n", "not a result file"),
        (b"[" * 100_000, "nested deeper than the limit of 200"),
        (b'{"sycl_bench": {"format": 2}}', "format 2 is newer.*upgrade"),
        (b'{"sycl_bench": {"format": 1}}', "benchmarks: missing"),
        (b'{"sycl_bench": 1, "benchmarks": []}', "sycl_bench: expected an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_input_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(UsageError, match=f"bad.json: .*{cause}"):
        read_run(tmp_path / "bad.json")


@pytest.mark.parametrize(("time", "cause"), [(float("nan"), "NaN"), (-1.0, "negative")])
def test_a_bad_time_is_located(tmp_path, time, cause):
    content = document(timed(1))
    content["benchmarks"][2]["extra_info"]["samples"] = [[1e-6, time]]
    with pytest.raises(UsageError, match=rf"benchmarks\[2\].extra_info.samples\[0\]\[1\].*{cause}"):
        read_run(saved(tmp_path, content))
    content["benchmarks"][1]["stats"]["median"] = time
    with pytest.raises(UsageError, match=rf"benchmarks\[1\].stats.median: .*{cause}"):
        read_run(saved(tmp_path, content))


def test_a_row_given_twice_is_refused(tmp_path):
    with pytest.raises(UsageError, match="a second row named kernel"):
        read_run(saved(tmp_path, document(run(row(), row()))))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda rows, _: rows[1]["stats"].update(median=2e-5), "stats.median is 2e-05"),
        (lambda rows, _: rows[2]["extra_info"].update(completion=1.0), "completion is 1"),
        (lambda rows, _: rows[1]["extra_info"].update(instructions=9), "counts.runtime is 1353"),
        (lambda rows, _: rows.append(rows[1] | {"name": "copy"}), "have the same params"),
        (
            lambda rows, info: info["skipped"][0].update(params=rows[1]["params"]),
            "both measured and skipped",
        ),
        (
            lambda rows, info: info["failures"][0].update(params=rows[1]["params"]),
            "both measured and failed",
        ),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(tmp_path, damage, cause):
    content = document(full_run())
    damage(content["benchmarks"], content["sycl_bench"])
    with pytest.raises(UsageError, match=cause):
        read_run(saved(tmp_path, content))


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as stream:
        stream.truncate(MOST_BYTES + 1)
    with pytest.raises(UsageError, match="limit of 256 MiB"):
        read_run(path)


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[SAMPLE.read_bytes()], daemon=True).start()
    assert read_run(pipe).rows == read_run(SAMPLE).rows


def test_shards_are_found_in_nested_folders(tmp_path):
    for k, folder in enumerate(("job-1", "job-2/out", ".hidden"), 1):
        (tmp_path / folder).mkdir(parents=True)
        write_run(timed(k, shard=(k, 3)), tmp_path / folder / "run.json")
    (tmp_path / "log.txt").write_text("not a result")
    assert [shard.shard for shard in read_shards(tmp_path)] == [(1, 3), (2, 3)]


def test_an_absent_path_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no"):
        read_shards(tmp_path)
    with pytest.raises(UsageError, match="absent: No such file"):
        read_shards(tmp_path / "absent")
    with pytest.raises(UsageError, match="is a folder"):
        read_run(tmp_path)


def slots(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from slots(node[key])


SHAPES = [
    document(full_run()),
    document(timed(1, processes=2, rounds=1)),
    {"benchmarks": [{"name": "a", "stats": {"median": 1.0, "stddev": 0.1, "rounds": 5}}]},
    {"context": {"date": ""}, "benchmarks": [{"name": "a", "real_time": 1, "time_unit": "s"}] * 3},
    {"results": [{"label": "a", "value": 1, "unit": "ms", "stddev": 0}], "date": "2025-01-01"},
]
ODD = [None, True, 0, -1, 1e-29, 1e29, 1e308, 10**400, float("nan"), "", "\x1b", [], [[]], {}]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.sampled_from(SHAPES), st.integers(0, 1000), st.sampled_from(ODD))
def test_any_one_damaged_value_ends_in_a_message_or_a_report(tmp_path_factory, shape, slot, odd):
    folder = tmp_path_factory.getbasetemp()
    clean = read_run(saved(folder, shape))
    content = json.loads(json.dumps(shape))
    every = list(slots(content))
    node, key = every[slot % len(every)]
    node[key] = odd
    with suppress(UsageError):
        damaged = read_run(saved(folder, content))
        for sides in (([clean], [damaged]), ([damaged], [clean])):
            outcome = compare_runs(*sides, Policy())
            assert all("\x1b" not in render(describe(outcome), format) for format in Format)


@pytest.mark.parametrize(("unit", "scale"), [("MB/s", 1e-3), ("ns/op", 1e-9)])
def test_a_command_saved_in_its_own_unit_pairs_with_a_new_run(tmp_path, unit, scale):
    content = json.loads(SAMPLE.with_name("format_1_command.json").read_text())
    figure = content["benchmarks"][0]["extra_info"]["by_process"][0]
    figure |= {"name": "value", "unit": unit, "value": 5, "samples": [5]}
    (old,) = read_run(saved(tmp_path, content)).rows
    (new,) = read_run(saved(tmp_path, [{"name": "a", "value": 5, "unit": unit}])).rows
    assert old.metric == new.metric
    assert old.value == old.samples(old.metric)[0][0] == pytest.approx(5 * scale)
