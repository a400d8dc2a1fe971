"""The function that launches a bound kernel, and how long its arguments live."""

import atexit
import ctypes
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sycl_bench.launcher.program import Program
from sycl_bench.native.build import Builder
from sycl_bench.native.compilers import host_compiler
from sycl_bench.native.module import LAUNCHER_SOURCE
from sycl_bench.runtime.find import runtime_at
from sycl_bench.runtime.mapped import mapped_runtimes

Launch = Callable[..., Any]


@dataclass(eq=False)
class _Owner:
    """Lives exactly as long as the launch function that refers to it."""

    library: ctypes.PyDLL
    binding: c_void_p


class _EventApi(ctypes.Structure):
    _fields_ = (("type", py_object), ("unwrap", c_void_p), ("wrap_copy", c_void_p))


_owners: weakref.WeakSet[_Owner] = weakref.WeakSet()


def make_launch(
    program: Program,
    queue: Any,
    held: Sequence[Any],
    block: bytes,
    sizes: Sequence[int],
    no_handler: bool,
    events: bool,
) -> Launch:
    """`held` is kept until the function is gone and `queue` has drained."""
    library = _library(program)
    address = library.sycl_bench_bind(
        c_void_p(queue.addressof_ref()),
        program.spirv,
        c_size_t(len(program.spirv)),
        block,
        (c_size_t * len(sizes))(*sizes),
        len(sizes),
        no_handler,
    )
    owner = _Owner(library, c_void_p(address))
    _owners.add(owner)
    # At exit a binding is only waited for, since other threads may still launch it.
    weakref.finalize(owner, _release, library, owner.binding, held).atexit = False
    api = byref(_event_api()) if events else None
    launch: Launch = library.sycl_bench_function(py_object((address, owner)), api)
    return launch


def _release(library: ctypes.PyDLL, binding: c_void_p, _held: Sequence[Any]) -> None:
    library.sycl_bench_release(binding)


@atexit.register
def _drain() -> None:
    """The runtime aborts if the process ends with work pending."""
    for owner in list(_owners):
        owner.library.sycl_bench_wait(owner.binding)


@cache
def _library(program: Program) -> ctypes.PyDLL:
    """Built against the runtime that dpctl loaded."""
    runtime = runtime_at(Path(mapped_runtimes()[0]).parents[1])
    path = Builder(runtime, host_compiler()).build(program.module(LAUNCHER_SOURCE))
    library = ctypes.PyDLL(str(path))
    library.sycl_bench_bind.restype = c_void_p
    library.sycl_bench_function.restype = py_object
    return library


@cache
def _event_api() -> _EventApi:
    from dpctl import SyclEvent, _sycl_event

    name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_of = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsules = (_sycl_event.__pyx_capi__[f"SyclEvent_{call}"] for call in ("GetEventRef", "Make"))
    return _EventApi(SyclEvent, *(pointer_of(each, name_of(each)) for each in capsules))
