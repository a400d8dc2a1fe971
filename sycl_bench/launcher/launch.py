"""The function that launches a kernel, and how long its arguments live."""

import atexit
import ctypes
import gc
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_size_t, c_void_p, py_object
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from sycl_bench.launcher import LAUNCHER, forks
from sycl_bench.launcher.arguments import Range
from sycl_bench.launcher.dpctl_api import api, check_order_manager
from sycl_bench.launcher.prepared import NativeSignature
from sycl_bench.launcher.program import KernelProgram
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import host_compiler
from sycl_bench.runtime.find import runtime_at
from sycl_bench.runtime.mapped import mapped_runtimes

Launch = Callable[..., Any]


class _Style(IntEnum):
    """The functions of native/launcher.cpp, in its order."""

    EVENTLESS = 0
    WITH_EVENT = 1
    PREPARED = 2


@dataclass(frozen=True)
class Bound:
    """Fixed arguments: their bytes, the objects behind them, and how to submit."""

    block: bytes
    arrays: Sequence[Any]
    no_handler: bool
    events: bool


@dataclass(eq=False)
class _Owner:
    """Lives exactly as long as the launch function that refers to it."""

    binding: c_void_p
    arguments: Bound | NativeSignature


_owners: weakref.WeakSet[_Owner] = weakref.WeakSet()
_loading = threading.Lock()
# Freeing memory waits for its launches, which in a child never finish.
os.register_at_fork(after_in_child=lambda: forks.never_free(list(_owners)))


def make_launch(
    program: KernelProgram, queue: Any, space: Range, arguments: Bound | NativeSignature
) -> Launch:
    """`arguments` is kept until the function is gone and `queue` has drained."""
    check_order_manager(queue)
    if isinstance(arguments, Bound):
        style = _Style.WITH_EVENT if arguments.events else _Style.EVENTLESS
        block, no_handler, signature = arguments.block, arguments.no_handler, None
    else:
        style = _Style.PREPARED
        block, no_handler, signature = bytes(program.offsets[-1]), True, byref(arguments)
    with _loading:
        library = _library()
    address = library.sycl_bench_bind(
        py_object(queue),
        byref(program.source()),
        block,
        (c_size_t * len(space.sizes))(*space.sizes),
        len(space.sizes),
        no_handler,
        signature,
    )
    owner = _Owner(c_void_p(address), arguments)
    _owners.add(owner)
    # At exit a binding is only waited for, since other threads may still launch it.
    weakref.finalize(owner, _release, owner.binding, arguments).atexit = False
    launch: Launch = library.sycl_bench_function(py_object((address, owner)), int(style))
    return launch


def _release(binding: c_void_p, _arguments: Bound | NativeSignature) -> None:
    _library().sycl_bench_release(binding)


@atexit.register
def _drain() -> None:
    """The runtime aborts if the process ends with work pending."""
    if not forks.is_child():
        for owner in list(_owners):
            _library().sycl_bench_wait(owner.binding)


@cache
def _library() -> ctypes.PyDLL:
    """The native launcher, built against the runtime that dpctl loaded."""
    runtime = runtime_at(Path(mapped_runtimes()[0]).parents[1])
    library = ctypes.PyDLL(str(Builder(runtime, host_compiler()).build(LAUNCHER)))
    library.sycl_bench_bind.restype = c_void_p
    library.sycl_bench_function.restype = library.sycl_bench_start.restype = py_object
    forks.never_free(api())
    sweep, catch_up = library.sycl_bench_start(byref(api()))
    gc.callbacks.append(sweep)  # for memory that is dropped after a program's last launch
    api().behind_manager_type._state = property(catch_up)
    return library
