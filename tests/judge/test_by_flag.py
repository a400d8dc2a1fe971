import pytest

from sycl_bench.errors import UsageError
from sycl_bench.judge import by_flag
from sycl_bench.judge.policy import Policy
from sycl_bench.results import metrics
from tests.saved_runs import counted, run, timed, told, verdicts


def compare_by_flag(*arguments):
    return told(by_flag.compare_by_flag(*arguments))


def test_the_ratio_is_on_over_off_and_the_flag_leaves_the_name():
    outcome = compare_by_flag(timed(1), "no_handler", Policy())
    (comparison,) = outcome.comparisons
    assert comparison.name == "kernel[scheduler_bypass=on,in_order=on,events=off]"
    assert comparison.verdict == "faster"
    assert comparison.ci[0] < 1.2 / 1.32 < comparison.ci[1] < 0.93
    assert "1 of its rows" in " ".join(outcome.notes)


def test_an_instruction_run_is_compared_on_its_counts():
    counts = run(counted(1050), counted(1350, no_handler=False), metric=metrics.INSTRUCTIONS)
    (comparison,) = compare_by_flag(counts, "no_handler", Policy()).comparisons
    assert (comparison.ratio, comparison.verdict) == (0.8, "faster")


def test_one_process_is_inconclusive():
    outcome = compare_by_flag(timed(1, processes=1), "no_handler", Policy())
    assert verdicts(outcome) == ["inconclusive"]


def test_a_flag_measured_one_way_says_so():
    assert "both on and off" in compare_by_flag(timed(1), "events", Policy()).notes[-1]


def test_an_unknown_flag_and_another_tools_file_are_refused():
    with pytest.raises(UsageError, match="did you mean no_handler"):
        compare_by_flag(timed(1), "no_handlr", Policy())
    with pytest.raises(UsageError, match="from Google Benchmark"):
        compare_by_flag(run(tool="Google Benchmark"), "events", Policy())
