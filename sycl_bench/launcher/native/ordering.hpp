// Placing a launch after the work that is pending on its arrays, and before later work.
//
// dpnp keeps the pending events of each queue in a dpctl.utils.SequentialOrderManager, and makes
// each operation depend on them. A launch does the same. This file uses that manager's private
// `_state`, whose calls run no Python code: no other thread can come between reading the pending
// events and adding the new one.
//
// An in-order queue is not enough. On a CPU, oneMKL runs many of dpnp's operations outside the
// queue, after those events alone. An event for each launch would double its cost, so the manager
// is marked as behind instead, by a subclass whose `_state` first calls `catch_up`.
#pragma once

#include "arguments.hpp"

#include <thread>

namespace sycl_bench {

inline Reference manager_of(PyObject *queue) {
  return owned(PyObject_GetItem(dpctl->order_managers, queue));
}

// Returns the manager's state, which then covers all that is on its queue.
inline Reference catch_up(PyObject *manager) {
  const Reference queue = attribute(manager, PYTHON_NAME("_sycl_bench_queue"));
  const sycl::event barrier = dpctl->unwrap_queue(queue.get())->ext_oneapi_submit_barrier();
  const Reference wrapped = owned(dpctl->copy_event(&barrier));
  set_attribute(manager, PYTHON_NAME("__class__"), dpctl->manager_type);
  Reference state = attribute(manager, PYTHON_NAME("_state"));
  call_method(state.get(), PYTHON_NAME("add_to_submitted_events"), wrapped.get());
  return state;
}

// The mark on the manager of one in-order queue.
class BehindMark {
public:
  // If set, dpnp has done nothing on the queue, in this thread, since the last launch.
  bool is_set() const {
    return weak_manager && thread == std::this_thread::get_id() &&
           PyWeakref_GetObject(weak_manager.get())->type == dpctl->behind_manager_type;
  }

  void set(PyObject *queue) {
    if (is_set())
      return;
    const Reference manager = manager_of(queue); // dpctl may have replaced it
    set_attribute(manager.get(), PYTHON_NAME("_sycl_bench_queue"), queue);
    set_attribute(manager.get(), PYTHON_NAME("__class__"), dpctl->behind_manager_type);
    weak_manager = owned(PyWeakref_NewRef(manager.get(), nullptr));
    thread = std::this_thread::get_id();
  }

private:
  // After 0.22, dpctl has a manager for each thread, and waits for its events as the thread ends
  // and frees it. A strong reference would prevent that wait.
  Reference weak_manager;
  std::thread::id thread;
};

// dpnp's pending events on one queue.
class PendingEvents {
public:
  explicit PendingEvents(PyObject *queue) : manager(manager_of(queue)) {}

  void append_to(Events &after) {
    state = attribute(manager.get(), PYTHON_NAME("_state"));
    const std::size_t before = after.size();
    append_events(call_method(state.get(), PYTHON_NAME("get_submitted_events")).get(), after);
    count = after.size() - before;
  }

  // `event` depends on all that `append_to` gave.
  void add(const sycl::event &event) {
    // More references than the manager's and ours mean that another thread is about to add to it.
    if (count >= most_kept && state->references == 2)
      forget_older();
    const Reference wrapped = owned(dpctl->copy_event(&event));
    call_method(state.get(), PYTHON_NAME("add_to_submitted_events"), wrapped.get());
  }

private:
  // The manager keeps an event until it completes, so each launch of a loop that runs ahead of the
  // device would depend on all before it. The newest event stands for them.
  void forget_older() {
    const Reference host_tasks = call_method(state.get(), PYTHON_NAME("get_host_task_events"));
    const Reference capacity = owned(Py_BuildValue("i", 16)), none = owned(PyList_New(0));
    state = owned(PyObject_CallFunctionObjArgs(state->type, capacity.get(), nullptr));
    call_method(state.get(), PYTHON_NAME("add_vector_to_both_events"), host_tasks.get(),
                none.get());
    set_attribute(manager.get(), PYTHON_NAME("_state"), state.get());
  }

  static constexpr std::size_t most_kept = 4;
  Reference manager, state;
  std::size_t count = 0;
};

// For any queue and any memory. `queue_object` is `queue` as dpctl's object. `after` holds any
// further events to wait for.
inline sycl::event submit_ordered(const UserLaunch &launch, sycl::queue &queue,
                                  PyObject *queue_object, const std::vector<UsedMemory> &used,
                                  Events after) {
  std::vector<sycl::queue> others;
  std::vector<PendingEvents> pending;
  bool has_raw_memory = false;
  pending.emplace_back(queue_object);
  for (const UsedMemory &each : used) {
    if (*each.queue == queue) {
      has_raw_memory |= each.is_raw;
    } else if (std::find(others.begin(), others.end(), *each.queue) == others.end()) {
      others.push_back(*each.queue);
      pending.emplace_back(attribute(each.memory.get(), PYTHON_NAME("sycl_queue")).get());
    }
  }

  for (sycl::queue &other : others)
    if (other.is_in_order())
      after.push_back(other.ext_oneapi_submit_barrier());
  for (PendingEvents &each : pending)
    each.append_to(after);
  const sycl::event event = launch.submit_after(queue, after);
  for (PendingEvents &each : pending)
    each.add(event);

  // dpnp waits for an array's own queue before it reads the array on the host.
  for (sycl::queue &other : others)
    other.submit([&](sycl::handler &cgh) {
      cgh.depends_on(event);
      cgh.ext_oneapi_barrier();
    });
  // A copy by one of dpctl's memory objects depends on no event.
  if (has_raw_memory && !queue.is_in_order())
    queue.ext_oneapi_submit_barrier();
  return event;
}

} // namespace sycl_bench
