// The native side of sycl_bench.Kernel, one build for all kernels. It runs in the user's process
// on the user's dpctl queue, and needs nothing from the core library.
// A launch is a built-in function, because a ctypes call would add a third to its cost.
#include "lifetimes.hpp"
#include "ordering.hpp"

#include <pthread.h>

using namespace sycl_bench;

namespace {

// What `prepare` adds to a binding. Mirrored in launcher/prepared.py, which keeps it alive.
struct Signature {
  const Rule *rules;
  ssize_t count;
  std::uint64_t most_local_bytes;
  PyObject *recheck; // raises the fault in a list of arguments, or returns them in plainer types
};

struct Binding {
  sycl::queue queue;
  UserLaunch launch;
  bool direct, in_order;
  const Signature *signature;
  Reference queue_object;
  BehindMark mark{};

  void launched() {
    if (in_order)
      mark.set(queue_object.get());
  }
};

bool is_forked = false;
Lifetimes &lifetimes = *new Lifetimes; // never destroyed: by then Python is gone

// Host tasks may need the GIL, so no wait holds it.
struct WithoutGil {
  PyThreadState *thread = PyEval_SaveThread();
  ~WithoutGil() { PyEval_RestoreThread(thread); }
};

// On false, a Python error is set.
template <class Call>
bool guarded(const Call &call) {
  if (is_forked)
    return PyErr_Format(PyExc_RuntimeError, "%U", dpctl->fork_message);
  try {
    call();
    return true;
  } catch (const std::exception &error) {
    return PyErr_Format(PyExc_RuntimeError, "the SYCL runtime refused: %s", error.what());
  } catch (const PythonError &) {
    return false;
  }
}

PyObject *none_if(bool succeeded) {
  return succeeded ? Py_BuildValue("") : nullptr;
}

// `self` is a tuple: the binding's address, and the Python object that owns it.
Binding &binding_of(PyObject *self) {
  return *static_cast<Binding *>(PyLong_AsVoidPtr(PyTuple_GetItem(self, 0)));
}

PyObject *launch_bound(PyObject *self, PyObject *) {
  Binding &binding = binding_of(self);
  return none_if(guarded([&] {
    if (const WithoutGil released; binding.direct)
      binding.launch.launch(binding.queue);
    else
      binding.launch.launch_by_handler(binding.queue);
    binding.launched();
  }));
}

PyObject *submit_bound(PyObject *self, PyObject *arguments, PyObject *keywords) {
  Binding &binding = binding_of(self);
  const char *const names[] = {"depends", nullptr};
  PyObject *depends = nullptr;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:launch", names, &depends))
    return nullptr;
  std::optional<sycl::event> event;
  const bool submitted = guarded([&] {
    Events after;
    if (depends)
      append_events(depends, after);
    if (const WithoutGil released; binding.direct)
      event = binding.launch.submit_after(binding.queue, after);
    else
      event = binding.launch.submit_by_handler(binding.queue, after);
    binding.launched();
  });
  return submitted ? dpctl->copy_event(&*event) : nullptr;
}

// False if an argument does not fit. It holds the GIL throughout, as dpctl's submissions do.
bool try_launch(Binding &binding, PyObject *const *arguments, ssize_t count) {
  const Signature &signature = *binding.signature;
  if (count != signature.count)
    return false;
  UserLaunch launch = binding.launch;
  Packer packer(binding.queue, launch.kernel);
  packer.used.reserve(count);
  for (ssize_t index = 0; index < count; ++index)
    if (!packer.pack(signature.rules[index], arguments[index]))
      return false;
  if (packer.local_bytes > signature.most_local_bytes)
    return false;

  std::vector<UsedMemory> &used = packer.used;
  const auto is_on_queue = [&](const UsedMemory &each) { return *each.queue == binding.queue; };
  std::optional<sycl::event> event;
  if (!binding.mark.is_set() || !std::all_of(used.begin(), used.end(), is_on_queue))
    event = submit_ordered(launch, binding.queue, binding.queue_object.get(), used,
                           lifetimes.launches_of_other_threads(used));
  else if (lifetimes.holds_all(used))
    launch.launch(binding.queue);
  else // new memory may be a temporary, which an event of its own frees soonest
    event = launch.submit_after(binding.queue, {});
  lifetimes.hold(used, binding.queue, event);
  binding.launched();
  lifetimes.sweep();
  return true;
}

PyObject *launch_prepared(PyObject *self, PyObject *const *arguments, ssize_t count) {
  Binding &binding = binding_of(self);
  return none_if(guarded([&] {
    if (try_launch(binding, arguments, count))
      return;
    const Reference given = owned(PyList_New(0));
    for (ssize_t index = 0; index < count; ++index)
      if (PyList_Append(given.get(), arguments[index]) != 0)
        throw PythonError{};
    const Reference plainer =
        owned(PyObject_CallFunctionObjArgs(binding.signature->recheck, given.get(), nullptr));
    std::vector<PyObject *> again;
    for (ssize_t index = 0; index < PyTuple_Size(plainer.get()); ++index)
      again.push_back(PyTuple_GetItem(plainer.get(), index));
    if (!try_launch(binding, again.data(), again.size())) {
      PyErr_Format(PyExc_TypeError, "these arguments cannot be passed: %R", given.get());
      throw PythonError{};
    }
  }));
}

PyObject *sweep(PyObject *, PyObject *) {
  return none_if(is_forked || guarded([] { lifetimes.sweep(); }));
}

PyObject *state_of_behind(PyObject *, PyObject *manager) {
  Reference state;
  guarded([&] { state = catch_up(manager); });
  return state.release();
}

// In the order of `_Style` in launcher/launch.py.
PyMethodDef launches[] = {
    {"launch", reinterpret_cast<void *>(launch_bound), METH_NOARGS,
     "Submit the kernel once, with no event."},
    {"launch", reinterpret_cast<void *>(submit_bound), METH_VARARGS | METH_KEYWORDS,
     "Submit the kernel to run after `depends`, and return its SyclEvent."},
    {"launch", reinterpret_cast<void *>(launch_prepared), METH_FASTCALL,
     "Submit the kernel with these arguments, in order with dpnp's work on them."}};
PyMethodDef sweeper{"sweep", reinterpret_cast<void *>(sweep), METH_VARARGS,
                    "Free the memory that only finished launches still hold."};
PyMethodDef state_getter{"_state", reinterpret_cast<void *>(state_of_behind), METH_O,
                         "The pending events, with one for the launches that had none."};

void finish(Binding &binding) {
  const std::vector<Lifetimes::Held> held = lifetimes.take(binding.queue);
  std::vector<sycl::queue> queues{binding.queue};
  for (const Lifetimes::Held &each : held) // a launch leaves a barrier on another queue's memory
    if (const sycl::queue &own = *dpctl->queue_of(each.memory.get()); own != queues.back())
      queues.push_back(own);
  const WithoutGil released;
  for (sycl::queue &queue : queues)
    queue.wait();
}

} // namespace

extern "C" {

// Returns the function for gc.callbacks, and the getter of a marked manager's `_state`.
EXPORT PyObject *sycl_bench_start(const DpctlApi *api) {
  dpctl = api;
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return Py_BuildValue("NN", PyCFunction_NewEx(&sweeper, nullptr, nullptr),
                       PyCFunction_NewEx(&state_getter, nullptr, nullptr));
}

// `signature` is null for a launch with fixed arguments.
EXPORT Binding *sycl_bench_bind(PyObject *queue_object, const KernelSource *source,
                                const void *arguments, const std::size_t *sizes, int size_count,
                                bool direct, const Signature *signature) {
  Binding *binding = nullptr;
  guarded([&] {
    const UserLaunch launch(describe(*source), arguments, {sizes, sizes + size_count});
    const sycl::queue &queue = *dpctl->unwrap_queue(queue_object);
    binding =
        new Binding{queue, launch, direct, queue.is_in_order(), signature, shared(queue_object)};
  });
  return binding;
}

EXPORT PyObject *sycl_bench_function(PyObject *self, int style) {
  return PyCFunction_NewEx(&launches[style], self, nullptr);
}

EXPORT void sycl_bench_wait(Binding *binding) {
  guarded([&] { finish(*binding); });
}

EXPORT void sycl_bench_release(Binding *binding) {
  guarded([&] {
    finish(*binding);
    delete binding;
  });
}
}
