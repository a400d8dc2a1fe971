"""A forked child has a copy of the runtime, but none of the threads that run its work."""

import ctypes
import os
import sys
from contextlib import suppress

from sycl_bench.runtime.mapped import mapped_libraries

MESSAGE = (
    "this process was forked after the SYCL runtime had started, and cannot launch kernels; "
    'start it with multiprocessing\'s "spawn" or "forkserver" method'
)
_BACKEND_ENTRY_POINTS = ("clGetPlatformIDs", "zeInit", "urGetAdapterProcAddrTable")
_is_child = False


def is_child() -> bool:
    return _is_child


def check_not_child() -> None:
    if _is_child:
        raise RuntimeError(MESSAGE)


def never_free(value: object) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _in_child() -> None:
    global _is_child
    if "dpctl" in sys.modules and any(map(_is_backend, mapped_libraries())):
        _is_child = True
        _forget_pending_events()
        _skip_library_destructors()


def _is_backend(path: str) -> bool:
    """The runtime loads these as it starts. Their file names differ between its releases."""
    with suppress(OSError):
        library = ctypes.CDLL(path, os.RTLD_NOLOAD | os.RTLD_LAZY)
        return any(hasattr(library, name) for name in _BACKEND_ENTRY_POINTS)
    return False


def _forget_pending_events() -> None:
    """dpctl waits for them at exit, and here they never complete."""
    if utils := sys.modules.get("dpctl.utils"):
        owner = utils.SequentialOrderManager
        # After 0.22, each thread has its own managers.
        managers = owner._get_map() if hasattr(owner, "_tls") else owner._map.get()
        never_free(dict(managers))
        managers.clear()


def _skip_library_destructors() -> None:
    """The runtime's destructors would wait for its threads. Python still shuts down as usual."""
    libc = ctypes.CDLL(None)
    libc.on_exit(libc._exit, None)
    libc["__cxa_atexit"](libc.fflush, None, None)  # the later handler runs first


os.register_at_fork(after_in_child=_in_child)
