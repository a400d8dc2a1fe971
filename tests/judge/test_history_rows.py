"""Rows of a history that failed, or that share their name with another program's."""

import json
from dataclasses import replace

import pytest

from sycl_bench.cli.history import chosen_history
from sycl_bench.errors import Exit, UsageError
from sycl_bench.judge.policy import Policy
from sycl_bench.report.history import as_json, as_text
from sycl_bench.report.html.history_page import history_page
from sycl_bench.results import Failure, RowId, Status
from sycl_bench.results.patterns import RowFilter
from tests.judge.history_runs import build_history, foreign, noisy, on, run
from tests.saved_runs import other, told
from tools.made_up import gate_in_memory


def found(past, head, **policy):
    outcome = gate_in_memory(past, head, Policy(**policy))
    return {each.id.name: each.verdict for each in outcome.comparisons}


def programs(day, first=1.0, second=5.0):
    return [
        replace(foreign(day + late, value), program=program, commit=f"c{day}")
        for program, value, late in (("first", first, 0), ("second", second, 0.1))
    ]


def two_programs(nights):
    return [each for day, x in enumerate(noisy([1] * nights)) for each in programs(day, x, 5 * x)]


def test_two_programs_benchmarks_of_one_name_have_a_series_each():
    history = build_history(two_programs(12))
    assert [(each.name, round(each.points[-1].value)) for each in history.series] == [
        ("first::bench", 1),
        ("second::bench", 5),
    ]
    policy = Policy(rows=RowFilter(("second::*",)))
    assert [s.name for s in chosen_history(two_programs(12), policy).series] == ["second::bench"]


def test_a_slowdown_in_one_program_is_not_hidden_by_its_namesake():
    verdicts = found(two_programs(20), programs(20, first=2.0))
    assert verdicts == {"first::bench": "slower", "second::bench": "same"}


def test_head_tells_the_programs_apart_on_the_second_night():
    assert found(two_programs(1), programs(1)).keys() == {"first::bench", "second::bench"}


def test_a_series_goes_on_when_its_program_is_renamed():
    runs = [replace(foreign(day, 1), program=f"bench-{day // 4}") for day in range(12)]
    assert [(each.name, len(each.points)) for each in build_history(runs).series] == [("bench", 12)]


def night(day, b="measured"):
    rows = [other("a", 1), other("b", 1)]
    failure = Failure(RowId.of_benchmark("b"), "no memory", Status.CRASHED)
    failures = (failure,) if b == "failed" else ()
    return run(day, rows[: 2 if b == "measured" else 1], tool="other", failures=failures)


def nights(*last):
    return [night(day, b) for day, b in enumerate(["measured"] * 12 + list(last))]


@pytest.mark.parametrize("recovered", [False, True])
def test_a_history_lists_its_failed_rows_in_every_format(recovered):
    history = build_history(nights("failed", "failed", "measured" if recovered else "absent"))
    since = "measured again since" if recovered else "not measured since"
    assert f"b: in 2 runs, last on 2025-01-14, and {since}: no memory" in as_text(history)
    (failed,) = json.loads(as_json(history))["failures"]
    assert (failed["name"], failed["runs"], failed["measured_since"]) == ("b", 2, recovered)
    page = history_page(history)
    assert "no memory" in str(page.sections) and bool(page.warnings) != recovered


def test_a_row_that_only_ever_failed_can_be_chosen_and_left_out():
    runs = [night(day, "failed") for day in range(3)]
    assert chosen_history(runs, Policy(rows=RowFilter(("b",)))).failures
    assert not chosen_history(runs, Policy(rows=RowFilter(("a",)))).failures


def test_a_row_that_failed_last_night_does_not_vanish_from_the_gate():
    outcome = told(gate_in_memory(nights("failed"), [night(13, "absent")], Policy()))
    assert "no memory" in str(outcome.comparisons) and outcome.exit_status is Exit.FINE
    assert found(nights("failed", "absent"), [night(14, "absent")]) == {"a": "same"}
    assert found(nights("failed"), [night(13, "failed")]) == {"a": "same", "b": "failed"}
    assert found(nights("failed"), [night(13)]) == {"a": "same", "b": "same"}


def test_a_misspelt_metric_is_refused_on_the_first_night_too():
    with pytest.raises(UsageError, match="--metric tmie"):
        found([], [night(0)], metric_name="tmie")


def test_a_change_names_the_kernel_that_changed_with_it_and_may_be_coloured():
    runs = [
        on(foreign(day, value), machine=(("kernel", "6.8" if day < 10 else "6.11"),))
        for day, value in enumerate(noisy([1] * 10 + [2] * 10))
    ]
    history = build_history(runs)
    assert "kernel 6.8 -> 6.11" in as_text(history)
    coloured = as_text(history, coloured=True)
    assert coloured.replace("\x1b[1;31mslower\x1b[0m", "slower") == as_text(history) != coloured
