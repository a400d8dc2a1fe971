"""A user's test suite, which test_blocks.py runs."""

import subprocess
import sys
import threading

import pytest

import sycl_bench


@pytest.fixture(scope="module")
def u():
    import dpnp

    return dpnp.ones(8, dtype="int32")


def step(u):
    return u + u


def checked_step(u):
    if step(u).sum() < 0:
        raise ValueError


def test_a_block_counts_itself_alone_and_its_threads(u):
    step(u)
    with sycl_bench.profile("outer") as outer:
        with sycl_bench.profile() as inner:
            step(u)
        worker = threading.Thread(target=step, args=(u,))
        worker.start()
        worker.join()
    step(u)
    assert (inner.submissions, inner.kernels, inner.host_tasks, inner.waits) == (2, 1, 1, 0)
    assert (outer.kernels, outer.allocations) == (2, 2)
    named = {(site["python_function"], site["python_source"]) for site in outer.sites}
    assert named == {("step", "return u + u")}
    assert "return u + u" in repr(outer) and "u + u</pre>" in outer._repr_html_()


def test_a_block_counts_the_children_that_it_starts():
    code = "import dpctl.memory; dpctl.memory.MemoryUSMDevice(8).memset()"
    with sycl_bench.profile() as counts:
        subprocess.run([sys.executable, "-c", code], check=True)
    assert counts.submissions == 1


def test_bounds_that_hold(u):
    with sycl_bench.assert_submissions(at_most=2, waits=0):
        step(u)


def test_a_wait_that_must_fail(u):
    with sycl_bench.assert_submissions(at_most=100, waits=0):
        checked_step(u)
