"""Folders whose files are told apart by their names, and the arguments for a partial rerun."""

import json
import re
import shlex

import pytest

from tests.judge.history_runs import noisy
from tests.judge.test_sites import document, launch


def save(path, day, hour=0, python="3.11.9", branch=None, **seconds):
    benchmarks = [
        {"name": name, "fullname": f"t.py::{name}", "stats": {"median": value, "mean": value}}
        for name, value in seconds.items()
    ]
    content = {
        "machine_info": {"python_implementation": "CPython", "python_version": python},
        "commit_info": {"id": f"{day:040x}", "branch": branch},
        "datetime": f"2026-01-{day:02}T{hour:02}:00:00+00:00",
        "benchmarks": benchmarks,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def save_base(folder, gate, names, **options):
    for day in range(1, 5) if "history" in gate else [1]:
        below = f"2026-01-{day:02}T0300-{1234 + day}" if "history" in gate else ""
        for hour, name in enumerate(names):
            save(folder / "base" / below / name, day, hour, a=1, **options)


gates = pytest.mark.parametrize("gate", ["gate base head", "gate --history base head"])


@gates
@pytest.mark.parametrize(
    ("names", "status"),
    [
        (("numpy1.json", "numpy2.json"), 1),
        (("gcc-12/result.json", "gcc-13/result.json"), 1),
        (("3.11.json", "3.12.json"), 1),
        (("1.json", "2.json"), 0),
        (("run1.json", "run2.json"), 0),
        (("bench.json", "bench-retry.json"), 0),
        (("0001_a1b2c3d4e5_20260105_030000.json", "0002_a1b2c3d4e5_20260105_040000.json"), 0),
    ],
)
def test_names_tell_jobs_from_attempts(call, tmp_path, gate, names, status):
    save_base(tmp_path, gate, names)
    for hour, (name, value) in enumerate(zip(names, (3, 1), strict=True)):
        save(tmp_path / "head" / name, 9, hour, a=value)
    assert call(gate)[0] == status


@gates
def test_a_folder_that_lacks_a_job_cannot_pass_and_a_retry_joins_its_job(call, tmp_path, gate):
    save_base(tmp_path, gate, ["old.json", "new.json"])
    save(tmp_path / "head/old.json", 9, a=1)
    status, output, _ = call(gate)
    assert status == 3 and "no results on new" in output
    save(tmp_path / "head/new.json", 9, a=1.06)
    assert call(gate)[0] == 3
    save(tmp_path / "head/new-2.json", 9, 1, a=1)
    assert call(gate)[0] == 0


@gates
def test_one_job_of_a_matrix_is_gated_by_naming_its_file(call, tmp_path, gate):
    for python in ("3.11.9", "3.12.4", "3.13.1"):
        save_base(tmp_path, gate, [f"{python}.json"], python=python)
    save(tmp_path / "head/3.11.9.json", 9, a=1)
    assert (call(gate)[0], call(f"{gate}/3.11.9.json")[0]) == (3, 0)


@gates
@pytest.mark.parametrize("folder", ["build-{}", "v1.{}", "nightly{}/linux"])
def test_jobs_are_told_apart_whatever_a_commits_folder_is_called(call, tmp_path, gate, folder):
    def save_jobs(side, day, *seconds):
        for job, value in enumerate(seconds, 1):
            save(tmp_path / side / folder.format(day) / f"job-{job}.json", day, a=value)

    for day in range(1, 5):
        save_jobs("base", day, 2, 1)
    for seconds, status in (((2,), 3), ((2, 1), 0), ((2, 2), 1)):
        save_jobs("head", 9, *seconds)
        assert call(gate)[0] == status


@gates
def test_a_topic_branch_is_not_its_own_base(call, tmp_path, gate):
    for day in range(1, 12):
        branch, seconds = ("main", 1) if day < 5 else ("topic", 2)
        save(tmp_path / f"base/{day}.json", day, branch=branch, a=seconds)
    for seconds, status in ((2, 1), (1, 0)):
        save(tmp_path / "head/1.json", 12, branch="topic", a=seconds)
        found, output, _ = call(gate)
        assert found == status and "other branches" in output


def test_an_accepted_move_is_not_called_small(call, tmp_path):
    save(tmp_path / "base.json", 1, a=1)
    save(tmp_path / "head.json", 2, a=1.25)
    (tmp_path / "rules.toml").write_text('[[rows]]\nmatch = "a"\naccept = 30\nreason = "checks"')
    status, output, _ = call("gate base.json head.json --config rules.toml")
    assert status == 0 and "1 accepted" in output and "small move" not in output


def test_profiles_of_different_commands_are_no_attempts(call, tmp_path):
    for side, factor in (("base", 1), ("head", 2)):
        (tmp_path / side).mkdir()
        for number, (script, count) in enumerate((("small.py", 100), ("large.py", 1000))):
            text = document(launch(factor * count), command=("python", f"/{side}/{script}"))
            (tmp_path / side / f"{number}.json").write_text(text)
    assert call("gate base head")[0] == 1
    for steps in (100, 10):
        text = document(launch(steps), command=("./solver", "--steps", str(steps)))
        (tmp_path / f"{steps}.json").write_text(text)
    assert call("gate 100.json 10.json")[0] == 3


def test_five_runs_a_side_on_a_quiet_machine_pass_and_catch_a_tenth(call, tmp_path):
    for seed, (side, factor) in enumerate((("base", 1), ("head", 1), ("slow", 1.12))):
        for hour in range(5):
            values = noisy([factor] + [1] * 19, noise=0.015, seed=10 * seed + hour)
            rows = {f"r{row}": value for row, value in enumerate(values)}
            save(tmp_path / side / f"{hour}.json", 1 + seed, hour, **rows)
    assert (call("gate base head")[0], call("gate base slow")[0]) == (0, 1)


def test_the_undecided_rows_are_listed_for_pytest_and_a_rerun_of_them_decides(call, tmp_path):
    save(tmp_path / "base.json", 1, **{"a[x y]": 1, "b": 1})
    save(tmp_path / "head/1.json", 2, **{"a[x y]": 1.08, "b": 1})
    next_step = call("gate base.json head")[1].split("\n\n")[-1]
    assert next_step.startswith("To decide") and "results.\nThat attempt" in next_step
    assert shlex.split(next_step.splitlines()[-1]) == ["pytest", "t.py::a[x y]"]
    save(tmp_path / "head/2.json", 2, 1, **{"a[x y]": 1})
    status, output, _ = call("gate base.json head --format json")
    assert status == 0 and "rerun" not in json.loads(output)


def test_googles_filter_matches_only_the_undecided_rows(call, tmp_path):
    names = ["BM<int*>/1.5", "BM<int*>/1.50", "BM<int>/1x5"]
    for side, first in (("base", 100), ("head", 108)):
        rows = [{"name": n, "real_time": first if n == names[0] else 100} for n in names]
        content = {"context": {"executable": "build/bench"}, "benchmarks": rows}
        (tmp_path / f"{side}.json").write_text(json.dumps(content))
    (rerun,) = json.loads(call("gate base.json head.json --format json")[1])["rerun"]
    pattern = rerun["arguments"][0].removeprefix("--benchmark_filter=")
    assert rerun["program"] == "bench" and [n for n in names if re.search(pattern, n)] == names[:1]


def test_a_stored_run_with_a_faulty_row_is_named_and_skipped(call, tmp_path):
    save(tmp_path / "head.json", 9, a=1, b=1)
    save(tmp_path / "runs/bad.json", 2, a=1, b="fast")
    assert call("gate --history runs head.json")[0] == 2
    save(tmp_path / "runs/good.json", 1, a=1, b=1)
    status, _, errors = call("gate --history runs head.json")
    assert status == 0 and "bad.json" in errors
