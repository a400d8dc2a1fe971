// dpctl's and dpnp's objects, as their C interfaces show them. Mirrored in launcher/dpctl_api.py.
#pragma once

#include "python_abi.hpp"
#include "user_kernel.hpp"

namespace sycl_bench {

struct DpctlApi {
  PyObject *event_type, *memory_type, *local_type, *fork_message;
  PyObject *order_managers, *manager_type, *behind_manager_type; // see ordering.hpp
  sycl::event *(*event_of)(PyObject *);
  PyObject *(*copy_event)(const sycl::event *);
  void *(*address_of)(PyObject *memory);
  sycl::queue *(*queue_of)(PyObject *memory);
  sycl::queue *(*unwrap_queue)(PyObject *);
  // Null until the first array has been seen, since dpnp is optional.
  PyObject *usm_array_type, *dpnp_array_type;
};

inline const DpctlApi *dpctl = nullptr;

// A usm_ndarray.
struct UsmArray {
  PyObject head;
  void *methods, *address;
  int dimensions;
  const std::int64_t *shape, *strides; // in elements, or null where the array is contiguous
  int type_number, flags;
  PyObject *memory;

  bool is_in_c_order() const { return flags & 1; }
};

inline void append_events(PyObject *sequence, Events &events) {
  const Reference tuple = owned(PySequence_Tuple(sequence));
  for (ssize_t index = 0; index < PyTuple_Size(tuple.get()); ++index) {
    PyObject *event = PyTuple_GetItem(tuple.get(), index);
    if (PyObject_IsInstance(event, dpctl->event_type) != 1) {
      PyErr_Format(PyExc_TypeError, "depends holds %R, not a dpctl.SyclEvent", event);
      throw PythonError{};
    }
    events.push_back(*dpctl->event_of(event));
  }
}

} // namespace sycl_bench
