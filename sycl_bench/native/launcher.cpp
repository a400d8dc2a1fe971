// The native side of sycl_bench.Kernel, built once for each kernel. It runs in the user's process
// on the user's dpctl queue, and needs nothing from the core library.
// A launch is a built-in function, because a ctypes call would add a third to its cost.
#include "python_abi.hpp"
#include "user_kernel.hpp"

using namespace sycl_bench;

namespace {

using Events = std::vector<sycl::event>;

// dpctl.SyclEvent, and two functions of dpctl's C API. Mirrored in launcher/launch.py.
struct EventApi {
  PyObject *type;
  sycl::event *(*unwrap)(PyObject *);
  PyObject *(*wrap_copy)(sycl::event *);
};

struct Binding {
  sycl::queue queue;
  std::function<void(sycl::queue &)> launch;
  std::function<sycl::event(sycl::queue &, const Events &)> submit;
  EventApi events{};
};

// Runs `call` without the GIL, which host tasks may need. On false, a Python error is set.
template <class Call>
bool guarded(const Call &call) {
  std::optional<std::string> message;
  PyThreadState *thread = PyEval_SaveThread();
  try {
    call();
  } catch (const std::exception &error) {
    message = error.what();
  }
  PyEval_RestoreThread(thread);
  if (message)
    PyErr_Format(PyExc_RuntimeError, "the SYCL runtime refused: %s", message->c_str());
  return !message;
}

template <class Launch>
Binding *bind_launch(const sycl::queue &queue, const Launch &launch, bool direct) {
  if (direct)
    return new Binding{queue, [=](sycl::queue &queue) { launch.launch(queue, 0); },
                       [=](sycl::queue &queue, const Events &after) {
                         return queue.parallel_for(launch.range, after, launch.kernel);
                       }};
  return new Binding{queue,
                     [=](sycl::queue &queue) {
                       oneapi::submit(queue, [&](sycl::handler &cgh) { launch.record(cgh, 0); });
                     },
                     [=](sycl::queue &queue, const Events &after) {
                       return queue.submit([&](sycl::handler &cgh) {
                         cgh.depends_on(after);
                         launch.record(cgh, 0);
                       });
                     }};
}

// `self` is a tuple: the binding's address, and the Python object that owns it.
Binding &binding_of(PyObject *self) {
  return *static_cast<Binding *>(PyLong_AsVoidPtr(PyTuple_GetItem(self, 0)));
}

PyObject *launch(PyObject *self, PyObject *) {
  Binding &binding = binding_of(self);
  return guarded([&] { binding.launch(binding.queue); }) ? Py_BuildValue("") : nullptr;
}

bool collect(const EventApi &api, PyObject *depends, Events &after) {
  const std::unique_ptr<PyObject, void (*)(PyObject *)> tuple(PySequence_Tuple(depends), Py_DecRef);
  if (!tuple)
    return false;
  for (ssize_t index = 0; index < PyTuple_Size(tuple.get()); ++index) {
    PyObject *event = PyTuple_GetItem(tuple.get(), index);
    if (PyObject_IsInstance(event, api.type) != 1)
      return PyErr_Format(PyExc_TypeError, "depends holds %R, not a dpctl.SyclEvent", event);
    after.push_back(*api.unwrap(event));
  }
  return true;
}

PyObject *submit(PyObject *self, PyObject *arguments, PyObject *keywords) {
  Binding &binding = binding_of(self);
  const char *const names[] = {"depends", nullptr};
  PyObject *depends = nullptr;
  Events after;
  std::optional<sycl::event> event;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:launch", names, &depends) &&
      (!depends || collect(binding.events, depends, after)) &&
      guarded([&] { event = binding.submit(binding.queue, after); }))
    return binding.events.wrap_copy(&*event);
  return nullptr;
}

PyMethodDef eventless{"launch", reinterpret_cast<void *>(launch), METH_NOARGS,
                      "Submit the kernel once, with no event."};
PyMethodDef with_event{"launch", reinterpret_cast<void *>(submit), METH_VARARGS | METH_KEYWORDS,
                       "Submit the kernel to run after `depends`, and return its SyclEvent."};

} // namespace

extern "C" {

EXPORT Binding *sycl_bench_bind(const sycl::queue *queue, const char *spirv,
                                std::size_t spirv_bytes, const void *arguments,
                                const std::size_t *sizes, int size_count, bool direct) {
  Binding *binding = nullptr;
  guarded([&] {
    binding = with_launch({spirv, spirv_bytes}, arguments, {sizes, sizes + size_count},
                          [&](const auto &launch) { return bind_launch(*queue, launch, direct); });
  });
  return binding;
}

// With null `events`, the function is eventless.
EXPORT PyObject *sycl_bench_function(PyObject *self, const EventApi *events) {
  if (events)
    binding_of(self).events = *events;
  return PyCFunction_NewEx(events ? &with_event : &eventless, self, nullptr);
}

EXPORT void sycl_bench_wait(Binding *binding) {
  guarded([&] { binding->queue.wait(); });
}

EXPORT void sycl_bench_release(Binding *binding) {
  if (guarded([&] { binding->queue.wait(); }))
    guarded([&] { delete binding; });
}
}
