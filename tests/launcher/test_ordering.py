"""Prepared launches among dpnp's work: their order, their memory's life, exits and forks."""

import gc
import time
import weakref
from functools import partial

import numpy as np
import pytest

import sycl_bench
from tests.launcher.kernels import counting, example, relaxed, tally_bytes
from tests.support import python

pytestmark = pytest.mark.device
SLOW_STEPS = 3_000_000


def test_a_stencil_among_dpnp_calls_matches_numpy_100_times(dpnp, any_queue):
    step = example("relax").prepare(any_queue, (101, 67))  # primes, which no local size divides
    generator = np.random.default_rng(15)
    for _ in range(100):
        expected = generator.random((69, 103))
        u = dpnp.asarray(expected, sycl_queue=any_queue)
        out = u.copy()
        for number in range(6):
            dt = 0.25 / (number + 1)
            step(u, out, dt)
            u, out, expected = out, u, relaxed(expected, dt)
            if number % 3 == 1:
                u = (u + u) * 0.75
                out, expected = u.copy(), expected * 1.5
        assert float(u.sum()) == pytest.approx(expected.sum(), rel=1e-12)
        np.testing.assert_allclose(u.asnumpy(), expected, rtol=1e-12)


@pytest.mark.parametrize("call", ["prepare", "bind", "prepare on another queue"])
def test_dpnp_work_that_onemkl_runs_outside_an_in_order_queue_waits_too(dpctl, dpnp, queue, call):
    expected = np.random.default_rng(15).random((258, 258))
    u, out = (dpnp.asarray(expected, sycl_queue=queue) for _ in range(2))
    pairs, kernel = [(u, out), (out, u)], example("relax")
    if call == "bind":
        launches = [kernel.bind(queue, [*pair, np.float64(0.25)], (256, 256)) for pair in pairs]
    else:
        chosen = queue if call == "prepare" else dpctl.SyclQueue("opencl:cpu", property="in_order")
        step = kernel.prepare(chosen, (256, 256))
        launches = [partial(step, *pair, 0.25) for pair in pairs]
    for number in range(10):
        for launch in launches * 10:
            launch()
        if number == 5:
            dpctl.utils.SequentialOrderManager.clear()
        change = (u - out).asnumpy()
        for _ in range(20):
            before, expected = expected, relaxed(expected, 0.25)
        np.testing.assert_allclose(change, expected - before, atol=1e-12)


def test_a_reduction_in_local_memory_matches_numpy_100_times(dpnp, any_queue):
    total, scratch = example("total").prepare(any_queue, 4096, 64), sycl_bench.Local(64, "float64")
    generator = np.random.default_rng(15)
    for _ in range(100):
        values = generator.random(generator.integers(1, 4097))
        result = dpnp.zeros(1, sycl_queue=any_queue)
        total(dpnp.asarray(values, sycl_queue=any_queue) * 2, scratch, result)
        assert float((result + 1)[0]) == pytest.approx(2 * values.sum() + 1, rel=1e-12)


@pytest.mark.parametrize("arrays_order", ["in_order", 0])
def test_arrays_of_another_queue_are_ordered_too(dpctl, dpnp, any_queue, arrays_order):
    own = dpctl.SyclQueue("opencl:cpu", property=arrays_order)
    slow, slow_at_home = (counting().prepare(each, 1) for each in (any_queue, own))
    add = example("add").prepare(any_queue, 1)
    for _ in range(5):
        tally = dpnp.asarray([0, SLOW_STEPS], dtype="int32", sycl_queue=own)
        slow(tally, 1)
        assert tally.asnumpy()[0] == 1
        slow(tally, 1)
        tally[:1] *= 10
        slow_at_home(tally, 1)
        slow_at_home(tally, 1)
        add(tally, tally, tally)
        assert tally.asnumpy()[0] == 44


def test_raw_memory_is_copied_after_its_launch(dpctl, any_queue):
    tally = dpctl.memory.MemoryUSMDevice(8, queue=any_queue)
    tally.copy_from_host(tally_bytes(SLOW_STEPS))
    launch = counting().prepare(any_queue, 1)
    for launches in range(1, 4):
        launch(tally, 1)
        assert tally.copy_to_host().view(np.uint32)[0] == launches


def test_a_loop_that_runs_ahead_leaves_dpnp_few_events_to_depend_on(dpctl, dpnp):
    queue = dpctl.SyclQueue("opencl:cpu")
    tally = dpnp.asarray([0, SLOW_STEPS // 10], dtype="int32", sycl_queue=queue)
    launch = counting().prepare(queue, 1)
    for _ in range(200):
        launch(tally, 1)
    assert dpctl.utils.SequentialOrderManager[queue].num_submitted_events < 10
    assert int((tally + 1)[0]) == 201


@pytest.mark.parametrize("uses", [1, 3])
def test_dropped_memory_lives_until_its_launch_ends_and_no_longer(dpctl, any_queue, uses):
    launch, counts_when_freed = counting().prepare(any_queue, 1), []

    class Memory(dpctl.memory.MemoryUSMShared):
        def __del__(self):
            counts_when_freed.append(np.frombuffer(self, np.uint32)[0])

    tally, other = (kind(8, queue=any_queue) for kind in (Memory, dpctl.memory.MemoryUSMShared))
    tally.copy_from_host(tally_bytes(10 * SLOW_STEPS))
    other.memset(0)
    for _ in range(uses):
        launch(tally, 1)
    del tally
    for _ in range(2):
        launch(other, 1)
        gc.collect(0)
    any_queue.wait()
    launch(other, 1)
    assert counts_when_freed == [uses]


def test_memory_dropped_after_the_last_launch_goes_with_the_garbage(dpctl, any_queue):
    class Memory(dpctl.memory.MemoryUSMShared):
        pass

    launch, tally = counting().prepare(any_queue, 1), Memory(8, queue=any_queue)
    tally.memset(0)
    launch(tally, 1)
    launch(tally, 1)
    alive, deadline = weakref.ref(tally), time.monotonic() + 30
    del tally
    while alive() is not None and time.monotonic() < deadline:
        gc.collect(0)
    assert alive() is None


def test_more_arrays_than_the_table_holds_are_all_launched_on(dpnp, any_queue):
    add = example("add").prepare(any_queue, 4)
    arrays = [dpnp.ones(4, dtype="int32", sycl_queue=any_queue) for _ in range(100)]
    for _ in range(3):
        for each in arrays:
            add(each, each, each)
    assert (dpnp.stack(arrays) == 8).all()


@pytest.mark.parametrize("order", ["in_order", 0])
def test_a_forked_child_gets_an_error_and_both_exit_with_work_pending(order):
    done = python(
        f"""
import os, signal, sys, numpy as np, sycl_bench
sycl_bench.enable_cpu_device()
import dpctl, dpctl.memory, dpnp
from tests.launcher.kernels import counting, tally_bytes
queue = dpctl.SyclQueue("opencl:cpu", property={order!r})
tally = dpnp.asarray([0, {10 * SLOW_STEPS}], dtype="int32", sycl_queue=queue)
other = dpctl.memory.MemoryUSMDevice(8, queue=queue)
other.copy_from_host(tally_bytes({10 * SLOW_STEPS}))
tally[:1] = 0  # this starts the runtime's threads for host tasks
prepared = counting().prepare(queue, 1)
bound = counting().bind(queue, [other, np.uint32(1)], (1,), unordered=True)
for _ in range(5):
    prepared(tally, 1)
    bound()
if os.fork() == 0:
    signal.alarm(60)
    for call in (lambda: prepared(tally, 1), bound, lambda: counting().prepare(queue, 1)):
        try:
            call()
        except RuntimeError as error:
            print(error)
    sys.exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
for _ in range(3):
    prepared(tally, 1)
""",
        variables={"PYTHONWARNINGS": "ignore::DeprecationWarning"},
    )
    *errors, status = done.stdout.splitlines()
    assert (status, done.stderr) == ("7", "")
    assert len(errors) == 3 and all("forked" in each and "spawn" in each for each in errors)


NEXT_DPCTL = """
import threading
from collections import defaultdict
import dpctl.utils._order_manager as managers

def own_map(self):
    return vars(self._tls).setdefault("map", defaultdict(managers._SequentialOrderManager))

owner = managers.SequentialOrderManager
del owner._map
owner._tls = threading.local()
type(owner)._get_map = own_map
type(owner).__getitem__ = lambda self, queue: own_map(self)[queue]
type(owner).clear = lambda self: [manager.wait() for manager in own_map(self).values()]
managers._SequentialOrderManager.__del__ = managers._SequentialOrderManager.wait
"""
"""dpctl after 0.22: a manager for each thread, which is waited for as its thread ends."""
START = """
import os, sys, threading, warnings, sycl_bench
sycl_bench.enable_cpu_device()
import dpctl, dpctl.memory, dpctl.utils
from tests.launcher.kernels import counting, tally_bytes
"""


def test_launches_stay_ordered_where_each_thread_has_its_own_order_manager():
    done = python(
        f"""{START}{NEXT_DPCTL}
from concurrent.futures import ThreadPoolExecutor
for order in ("in_order", 0):
    queue = dpctl.SyclQueue("opencl:cpu", property=order)
    launch = counting().prepare(queue, 1)
    tally = dpctl.memory.MemoryUSMShared(8, queue=queue)
    tally.copy_from_host(tally_bytes({10 * SLOW_STEPS}))
    count = memoryview(tally).cast("I")

    def launch_and_wait_as_dpnp_would():
        launch(tally, 1)
        dpctl.SyclEvent.wait_for(owner[queue].submitted_events)
        return count[0]

    with ThreadPoolExecutor(1) as other_thread:
        launch(tally, 1)
        launch(tally, 1)
        print(other_thread.submit(launch_and_wait_as_dpnp_would).result())
        other_thread.submit(launch, tally, 1).result()
    print(count[0])  # the thread's end has waited for its launch
if os.fork() == 0:
    sys.exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
""",
        variables={"PYTHONWARNINGS": "ignore::DeprecationWarning"},
    )
    assert (done.stdout.split(), done.stderr) == (["3", "4", "3", "4", "7"], "")


def test_a_dpctl_whose_pending_events_are_out_of_reach_is_refused_by_name(
    queue, monkeypatch, dpctl
):
    import dpctl.utils

    monkeypatch.setattr(type(dpctl.utils.SequentialOrderManager), "__getitem__", lambda *_: dpctl)
    with pytest.raises(RuntimeError, match=f"dpctl {dpctl.__version__} keeps.*could race"):
        counting().prepare(queue, 1)


def test_with_the_opencl_backend_alone_the_cpu_is_found_and_a_fork_is_noticed():
    done = python(
        f"""{START}
def prepare_in_child(queue):
    if os.fork() == 0:
        try:
            counting().prepare(queue or dpctl.SyclQueue(), 1)
            print("prepared", flush=True)
        except RuntimeError as error:
            print("refused" if "forked" in str(error) else error, flush=True)
        os._exit(0)
    os.wait()

prepare_in_child(None)  # before the runtime has started
prepare_in_child(dpctl.SyclQueue())
""",
        variables={"ONEAPI_DEVICE_SELECTOR": "opencl:cpu"},
    )
    assert done.stdout.split() == ["prepared", "refused"]
