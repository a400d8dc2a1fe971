import random

import pytest

from sycl_bench.judge.difference import FunctionCount
from sycl_bench.report.stacks import changed_stacks, stacks
from sycl_bench.results import Measurement


def code(parts, calls):
    return Measurement(sum(parts.values()), parts=parts, calls=calls)


def test_a_shared_callee_and_its_libc_work_are_divided_among_its_callers():
    calls = {("", "a"): 50, ("", "b"): 30, ("a", "both"): 30, ("b", "both"): 10}
    found = stacks(code({"a": 20, "b": 20, "both": 40}, calls), {("both", "malloc"): 8})
    assert found == {
        (): 0,
        ("a",): 20,
        ("a", "both"): 30,
        ("a", "both", "malloc"): 6,
        ("b",): 20,
        ("b", "both"): 10,
        ("b", "both", "malloc"): 2,
    }


def test_recursion_is_drawn_once_and_a_function_with_no_caller_stands_on_the_root():
    calls = {("", "a"): 30, ("a", "b"): 25, ("b", "a"): 9}
    found = stacks(code({"a": 10, "b": 20, "stray": 5}, calls), {})
    assert found == {(): 0, ("a",): 10, ("a", "b"): 20, ("stray",): 5}


def test_a_change_stands_on_the_caller_that_changed_most_or_else_on_its_library():
    calls = {("", "a"): 0, ("", "b"): -70, ("a", "both"): 0, ("b", "both"): -70, ("both", "b"): 99}
    parts = [FunctionCount("both", 10, 40), FunctionCount("stray", 0, 1)]
    parts += [FunctionCount(name, 0, 1, library="lib") for name in ("f", "lib")]
    assert list(changed_stacks(parts, calls)) == [("b", "both"), ("stray",), ("lib", "f"), ("lib",)]


def test_any_call_graph_keeps_every_instruction_in_a_bounded_number_of_frames():
    rng, names = random.Random(1), [f"f{n}" for n in range(120)]
    for _ in range(3):
        parts = {name: rng.uniform(0, 100) for name in names}
        calls = {(rng.choice(["", *names]), rng.choice(names)): rng.random() for _ in range(600)}
        found = stacks(code(parts, calls), {(name, "free"): 2 for name in names[:10]})
        assert sum(found.values()) == pytest.approx(sum(parts.values()) + 20)
        assert all(stack[:-1] in found for stack in found)
        assert len(found) < 20_000
