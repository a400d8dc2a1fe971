"""What a prepared launch takes, and what it refuses."""

import enum
import re

import numpy as np
import pytest

import sycl_bench
from sycl_bench import Local
from sycl_bench.launcher.spirv import with_layout
from tests.launcher.kernels import FROZEN, counting, example
from tests.support import ROOT

device = pytest.mark.device
TERMS = np.dtype([("factor", "f4"), ("shift", "f8"), ("cycle", "i4", 3)], align=True)


def mixed():
    return sycl_bench.Kernel.from_spirv(FROZEN / "mixed.spv", "mixed")


def affine(file="affine.spv"):
    return sycl_bench.Kernel.from_spirv(FROZEN / file, "affine")


@device
@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize(
    "view",
    [lambda x: x[:3, :8].copy(), lambda x: x[::-2, 1::2], lambda x: x[:3, :8].copy(order="F")],
    ids=["C order", "strided", "Fortran order"],
)
def test_an_exported_kernel_takes_every_kind_of_argument(dpnp, queue, view, bound):
    host = np.arange(6 * 16, dtype="float32").reshape(6, 16)
    source, visits = (
        view(dpnp.asarray(host, sycl_queue=queue)),
        dpnp.zeros(1, dtype="int64", sycl_queue=queue),
    )
    out = dpnp.zeros((3, 8), dtype="complex64", sycl_queue=queue)
    arrays = (source, out, Local(8, "float32"))
    if bound:
        scalars = (np.complex64(2 + 1j), np.True_, np.int8(-5))
        mixed().bind(queue, [*arrays, *scalars, visits], (8, 3), (8, 1))()
    else:
        mixed().prepare(queue, (8, 3), (8, 1))(*arrays, 2 + 1j, True, -5, visits)
    assert (out.asnumpy() == -(view(host)[:, ::-1] * (2 + 1j) - 5)).all()
    assert int(visits[0]) == 24


@device
@pytest.mark.parametrize("file", ["affine.spv", "affine_untyped.spv"])
def test_a_struct_arrives_whole_behind_any_pointer(dpnp, queue, file):
    terms, scratch = np.array((2, 10, (100, 200, 300)), TERMS)[()], Local(4, "float64")
    x, y = (dpnp.arange(4.0, sycl_queue=queue) for _ in range(2))
    affine(file).prepare(queue, 4, 4)(x, terms, 0.5j, scratch, 2**64 - 1)
    bound = [y, terms, np.complex64(0.5j), scratch, np.uint64(2**64 - 1)]
    affine(file).bind(queue, bound, (4,), (4,))()
    assert x.asnumpy().tolist() == y.asnumpy().tolist() == [131.5, 229.5, 327.5, 125.5]


@device
def test_any_spelling_of_a_number_or_of_memory_is_taken(dpctl, dpnp, queue):
    class Foreign:
        def __init__(self, memory):
            self.memory = memory
            self.__sycl_usm_array_interface__ = memory.__sycl_usm_array_interface__

    tally, launch = dpnp.zeros(4, dtype="uint32", sycl_queue=queue), counting().prepare(queue, 1)
    raw = tally.get_array().usm_data
    for memory in (tally, tally.get_array(), raw, Foreign(raw)):
        for one in (1, True, np.uint32(1), np.int32(1), enum.IntEnum("Count", "ONE").ONE):
            assert launch(memory, one) is None
    launch(tally[2:], 1)
    launch(tally, -1)  # it fits, and the kernel does not count it
    assert tally.asnumpy().tolist() == [20, 0, 1, 0]


@device
def test_what_does_not_fit_is_refused_and_launches_nothing(dpctl, dpnp, queue):
    u, tally = dpnp.ones((4, 4), sycl_queue=queue), dpnp.zeros(2, dtype="int32", sycl_queue=queue)
    out = dpnp.zeros_like(u)
    stranger = dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device)
    relax, count = example("relax").prepare(queue, (2, 2)), counting().prepare(queue, 1)
    total, shifted = example("total").prepare(queue, 4, 4), affine().prepare(queue, 4, 4)
    row, terms, scratch = u[0], np.zeros(1, TERMS)[0], Local(4, "float64")
    objects = np.zeros(1, [("a", "O"), ("b", "f8", 3)])[0]
    for launch, arguments, error, said in [
        (relax, (u, out), TypeError, "takes 3 arguments (u, out, dt), but 2"),
        (relax, (u.astype("float32"), out, 1), TypeError, "(u) must be a 2-D array of float64"),
        (relax, (row, out, 1), TypeError, "not a 1-D array"),
        (relax, (u.T, out, 1), ValueError, "not contiguous"),
        (relax, (np.ones((4, 4)), out, 1), TypeError, "numpy.ndarray; copy it with dpnp.asarray"),
        (relax, (u, out, np.array(0.5)), TypeError, "take its value with [()]"),
        (relax, (u, out, 0.5 / u.max()), TypeError, "fetch its value with .asnumpy()[()]"),
        (relax, (u.get_array().usm_data, out, 1), TypeError, "not raw memory"),
        (relax, (dpnp.ones((4, 4), sycl_queue=stranger), out, 1), ValueError, "another context"),
        (relax, (1.0, out, 1), TypeError, "not a Python float"),
        (relax, (u, out, np.float32(1)), TypeError, "must be a scalar of float64"),
        (relax, (u, out, 1j), TypeError, "not a Python complex"),
        (relax, (u, out, 10**400), OverflowError, "cannot hold"),
        (relax, (u, out, u), TypeError, "must be a scalar"),
        (relax, (u, out, "1"), TypeError, "not builtins.str"),
        (relax, (u, out, None), TypeError, "NoneType"),
        (count, (tally, 1.0), TypeError, "must be a 32-bit integer, not a Python float"),
        (count, (tally, np.int64(1)), TypeError, "must be a 32-bit integer"),
        (count, (tally, 2**32 + 1), OverflowError, "cannot hold"),
        (count, (tally, -(2**31) - 1), OverflowError, "cannot hold"),
        (count, (scratch, 1), TypeError, "must be USM memory"),
        (total, (row, row, row), TypeError, "must be a 1-D sycl_bench.Local of float64"),
        (total, (row, Local(4, "float32"), row), TypeError, "not a 1-D Local of float32"),
        (total, (row, Local(2**27, "float64"), row), ValueError, "over the device's"),
        (shifted, (row, np.void(b"short"), 0, scratch, 0), TypeError, "256-bit struct"),
        (shifted, (row, objects, 0, scratch, 0), TypeError, "256-bit struct"),
        (shifted, (row, terms, 1e300, scratch, 0), OverflowError, "cannot hold"),
        (shifted, (row, terms, 0, scratch, 2**64), OverflowError, "cannot hold"),
    ]:
        with pytest.raises(error, match=re.escape(said)):
            launch(*arguments)
    assert not out.any() and not tally.any() and (u == 1).all()


@device
def test_a_range_that_does_not_fit_is_refused(queue):
    for kernel, sizes, error, said in [
        (example("total"), (64,), ValueError, "takes local memory, so it needs a local_size"),
        (example("add"), (64, 7), ValueError, "must divide"),
        (example("relax"), (64,), ValueError, "exported for a 2-D range"),
        (example("add"), (6.5,), TypeError, "whole numbers"),
    ]:
        with pytest.raises(error, match=said):
            kernel.prepare(queue, *sizes)


@pytest.mark.parametrize(
    ("shape", "dtype", "error"),
    [
        (0, "int32", ValueError),
        ((), "int32", ValueError),
        (2**31, "int8", ValueError),
        (1.5, "int32", TypeError),
        (4, object, TypeError),
    ],
)
def test_local_memory_that_cannot_exist_is_refused(shape, dtype, error):
    with pytest.raises(error, match="Local"):
        Local(shape, dtype)


@pytest.mark.parametrize(
    ("slot", "said"),
    [
        ('"int32", "dimensions": 2', "does not match"),
        ('"int32", "dimensions": 99999999999', "unreadable"),
        ('"int99", "dimensions": 1', "needs a newer"),
    ],
)
def test_a_layout_that_is_not_the_kernels_is_refused(slot, said):
    layout = f'{{"format": 1, "range_dimensions": 1, "slots": [{{"name": "a", "dtype": {slot}}}]}}'
    with pytest.raises(sycl_bench.SpirvError, match=said):
        sycl_bench.Kernel.from_spirv(
            with_layout((ROOT / "examples/add.spv").read_bytes(), layout), "add"
        )
