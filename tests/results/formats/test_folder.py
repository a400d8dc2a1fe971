import os

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results.formats.folder import read_folder
from sycl_bench.results.formats.writer import write_run
from tests.judge.history_runs import timed


def save(path, run):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_run(run, path)


def read(folder):
    warnings = []
    return sorted(run.commit for run in read_folder(folder, warnings.append)), warnings


def test_runs_are_found_at_any_depth_and_in_a_pytest_benchmark_store(tmp_path):
    save(tmp_path / "a.json", timed(0, 1))
    save(tmp_path / "2025" / "march" / "no-suffix", timed(1, 1))
    save(tmp_path / ".benchmarks" / "Linux-CPython-3.11-64bit" / "0001_x.json", timed(2, 1))
    assert read(tmp_path) == (["c0", "c1", "c2"], [])


def test_hidden_folders_reports_and_second_names_are_passed_over_quietly(tmp_path):
    save(tmp_path / "a.json", timed(0, 1))
    save(tmp_path / ".git" / "b.json", timed(1, 1))
    (tmp_path / "report.html").write_text("<p>")
    (tmp_path / "latest.json").symlink_to("a.json")
    (tmp_path / "loop").symlink_to(".")
    assert read(tmp_path) == (["c0"], [])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text('{"benchmarks": ['), "truncated"),
        (lambda path: path.write_text(""), "empty"),
        (lambda path: save(path, timed(1, 1, date=None)), "no date"),
        (lambda path: path.symlink_to("gone"), "not a regular file"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_skipped(tmp_path, make, cause):
    save(tmp_path / "good.json", timed(0, 1))
    make(tmp_path / "bad.json")
    commits, (warning,) = read(tmp_path)
    assert commits == ["c0"]
    assert cause in warning.partition("bad.json: ")[2]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "no such folder"), ("notes.txt", "not a result"), ("", "no readable result")],
)
@pytest.mark.parametrize("may_be_empty", [False, True])
def test_a_folder_without_runs_is_a_usage_error(tmp_path, name, cause, may_be_empty):
    (tmp_path / "notes.txt").write_text("words")
    with pytest.raises(UsageError, match=cause):
        list(read_folder(tmp_path / name, print, may_be_empty))


def test_a_folder_with_nothing_to_read_may_be_empty(tmp_path):
    (tmp_path / ".gitkeep").touch()
    assert list(read_folder(tmp_path, print, as_base=True)) == []
    with pytest.raises(UsageError, match="no readable result"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("stdout_20250626.csv", "2025-06-26 00:00:00"),
        ("run-20250626_021610.csv", "2025-06-26 02:16:10"),
        ("2025-06-26T02:16.csv", "2025-06-26 02:16:00"),
        ("2025-06-26-build7.csv", "2025-06-26 00:00:00"),
        ("2025-06-26/build-20259999.csv", "2025-06-26 00:00:00"),
    ],
)
def test_a_file_that_records_no_date_is_dated_by_its_name(tmp_path, name, date):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("TestCase,Mean,Median,StdDev,Min,Max,Type\nA(x=1),2,2,1%,1,3,[CPU],[us]\n")
    (run,) = read_folder(tmp_path, print)
    assert str(run.date) == f"{date}+00:00"


def test_runs_of_one_date_follow_the_numbers_in_their_names(tmp_path):
    for number in (10, 2):
        save(tmp_path / f"run{number}.json", timed(0, 1, commit=f"c{number}"))
    assert [run.commit for run in read_folder(tmp_path, print)] == ["c2", "c10"]
