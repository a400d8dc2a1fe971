import gc
import re
import struct
import weakref

import numpy as np
import pytest

import sycl_bench
from sycl_bench.launcher.spirv import rename
from sycl_bench.suite.modules import COUNT_ENTRY, COUNT_SPIRV, SPIRV
from tests.launcher.kernels import counting, tally_bytes
from tests.support import ROOT, python

ADD = ROOT / "examples/add.spv"
device = pytest.mark.device


@pytest.fixture
def arrays(dpnp, queue):
    return [dpnp.ones(64, dtype="int32", sycl_queue=queue) for _ in range(3)]


def add():
    return sycl_bench.Kernel.from_spirv(ADD, "add")


def test_importing_the_package_loads_nothing_heavy():
    loaded = python("import sys, sycl_bench; print(*sys.modules)").stdout.split()
    assert not {"numpy", "dpctl", "pydantic", "sycl_bench.launcher"} & set(loaded)


@device
@pytest.mark.parametrize("order", ["in_order", 0])
@pytest.mark.parametrize("no_handler", [True, False])
def test_the_exported_kernel_gives_numpys_answer_on_views(dpctl, dpnp, order, no_handler):
    queue = dpctl.SyclQueue("opencl:cpu", property=order)
    a, b = np.random.default_rng(1).integers(-999, 999, (2, 200), dtype=np.int32)
    on_device = [dpnp.asarray(each, sycl_queue=queue) for each in (a, b, np.zeros_like(a))]
    views = [x[72:] for x in on_device]
    assert add().bind(queue, views, (128,), (32,), no_handler, unordered=True)() is None
    assert (on_device[2].asnumpy() == np.where(np.arange(200) < 72, 0, a + b)).all()


@device
@pytest.mark.parametrize("no_handler", [True, False])
def test_events_order_launches_on_an_out_of_order_queue(dpctl, dpnp, no_handler):
    queue = dpctl.SyclQueue("opencl:cpu")
    total, one = (dpnp.ones(4096, dtype="int32", sycl_queue=queue) for _ in range(2))
    launch = add().bind(queue, [total, one, total], (4096,), (64,), no_handler, events=True)
    event = launch()
    for _ in range(200):
        event = launch(depends=[event])
    assert isinstance(event, dpctl.SyclEvent)
    event.wait()
    assert (total.asnumpy() == 202).all()
    with pytest.raises(TypeError, match=r"not a dpctl\.SyclEvent"):
        launch([event, 5])


@device
def test_an_eventless_binding_on_an_out_of_order_queue_warns_once(dpctl, queue, arrays, recwarn):
    kernel, loose = add(), dpctl.SyclQueue("opencl:cpu")
    kernel.bind(queue, arrays, (64,))
    kernel.bind(loose, arrays, (64,), events=True)
    kernel.bind(loose, arrays, (64,), unordered=True)
    assert not recwarn
    for _ in range(2):
        kernel.bind(loose, arrays, (64,))()
    (warning,) = recwarn
    assert "unordered=True" in str(warning.message) and warning.filename == __file__


@device
def test_two_modules_with_one_kernel_name_stay_apart(dpctl, queue, arrays):
    twin = rename((SPIRV / "count_1.spv").read_bytes(), "_ZTS5GroupILi1EE", "add")
    tally = dpctl.memory.MemoryUSMShared(8, queue=queue)
    tally.memset(0)
    count = sycl_bench.Kernel.from_spirv(twin, "add").bind(queue, [tally], (2, 3, 4), (1, 1, 2))
    add().bind(queue, arrays, (64,), (64,))()
    count()
    queue.wait()
    assert (arrays[2].asnumpy() == 2).all()
    assert tally.copy_to_host().view(np.uint32)[0] == 24


@device
def test_a_binding_holds_its_arguments_until_its_work_is_done(dpctl, queue):
    class Memory(dpctl.memory.MemoryUSMShared):
        pass

    tally = Memory(8, queue=queue)
    tally.copy_from_host(tally_bytes(2_000_000))
    launch, alive = counting().bind(queue, [tally, np.uint32(1)], (1,), (1,)), weakref.ref(tally)
    view = np.frombuffer(dpctl.memory.MemoryUSMShared(tally), np.uint32)
    for _ in range(20):
        launch()
    del launch
    assert view[0] == 20
    del view
    launch = counting().bind(queue, [tally, np.uint32(1)], (1,), (1,))
    del tally
    gc.collect()
    assert alive() is not None
    del launch
    assert alive() is None


@device
def test_what_does_not_fit_the_signature_is_refused(dpctl, dpnp, queue, arrays):
    a, b, c = arrays
    stranger = dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device)
    foreign = dpnp.ones(64, dtype="int32", sycl_queue=stranger)
    tally = dpctl.memory.MemoryUSMDevice(8, queue=queue)
    for kernel, args, sizes, error, said in [
        (add(), [a, b], None, TypeError, "takes 3 arguments (a, b, c), but 2"),
        (add(), [a, b, c.astype("float32")], None, TypeError, "1-D array of int32"),
        (add(), [a, b, c.reshape(8, 8)], None, TypeError, "not a 2-D array"),
        (add(), [a, b, c[::2]], None, ValueError, "not contiguous"),
        (add(), [a, b, np.ones(64, "int32")], None, TypeError, "not numpy.ndarray"),
        (add(), [a, b, foreign], None, ValueError, "another context"),
        (add(), arrays, ((64,), (7,)), ValueError, "must divide"),
        (add(), arrays, ((0,), (1,)), ValueError, "above 0"),
        (add(), arrays, (64, 64), TypeError, "tuple of whole numbers"),
        (add(), arrays, ((8, 8), (1, 1)), ValueError, "exported for a 1-D range"),
        (add(), arrays, ((2**20,), (2**20,)), ValueError, "over the device's"),
        (counting(), [tally, 1], None, TypeError, "numpy.int32(1)"),
        (counting(), [tally, np.int64(1)], None, TypeError, "must be a 32-bit integer"),
        (counting(), [tally, np.float32(1)], None, TypeError, "must be a 32-bit integer"),
        (counting(), [tally, tally], None, TypeError, "not raw memory"),
        (counting(), [np.uint64(1), np.uint32(1)], None, TypeError, "must be USM memory"),
    ]:
        with pytest.raises(error, match=re.escape(said)):
            kernel.bind(queue, args, *(sizes or ((64,), (64,))))
    with pytest.raises(TypeError, match=r"dpctl\.SyclQueue"):
        add().bind("cpu", arrays, (64,), (64,))


@pytest.mark.parametrize(
    ("data", "name", "said"),
    [
        (ADD, "ad", "did you mean add"),
        (b"text", "add", "SPIR-V"),
        (ADD.read_bytes()[:400], "add", ""),
    ],
    ids=["name", "foreign", "truncated"],
)
def test_a_bad_module_or_name_is_refused(data, name, said):
    with pytest.raises(sycl_bench.SpirvError, match=said or None):
        sycl_bench.Kernel.from_spirv(data, name)


@device
def test_a_module_that_only_the_driver_rejects_is_an_exception(dpctl, queue):
    atomic_add = struct.pack("<HH", 234, 7)
    data = COUNT_SPIRV.read_bytes()
    assert atomic_add in data
    kernel = sycl_bench.Kernel.from_spirv(
        data.replace(atomic_add, struct.pack("<HH", 9999, 7)), COUNT_ENTRY
    )
    with pytest.raises(sycl_bench.SpirvError, match="cannot build"):
        kernel.bind(queue, [dpctl.memory.MemoryUSMDevice(8, queue=queue), np.uint32(1)], (1,), (1,))


@device
def test_exiting_with_work_pending_is_clean():
    done = python(f"""
import numpy as np, sycl_bench
sycl_bench.enable_cpu_device()
import dpctl, dpctl.memory
queue = dpctl.SyclQueue("opencl:cpu")
tally = dpctl.memory.MemoryUSMDevice(8, queue=queue)
tally.copy_from_host(np.array([0, 500_000], np.uint32).view(np.uint8))
kernel = sycl_bench.Kernel.from_spirv({str(COUNT_SPIRV)!r}, {COUNT_ENTRY!r})
launch = kernel.bind(queue, [tally, np.uint32(1)], (1,), (1,), unordered=True)
for _ in range(1000):
    launch()
""")
    assert done.stderr == ""
