"""What the native launcher knows of dpctl and dpnp. It mirrors native/dpctl_api.hpp."""

import ctypes
import sys
from contextlib import suppress
from ctypes import c_char_p, c_int, c_int64, c_void_p, py_object
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sycl_bench.launcher import forks
from sycl_bench.launcher.arguments import Local, address_of

_STATE_METHODS = (
    *("get_submitted_events", "add_to_submitted_events"),
    *("get_host_task_events", "add_vector_to_both_events"),
)
"""What native/ordering.hpp calls."""


class Api(ctypes.Structure):
    _fields_ = (
        ("event_type", py_object),
        ("memory_type", py_object),
        ("local_type", py_object),
        ("fork_message", py_object),
        ("order_managers", py_object),
        ("manager_type", py_object),
        ("behind_manager_type", py_object),
        ("event_of", c_void_p),
        ("copy_event", c_void_p),
        ("address_of", c_void_p),
        ("queue_of", c_void_p),
        ("unwrap_queue", c_void_p),
        ("usm_array_type", py_object),
        ("dpnp_array_type", py_object),
    )


class _UsmArray(ctypes.Structure):
    _fields_ = (
        ("head", c_void_p * 3),
        ("address", c_void_p),
        ("dimensions", c_int),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", c_void_p),
        ("type_number", c_int),
        ("flags", c_int),
        ("memory", c_void_p),
    )


@cache
def api() -> Api:
    from dpctl import SyclEvent, _sycl_event, _sycl_queue
    from dpctl.memory import _memory
    from dpctl.utils import _order_manager

    manager_type = _order_manager._SequentialOrderManager
    return Api(
        SyclEvent,
        _memory._Memory,
        Local,
        forks.MESSAGE,
        _order_manager.SequentialOrderManager,
        manager_type,
        type("BehindOrderManager", (manager_type,), {"__slots__": ()}),
        _exported(_sycl_event, "SyclEvent_GetEventRef"),
        _exported(_sycl_event, "SyclEvent_Make"),
        _exported(_memory, "Memory_GetUsmPointer"),
        _exported(_memory, "Memory_GetQueueRef"),
        _exported(_sycl_queue, "SyclQueue_GetQueueRef"),
    )


def check_order_manager(queue: Any) -> None:
    """Refuse a dpctl with whose pending events launches could not be ordered."""
    import dpctl.utils

    with suppress(AttributeError):
        manager = dpctl.utils.SequentialOrderManager[queue]
        state = vars(manager).get("_state")
        is_kept = manager is dpctl.utils.SequentialOrderManager[queue]
        is_known = isinstance(manager, dpctl.utils._order_manager._SequentialOrderManager)
        if is_kept and is_known and all(hasattr(state, name) for name in _STATE_METHODS):
            return
    raise RuntimeError(
        f"dpctl {dpctl.__version__} keeps its pending events in a way that sycl_bench does not "
        "know, so launches could race with dpnp's work; install dpctl 0.22"
    )


def load_kernel(queue: Any, spirv: bytes, entry: str) -> Any:
    """As a dpctl.SyclKernel. After 0.22, dpctl.compiler replaces dpctl.program."""
    if find_spec("dpctl.compiler"):
        build = import_module("dpctl.compiler").create_kernel_bundle_from_spirv
    else:
        build = import_module("dpctl.program").create_program_from_spirv
    return build(queue, spirv).get_sycl_kernel(entry)


def learn_array_type(value: Any) -> bool:
    """Whether `value` is an array of dpnp or dpctl, which the native code reads from now on."""
    if (dpnp := sys.modules.get("dpnp")) and isinstance(value, dpnp.ndarray):
        api().dpnp_array_type = dpnp.ndarray
        value = value.get_array()
    found = [each for each in type(value).__mro__ if each.__name__ == "usm_ndarray"]
    if not found:
        return False
    fields = _UsmArray.from_address(id(value))
    seen = (fields.address or 0, fields.dimensions, fields.type_number, fields.memory)
    if seen != (address_of(value), value.ndim, value.dtype.num, id(value.usm_data)):
        raise RuntimeError(
            "this dpnp lays its arrays out in a way that prepare does not know; use bind"
        )
    api().usm_array_type = found[0]
    return True


def _exported(module: Any, name: str) -> int:
    """The address of a function in a Cython module's C interface."""
    name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_of = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsule = module.__pyx_capi__[name]
    return int(pointer_of(capsule, name_of(capsule)))
