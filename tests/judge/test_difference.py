import random
import re
from dataclasses import replace

import pytest

from sycl_bench.judge.by_flag import compare_by_flag
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import Measurement, metrics
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run
from tests.saved_runs import counted, itemised, run, told


def entry(base, head, percent=None):
    old, new = (run(each, metric=metrics.INSTRUCTIONS) for each in (base, head))
    (only,) = told(compare_runs([old], [new], Policy(percent))).comparisons
    return only


def test_what_grew_comes_first_then_what_shrank_and_headers_are_marked():
    base = itemised({"a": 500, "b": 300, "c": 50, "gone": 5}, headers={"h": 10})
    head = itemised({"a": 510, "b": 290, "c": 50, "d": 100}, headers={"h": 30})
    assert entry(base, head).details == (
        "+100 d (not in base)",
        "+20 h (header)",
        "+10 a",
        "-10 b",
        "-5 gone (not in head)",
    )
    assert entry(head, base).details[0] == "-100 d (not in head)"
    assert entry(base, head, percent=20).details == ()


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ({"launch": 205}, {"launch": 51, "ur::cl::launch": 116}, "-38 ur::cl::launch (was launch)"),
        ({"f": 20, "impl::f": 60}, {"f": 70}, "-10 f (was impl::f)"),
        ({"a::make": 22}, {"b::make": 28}, "+6 b::make (was a::make)"),
        ({"a::hasPiEvent": 9}, {"a::hasUrEvent": 7}, "-2 a::hasUrEvent (was a::hasPiEvent)"),
        ({"prepare": 90}, {"set_up": 99}, "+9 set_up (was prepare)"),
        ({"f": 30}, {"f": 10, "f::lambda": 23}, "+3 f"),
    ],
)
def test_a_renamed_or_moved_function_is_held_against_its_former_self(old, new, line):
    def side(functions, culprit):
        calls = {("top", name): 1 for name in functions}
        return itemised({"top": 100, "culprit": culprit} | functions, calls=calls)

    assert entry(side(old, 10), side(new, 57)).details == ("+47 culprit", line)


def test_a_function_that_moved_from_a_header_into_the_library_is_no_change():
    base = itemised({"a": 100}, headers={"moved": 80})
    assert entry(base, itemised({"a": 120, "moved": 80})).details == ("+20 a",)


def test_a_new_function_is_not_taken_for_a_namesake_or_a_much_cheaper_neighbour():
    def side(functions):
        return itemised({"top": 1} | functions, calls={("top", name): 1 for name in functions})

    base = side({"handler::finalize": 100, "check": 20})
    head = side({"handler::finalize": 99, "graph::finalize": 90})
    assert entry(base, head).details[0] == "+90 graph::finalize (not in base)"


def test_a_new_allocation_lock_or_libc_cost_names_its_caller():
    push = "std::vector<event>::push_back"
    functions = {"submit": 900, "other": 50, push: 10}
    base = itemised(functions, calls={("other", push): 10}, libc={("submit", "memset"): 300})
    head = itemised(
        functions,
        calls={("other", push): 10, ("submit", push): 200},
        libc={("submit", "memset"): 300, (push, "operator new"): 200},
        allocations={push: 1},
        locks={"other": 2},
    )
    assert entry(base, head).details == (
        f"+1 allocation by {push} (from submit)",
        "+2 locks by other",
        f"+200 in libc by {push} (from submit; in operator new)",
    )


def test_work_in_libc_that_the_runtime_did_not_ask_for_is_the_drivers():
    base = itemised({"a": 900}, libc={("a", "free"): 100})
    head = replace(base, measurements=base.measurements | {metrics.LIBC: Measurement(9000)})
    assert entry(base, head).details == ("+5,000 in libc by the driver",)


def test_the_lines_and_the_json_each_add_up_to_the_difference():
    rng = random.Random(3)
    for _ in range(50):
        names = [f"scope{n % 5}::f{n // 2}" for n in range(60)]
        base, head = (
            itemised({name: rng.randrange(1, most) / 25 for name in rng.sample(names, 40)})
            for most in (900, 1500)
        )
        found = entry(base, head)
        amounts = [int(re.match(r"\S+", line)[0].replace(",", "")) for line in found.details]
        assert sum(amounts) == round(found.head - found.base)
        (listed,) = found.breakdown
        changes = sum(function["change"] for function in listed["functions"])
        assert (changes, listed["unlisted"]) == (pytest.approx(found.head - found.base), 0)


def test_by_flag_says_what_the_handler_adds_and_matches_no_names():
    direct = itemised({"shared": 100, "submit_direct": 30})
    handler = itemised(
        {"shared": 100, "submit_indirect": 200}, allocations={"store": 1}, no_handler=False
    )
    outcome = compare_by_flag(
        run(direct, handler, metric=metrics.INSTRUCTIONS), "no_handler", Policy()
    )
    assert told(outcome).comparisons[0].details == (
        "What no_handler=off adds:",
        "+200 submit_indirect",
        "-30 submit_direct (only with no_handler=on)",
        "+1 allocation by store",
    )


def test_an_older_file_pairs_by_its_long_names_and_the_rest_is_called_unlisted():
    base = counted(850, {"void handler::wrap<": 850}, runtime_libc=0, allocations=0, locks=0)
    head = itemised({"handler::wrap": 900}, headers={"h": 170}, libc={("h", "free"): 1})
    assert entry(base, head).details == (
        "+50 handler::wrap",
        "+20 that the files do not give by function",
    )


def test_a_saved_file_keeps_every_part_and_call(tmp_path):
    row = itemised(
        {"a": 9, "b": 0.04},
        headers={"h": 3},
        calls={("", "h"): 13, ("h", "a"): 9},
        libc={("a", "free"): 7},
        allocations={"a": 1},
        locks={"b": 2},
        syscalls={"a": 1},
        atomics={"h": 3},
    )
    write_run(run(row, metric=metrics.INSTRUCTIONS), tmp_path / "run.json")
    (read,) = read_run(tmp_path / "run.json").rows
    assert all(read.measurements[each] == row.measurements[each] for each in metrics.COUNTS)
