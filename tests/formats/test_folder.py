import os

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.formats.folder import read_folder
from sycl_bench.formats.writer import write_run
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
    [("absent", "no such folder"), ("notes.txt", "not a folder"), ("", "no readable result")],
)
def test_a_folder_without_runs_is_a_usage_error(tmp_path, name, cause):
    (tmp_path / "notes.txt").write_text("words")
    with pytest.raises(UsageError, match=cause):
        read(tmp_path / name)
