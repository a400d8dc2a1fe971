// Checking one call's arguments and writing them into the kernel object.
// This only accepts or rejects. After a rejection, launcher/prepared.py words the error.
#pragma once

#include "dpctl_api.hpp"

#include <cmath>
#include <numeric>

namespace sycl_bench {

// What one argument may be. Mirrored in launcher/prepared.py.
struct Rule {
  enum Kind : std::int64_t { memory, local, integer, real, complex, structure };
  Kind kind;
  std::int64_t offset, size_bytes;
  // For memory, by numpy's type number: the element's size, or 0 where that type does not fit.
  std::uint8_t element_bytes[32];
  std::int64_t dimensions; // of an exported array, which goes with its shape. Otherwise 0.
  bool strided, padded;
  std::int64_t least;
  std::uint64_t most;
  PyObject *scalar_types; // a frozenset of numpy's
};

struct UsedMemory {
  Reference memory;
  sycl::queue *queue; // the one that it was allocated on
  bool is_raw;
};

class Packer {
public:
  Packer(const sycl::queue &queue, UserKernel &kernel) : queue(queue), kernel(kernel) {}

  std::vector<UsedMemory> used;
  std::uint64_t local_bytes = 0;

  bool pack(const Rule &rule, PyObject *value) {
    if (rule.kind == Rule::memory)
      return memory(rule, value);
    if (rule.kind == Rule::local)
      return local(rule, value);
    const PyObject *type = value->type;
    if (type == &PyLong_Type || type == &PyBool_Type)
      return rule.kind == Rule::integer ? integer(rule, value) : floating(rule, value);
    if (type == &PyFloat_Type || (type == &PyComplex_Type && rule.kind == Rule::complex))
      return floating(rule, value);
    return numpy_scalar(rule, value);
  }

private:
  template <class Value>
  void put(std::int64_t &offset, Value value) {
    std::memcpy(kernel.arguments + offset, &value, sizeof value);
    offset += sizeof value;
  }

  bool integer(const Rule &rule, PyObject *value) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    const std::uint64_t bits = overflow ? PyLong_AsUnsignedLongLong(value) : number;
    if (overflow && failed())
      return false;
    std::memcpy(kernel.arguments + rule.offset, &bits, rule.size_bytes);
    return !overflow && number < 0 ? number >= rule.least : bits <= rule.most;
  }

  bool floating(const Rule &rule, PyObject *value) {
    if (rule.kind != Rule::real && rule.kind != Rule::complex)
      return false;
    const double real = PyComplex_RealAsDouble(value);
    if (real == -1 && failed())
      return false;
    std::int64_t offset = rule.offset;
    if (rule.kind == Rule::real)
      return put_float(offset, real, rule.size_bytes);
    return put_float(offset, real, rule.size_bytes / 2) &&
           put_float(offset, PyComplex_ImagAsDouble(value), rule.size_bytes / 2);
  }

  bool put_float(std::int64_t &offset, double number, std::int64_t size_bytes) {
    const auto put_as = [&](auto rounded) {
      put(offset, rounded);
      return std::isfinite(double(rounded)) || !std::isfinite(number);
    };
    return size_bytes == 8   ? put_as(number)
           : size_bytes == 4 ? put_as(float(number))
                             : put_as(sycl::half(float(number)));
  }

  bool numpy_scalar(const Rule &rule, PyObject *value) {
    if (PySet_Contains(rule.scalar_types, value->type) != 1)
      return false;
    if (rule.kind == Rule::structure || rule.kind == Rule::complex) {
      const Reference dtype = attribute(value, PYTHON_NAME("dtype"));
      if (PyObject_IsTrue(attribute(dtype.get(), PYTHON_NAME("hasobject")).get()))
        return false;
    }
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, 0) != 0)
      throw PythonError{};
    const bool fits =
        rule.padded ? view.size_bytes <= rule.size_bytes : view.size_bytes == rule.size_bytes;
    if (fits)
      std::memcpy(kernel.arguments + rule.offset, view.bytes, view.size_bytes);
    PyBuffer_Release(&view);
    return fits;
  }

  bool memory(const Rule &rule, PyObject *value) {
    Reference inner;
    if (value->type != dpctl->usm_array_type && is_a(value, dpctl->dpnp_array_type)) {
      inner = attribute(value, PYTHON_NAME("_array_obj"));
      value = inner.get();
    }
    if (is_a(value, dpctl->usm_array_type)) {
      const auto &array = *reinterpret_cast<const UsmArray *>(value);
      return (rule.strided || array.is_in_c_order()) && put_array(rule, array, array.address) &&
             use(array.memory, false);
    }
    if (rule.dimensions || !is_a(value, dpctl->memory_type))
      return false;
    std::int64_t offset = rule.offset;
    put(offset, dpctl->address_of(value));
    return use(value, true);
  }

  bool local(const Rule &rule, PyObject *value) {
    if (value->type != dpctl->local_type)
      return false;
    const Reference packed = attribute(value, PYTHON_NAME("_packed"));
    // Its size in bytes, its type number, its dimensions, and then its shape.
    const auto *fields = reinterpret_cast<const std::int64_t *>(PyBytes_AsString(packed.get()));
    if (!fields)
      throw PythonError{};
    UsmArray array{};
    array.type_number = fields[1];
    array.dimensions = fields[2];
    array.shape = fields + 3;
    array.flags = 1;
    local_bytes += fields[0];
    return put_array(rule, array, fields[0]);
  }

  // numba-dpex passes: elements, their size, the pointer, the shape, and strides in bytes.
  template <class Pointer>
  bool put_array(const Rule &rule, const UsmArray &array, Pointer pointer) {
    if (unsigned(array.type_number) >= std::size(rule.element_bytes))
      return false;
    const std::int64_t element_bytes = rule.element_bytes[array.type_number];
    const int dimensions = rule.dimensions;
    if (!element_bytes || (dimensions && dimensions != array.dimensions))
      return false;
    std::int64_t offset = rule.offset;
    if (dimensions) {
      put(offset, product(array.shape, array.shape + dimensions));
      put(offset, element_bytes);
    }
    put(offset, pointer);
    for (int axis = 0; axis < dimensions; ++axis)
      put(offset, array.shape[axis]);
    for (int axis = 0; axis < dimensions; ++axis)
      put(offset, element_bytes * stride(array, axis));
    return true;
  }

  static std::int64_t stride(const UsmArray &array, int axis) {
    if (array.is_in_c_order())
      return product(array.shape + axis + 1, array.shape + array.dimensions);
    return array.strides ? array.strides[axis] : product(array.shape, array.shape + axis);
  }

  static std::int64_t product(const std::int64_t *begin, const std::int64_t *end) {
    return std::accumulate(begin, end, std::int64_t(1), std::multiplies<>());
  }

  bool use(PyObject *memory, bool is_raw) {
    sycl::queue *own = dpctl->queue_of(memory);
    if (*own != queue) {
      const sycl::context context = queue.get_context();
      if (own->get_context() != context)
        return false;
      if (own->get_device() != queue.get_device() &&
          sycl::get_pointer_type(dpctl->address_of(memory), context) == sycl::usm::alloc::device)
        return false;
    }
    used.push_back({shared(memory), own, is_raw});
    return true;
  }

  static bool is_a(PyObject *value, PyObject *type) {
    return value->type == type || (type && PyType_IsSubtype(value->type, type));
  }

  static bool failed() {
    const bool is_set = PyErr_Occurred();
    PyErr_Clear();
    return is_set;
  }

  const sycl::queue &queue;
  UserKernel &kernel;
};

} // namespace sycl_bench
