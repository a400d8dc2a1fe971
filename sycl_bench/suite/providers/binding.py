"""The C interface of core_api.hpp, through ctypes. Only Python workers import this."""

import ctypes
import os
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_int64, c_long, c_void_p
from functools import partial
from typing import Any

from sycl_bench.suite.protocol import (
    OBSERVER,
    Batch,
    Device,
    Fault,
    Open,
    Prepared,
    RowOptions,
    Span,
    Watch,
    option_words,
)

_FIGURE = CFUNCTYPE(None, c_char_p, c_double)
_SPAN = CFUNCTYPE(None, c_char_p, c_long, c_int, POINTER(c_int64))
_DEVICE = CFUNCTYPE(None, *[c_char_p] * 5, ctypes.c_bool)


class _Callbacks(ctypes.Structure):
    _fields_ = (("observe", OBSERVER), ("figure", _FIGURE), ("span", _SPAN))


class NativeLoop:
    def __init__(self, run: Callable[..., None]) -> None:
        self._run = run
        self._figures: dict[str, float] = {}
        self._on_figure = _FIGURE(lambda name, value: self._figures.update({name.decode(): value}))

    def __call__(self, count: int, watch: Watch) -> Batch:
        callbacks = _Callbacks(figure=self._on_figure)
        if watch.observe:
            callbacks.observe = watch.observe
        if (spans := watch.spans) is not None:
            callbacks.span = _SPAN(
                lambda label, thread, queue, times: spans.append(
                    Span(label.decode(), thread, queue, *times[:5])
                )
            )
        totals = (c_int64 * 3)()
        self._run(ctypes.c_size_t(count), 1, byref(callbacks), totals)
        return Batch(totals[0], totals[1] * 1e-9, totals[2] * 1e-9, dict(self._figures))


class Core:
    """The session of a provider that drives C++ loops: the core library with a device chosen."""

    def __init__(self, request: Open) -> None:
        # Global, so that each loop finds the core, and a preloaded library finds the runtime.
        self._library = ctypes.CDLL(request.core, ctypes.RTLD_GLOBAL)
        self._library.sycl_bench_status.restype = c_char_p
        self._library.sycl_bench_message.restype = c_char_p
        # A stub that leaves the kernel's own count in memory has no such function.
        stub = ctypes.CDLL(request.stub) if request.stub else None
        stub_launches = getattr(stub, "sycl_bench_stub_launches", None)
        self._call("open", request.device.encode(), os.fsencode(request.kernels), stub_launches)
        self._call("device", _DEVICE(self._keep_device))

    def prepare(self, library: str, options: RowOptions) -> Prepared:
        words = [os.fsencode(word) for word in option_words(options)]
        loop = c_void_p()
        make = ctypes.CDLL(library).sycl_bench_loop
        self._call("prepare", make, (c_char_p * (len(words) + 1))(*words), byref(loop))
        return NativeLoop(partial(self._call, "run", loop))

    def run_host_task(self) -> None:
        self._call("run_host_task")

    def allocate(self, size_bytes: int, on_device: bool = False) -> int:
        """The address of new memory that the device can reach."""
        memory = c_void_p()
        self._call("allocate", ctypes.c_size_t(size_bytes), on_device, byref(memory))
        return memory.value or 0

    def copy(self, to: int, source: int, size_bytes: int) -> None:
        self._call("copy", c_void_p(to), c_void_p(source), ctypes.c_size_t(size_bytes))

    def _keep_device(self, *fields: Any) -> None:
        *texts, takes_spirv = fields
        backend, kind, name, driver, platform = (text.decode(errors="replace") for text in texts)
        self.device = Device(backend, kind, name, driver, platform, takes_spirv)

    def _call(self, name: str, *arguments: Any) -> None:
        function = getattr(self._library, f"sycl_bench_{name}")
        function.restype = ctypes.c_bool
        if not function(*arguments):
            message = self._library.sycl_bench_message().decode(errors="replace")
            raise Fault(self._library.sycl_bench_status().decode(), message)
