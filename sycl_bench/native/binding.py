"""The C interface of core.cpp, through ctypes. Only workers import this."""

import ctypes
import time
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_int64, c_long, c_void_p
from functools import partial
from typing import Any

from sycl_bench.native.module import SPIRV
from sycl_bench.protocol.batches import (
    OBSERVER,
    Batch,
    Device,
    Fault,
    Options,
    Prepared,
    Span,
    Watch,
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
        return self.back_to_back(count, 1, watch)[0]

    def back_to_back(self, count: int, batches: int, watch: Watch) -> list[Batch]:
        callbacks = _Callbacks(figure=self._on_figure)
        if watch.observe:
            callbacks.observe = watch.observe
        if (spans := watch.spans) is not None:
            callbacks.span = _SPAN(
                lambda label, thread, queue, times: spans.append(
                    Span(label.decode(), thread, queue, *times[:5])
                )
            )
        totals = (c_int64 * 3 * batches)()
        self._run(ctypes.c_size_t(count), batches, byref(callbacks), totals)
        return [
            Batch(n, submit * 1e-9, end * 1e-9, dict(self._figures)) for n, submit, end in totals
        ]


class Core:
    """A native worker's session: the core library with a device chosen."""

    def __init__(self, settings: Options) -> None:
        began = time.perf_counter()
        # Global, so that each loop finds the core, and a preloaded library finds the runtime.
        self._library = ctypes.CDLL(settings["core"], ctypes.RTLD_GLOBAL)
        self._library.sycl_bench_status.restype = c_char_p
        self._library.sycl_bench_message.restype = c_char_p
        # A stub that leaves the kernel's own count in memory has no such function.
        stub = ctypes.CDLL(settings["stub"]) if settings["stub"] else None
        stub_launches = getattr(stub, "sycl_bench_stub_launches", None)
        try:
            self._call("open", settings["device"].encode(), bytes(SPIRV), stub_launches)
        except Fault as fault:
            found = (f"{d.backend}:{d.type} ({d.name})" for d in self._devices(every=True))
            raise Fault(Fault.NO_DEVICE, ", ".join(found) or "none") from fault
        self.start_seconds = time.perf_counter() - began
        self.device = self._devices(every=False)[0]

    def prepare(self, library: str, options: Options) -> Prepared:
        words = [
            text.encode(errors="surrogateescape")
            for name, value in options.items()
            if value is not None
            for text in (name, ("off", "on")[value] if isinstance(value, bool) else str(value))
        ]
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

    def _devices(self, every: bool) -> list[Device]:
        found: list[Device] = []

        def report(*fields: Any) -> None:
            *texts, takes_spirv = fields
            backend, kind, name, driver, platform = (
                t.decode(errors="replace").strip() for t in texts
            )
            backend = backend.removeprefix("ext_oneapi_")
            found.append(Device(backend, kind, name, driver, platform, takes_spirv))

        self._call("devices", every, _DEVICE(report))
        return found

    def _call(self, name: str, *arguments: Any) -> None:
        function = getattr(self._library, f"sycl_bench_{name}")
        function.restype = ctypes.c_bool
        if not function(*arguments):
            message = self._library.sycl_bench_message().decode(errors="replace")
            raise Fault(self._library.sycl_bench_status().decode(), message)
