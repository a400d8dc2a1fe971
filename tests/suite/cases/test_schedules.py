from dataclasses import replace
from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sycl_bench.suite.cases.pipeline import SCHEDULES, Action, overlap, ping_pong
from sycl_bench.suite.protocol import Span

quick = settings(derandomize=True, max_examples=60, deadline=None)
shapes = st.tuples(st.integers(1, 9), st.sampled_from([4, 8, 64]), st.sampled_from([1, 2, 4]))
builders = st.sampled_from(list(SCHEDULES.values()))


def unordered_pairs(steps):
    ancestors = []
    for step in steps:
        ancestors.append(set(step.after).union(*(ancestors[index] for index in step.after)))
    pairs = combinations(range(len(steps)), 2)
    return [(steps[a], steps[b]) for a, b in pairs if a not in ancestors[b]]


def conflicts(steps):
    return [
        (a, b)
        for a, b in unordered_pairs(steps)
        if a.device_offset < b.device_offset + b.elements
        and b.device_offset < a.device_offset + a.elements
    ]


@quick
@given(builders, shapes)
def test_no_two_unordered_steps_touch_the_same_part_of_a_buffer(build, shape):
    assert conflicts(build(*shape)) == []


def test_a_lost_dependency_shows_as_a_conflict():
    steps = ping_pong(4, 8, 2)
    for index, step in enumerate(steps):
        if step.after:
            assert conflicts([*steps[:index], replace(step, after=()), *steps[index + 1 :]])


@quick
@given(builders, shapes)
def test_every_element_is_computed_exactly_once(build, shape):
    source = np.arange(shape[0] * shape[1])
    device, target = np.zeros(2 * shape[1], int), np.zeros_like(source)
    for step in build(*shape):
        host = slice(step.host_offset, step.host_offset + step.elements)
        part = slice(step.device_offset, step.device_offset + step.elements)
        if step.action is Action.COPY_IN:
            device[part] = source[host]
        elif step.action is Action.COMPUTE:
            device[part] = device[part] * 3 + 1
        else:
            target[host] = device[part]
    assert (target == source * 3 + 1).all()


def test_only_ping_pong_lets_a_copy_run_beside_a_kernel():
    def can_overlap(name):
        pairs = unordered_pairs(SCHEDULES[name](3, 8, 1))
        return any((a.action is Action.COMPUTE) != (b.action is Action.COMPUTE) for a, b in pairs)

    assert (can_overlap("serial"), can_overlap("ping-pong")) == (False, True)


def test_overlap_is_the_share_of_busy_time_with_both_kinds_running():
    times = [("copy-in", 100, 140), ("compute", 120, 160), ("copy-out", 500, 520)]
    spans = [Span(label, 1, 0, 0, 0, 0, start, end) for label, start, end in times]
    assert overlap(spans) == {"overlap_percent": 25}
