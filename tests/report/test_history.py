import json
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

from sycl_bench.report.history import as_json, as_text
from sycl_bench.report.html.history_page import history_page
from sycl_bench.results.formats.folder import read_folder
from tests.judge.history_runs import build_history, foreign, run, timed

STEPPED = [timed(day, 1.2 if day < 10 else 1.5) for day in range(20)]


def test_json_dates_a_change_by_the_first_run_after_it():
    _, kernel = json.loads(as_json(build_history(STEPPED)))["series"]
    (change,) = kernel["changes"]
    assert (kernel["name"], change["commit"]) == ("kernel[in_order=on]", "c10")
    assert (change["date"], change["ratio"]) == ("2025-01-11T00:00:00+00:00", pytest.approx(1.25))


def test_rising_throughput_is_drift_for_the_better():
    rates = enumerate(np.geomspace(10, 12, 50))
    runs = (foreign(day, rate, unit="GB/s", higher_is_better=True) for day, rate in rates)
    assert "drift              +20.0% better" in as_text(build_history(runs))


def test_too_few_runs_are_not_called_steady():
    text = as_text(build_history(STEPPED[:5]))
    assert "too few runs to find a change" in text
    assert "No change" not in text


def test_empty_runs_alone_say_so():
    assert "no figures to follow" in as_text(build_history([run(0, [])]))


@pytest.mark.parametrize("name", ["x" * 300, "漢字" * 90, "axis=value," * 30, "a\x1b[2J\n[red]b"])
def test_any_name_stays_whole_and_harmless_within_100_columns(name):
    text = as_text(build_history([foreign(0, 1, name)]))
    assert all(cell_len(line) <= 100 and line.isprintable() for line in text.split("\n"))
    assert name.replace("\x1b", r"\x1b").replace("\n", r"\n") in "".join(text.split())


def saved(name):
    return build_history(read_folder(Path(__file__).parents[1] / "data" / "noise" / name, print))


def test_a_jump_in_the_newest_run_is_shown_as_not_yet_confirmed():
    history = saved("history-tail")
    assert "996.3 us on 2025-01-12" in as_text(history)
    assert "not yet confirmed: the level is still 20.0 us" in as_text(history)
    (series,) = json.loads(as_json(history))["series"]
    assert (series["latest"], series["changes"]) == (pytest.approx(996.344e-6), [])
    assert series["unconfirmed"]["ratio"] == pytest.approx(50, rel=0.02)
    (finding,) = history_page(history).findings
    assert "996" in finding and "not yet confirmed" in finding


@pytest.mark.parametrize(
    ("values", "index"),
    [([1, 1, 1, 2], 3), ([1] * 9 + [2, 2], 9), ([1] * 9 + [2, 1], None), ([1] * 9 + [2] * 3, None)],
)
def test_a_jump_is_one_or_two_last_runs_off_the_level(values, index):
    (series,) = build_history(foreign(day, value) for day, value in enumerate(values)).series
    assert (series.jump.index if series.jump else None) == index


def test_each_interpreter_has_a_series_of_its_own():
    text = as_text(saved("history-two-pythons"))
    assert all(words in text for words in ("3.12", "1.00 ms", "3.9", "1.40 ms"))


def test_a_change_says_that_the_host_and_the_benchmarks_source_changed_with_it():
    text = as_text(saved("history-suite-changed"))
    assert "host lab-one -> lab-two; benchmark's source aaa111 -> bbb222" in text


def test_an_old_google_benchmark_date_has_its_place():
    assert "2015-03-17" in as_text(saved("google-slash-date"))
