"""A user's own kernel, from C++, our launcher or dpctl.

Its launches cannot be counted. Instead each batch starts from the same arrays, and must leave them
as the reference route does: a handler on an in-order queue.
"""

import ctypes
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sycl_bench.launcher.arguments import Local, as_bytes, check_range
from sycl_bench.launcher.program import KernelProgram
from sycl_bench.results import PLAIN_HANDLER
from sycl_bench.suite.protocol import Batch, Fault, Prepared, RowOptions, Watch
from sycl_bench.suite.providers.binding import Core

_by_kernel: dict[str, tuple[list[Any], dict[Hashable, list[NDArray[Any]]]]] = {}
"""Each kernel's arguments and reference results. Its rows share them, as one runs at a time."""


class _NativeMemory:
    """Device memory of a native worker, with the two methods of dpctl's that are used here."""

    def __init__(self, core: Core, size_bytes: int) -> None:
        self._core, self._size_bytes = core, size_bytes
        self.address = core.allocate(size_bytes, on_device=True)

    def copy_from_host(self, data: NDArray[np.uint8]) -> None:
        self._core.copy(self.address, data.ctypes.data, self._size_bytes)

    def copy_to_host(self) -> NDArray[np.uint8]:
        data = np.empty(self._size_bytes, np.uint8)
        self._core.copy(data.ctypes.data, self.address, self._size_bytes)
        return data


def prepare(session: Any, options: RowOptions, libraries: list[str]) -> Prepared:
    if options["case"] not in _by_kernel:
        _by_kernel[options["case"]] = [_argument(session, value) for value in options["values"]], {}
    arguments, known_references = _by_kernel[options["case"]]
    pairs = zip(options["values"], arguments, strict=True)
    arrays = [(value, memory) for value, memory in pairs if value["shape"] and not value["local"]]
    front_end = _from_cpp if options["front_end"] == "native" else _from_python
    loop, reference_loop = (
        front_end(session, chosen, libraries, arguments)
        for chosen in (options, {**options, **PLAIN_HANDLER})
    )

    def from_fresh_arrays(run: Prepared, count: int, watch: Watch) -> tuple[Batch, list[Any]]:
        for value, memory in arrays:
            memory.copy_from_host(_filled(value, value["value"]).view(np.uint8))
        batch = run(count, watch)
        return batch, [memory.copy_to_host().view(value["type"]) for value, memory in arrays]

    def run(count: int, watch: Watch) -> Batch:
        work = (count, str(options["group"]))  # a reduction's result depends on its work-groups
        if work not in known_references:
            known_references[work] = from_fresh_arrays(reference_loop, count, Watch())[1]
        references = known_references[work]
        batch, results = from_fresh_arrays(loop, count, watch)
        for number, ((value, _), result) in enumerate(zip(arrays, results, strict=True), 1):
            stated = value["expect"] is not None
            wanted = _filled(value, value["expect"]) if stated else references[number - 1]
            if value["check"] and not np.array_equal(result, wanted, equal_nan=True):
                source = f"expect = {value['expect']}" if stated else "an in-order handler's result"
                raise Fault("wrong-result", f"array {number} differs from {source}")
        return batch

    return run


def _filled(value: RowOptions, element: float) -> NDArray[Any]:
    return np.full(value["shape"], element, value["type"]).ravel()


def _argument(session: Any, value: RowOptions) -> Any:
    if value["shape"] is None:
        return np.dtype(value["type"]).type(value["value"])
    if value["local"]:
        return Local(value["shape"], value["type"])
    size_bytes = _filled(value, 0).nbytes
    if isinstance(session, Core):
        return _NativeMemory(session, size_bytes)
    return session.device_memory(size_bytes)


def _from_cpp(
    session: Any, options: RowOptions, libraries: list[str], values: Sequence[Any]
) -> Prepared:
    program = _program(options)
    addressed = (np.uint64(v.address) if isinstance(v, _NativeMemory) else v for v in values)
    source = program.source()
    block = ctypes.create_string_buffer(program.pack(list(map(as_bytes, addressed))))
    native = {
        "source_address": ctypes.addressof(source),
        "arguments_address": ctypes.addressof(block),
        "sizes": " ".join(map(str, check_range(program, options["whole"], options["group"]).sizes)),
    }
    loop: Prepared = session.prepare(libraries[0], {**options, **native})
    return loop


def _from_python(
    session: Any, options: RowOptions, _: list[str], values: Sequence[Any]
) -> Prepared:
    # Imported late: a native worker must never load dpctl, which brings its own libsycl.
    from sycl_bench.launcher.kernel import Kernel
    from sycl_bench.suite.providers.dpctl_calls import as_dpctl, load_kernel
    from sycl_bench.suite.providers.python import Call, time_calls

    queue, whole, group = session.queue(options), options["whole"], options["group"]
    program = _program(options)
    launch: Call
    if options["front_end"] == "dpctl":
        kernel = load_kernel(queue, program.spirv, program.entry)
        space = check_range(program, whole, group)
        sizes = (list(space.whole), space.group and list(space.group))
        launch = partial(queue.submit_async, kernel, as_dpctl(values), *sizes)
    else:
        direct, events = options["no_handler"], options["events"]
        launch = Kernel(program).bind(
            queue, values, whole, group, direct, events=events, unordered=True
        )
    return lambda count, watch: time_calls([launch] * count, queue.wait, watch)


def _program(options: RowOptions) -> KernelProgram:
    return KernelProgram.read(Path(options["spirv"]).read_bytes(), options["entry"])
