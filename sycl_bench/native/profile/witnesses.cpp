// What happens inside a call. This relies on the runtime's private interface: libsycl reaches all
// of these functions through its PLT, and the return address tells which of its own is calling.
#include "profile.hpp"

#include <pthread.h>

namespace profile {

std::atomic<long> pending_host_tasks, kernels_built;

namespace {

constexpr std::uint8_t host_task_type = 14; // sycl::detail::CGType::CodeplayHostTask

Call *submission() {
  return current_call && current_call->submits() ? current_call : nullptr;
}

void see_accessor() {
  if (Call *call = submission())
    call->seen |= accessor;
}

void see_scheduler() {
  Call *call = submission();
  if (!call) {
    if (Header *log = log_header())
      ++log->stray_commands;
    return;
  }
  call->seen |= scheduler;
  if (pending_host_tasks > 0)
    call->seen |= pending_host_task;
  ++call->commands;
  if (call->is_finalizing_host_task)
    ++pending_host_tasks;
}

// The runtime has host tasks of its own, which were never counted as pending.
void see_host_task_end() {
  long pending = pending_host_tasks;
  while (pending > 0 && !pending_host_tasks.compare_exchange_weak(pending, pending - 1)) {
  }
}

} // namespace

#define FINALIZE "_ZN4sycl3_V17handler8finalizeEv"

// Every release returns the result through a hidden first argument.
EXPORT void *finalize(void *result, void *group) __asm__(FINALIZE);
void *finalize(void *result, void *group) {
  static Lazy<void *(void *, void *)> real(FINALIZE);
  static Lazy<unsigned(void *)> type_of("_ZNK4sycl3_V17handler7getTypeEv");
  if (Call *call = submission()) {
    const unsigned type = (*type_of)(group);
    // A kernel with a stream is followed by a host task, which prints.
    if (!(call->seen & handler))
      call->command_type = type;
    call->seen |= handler;
    call->is_finalizing_host_task = type == host_task_type;
  }
  return (*real)(result, group);
}

#define ACCESSOR(function, parameters)                                                             \
  EXPORT void function(void *, void *, int) __asm__(ASSOCIATE parameters);                         \
  void function(void *group, void *object, int target) {                                           \
    static Lazy<void(void *, void *, int)> real(ASSOCIATE parameters);                             \
    see_accessor();                                                                                \
    (*real)(group, object, target);                                                                \
  }
#define ASSOCIATE "_ZN4sycl3_V17handler20associateWithHandlerEPNS0_6detail"

ACCESSOR(buffer_accessor, "16AccessorBaseHostENS0_6access6targetE")
ACCESSOR(sampled_image_accessor, "28SampledImageAccessorBaseHostENS0_12image_targetE")
ACCESSOR(unsampled_image_accessor, "30UnsampledImageAccessorBaseHostENS0_12image_targetE")

// Scheduler::addCG takes the graph's lock once for each command.
EXPORT int lock_for_writing(pthread_rwlock_t *) __asm__("pthread_rwlock_wrlock");
int lock_for_writing(pthread_rwlock_t *lock) {
  static Lazy<int(pthread_rwlock_t *), next_function> real("pthread_rwlock_wrlock");
  if (add_command_group.holds(__builtin_return_address(0)))
    see_scheduler();
  return (*real)(lock);
}

// Scheduler::NotifyHostTaskCompletion lets go of it when all behind the task has been enqueued.
EXPORT int unlock(pthread_rwlock_t *) __asm__("pthread_rwlock_unlock");
int unlock(pthread_rwlock_t *lock) {
  static Lazy<int(pthread_rwlock_t *), next_function> real("pthread_rwlock_unlock");
  if (complete_host_task.holds(__builtin_return_address(0)))
    see_host_task_end();
  return (*real)(lock);
}

// ProgramManager::getOrCreateKernel wakes other threads only when it has built a kernel.
// libstdc++ may be out of reach of RTLD_NEXT, and its own function is this one broadcast.
EXPORT void notify_all(pthread_cond_t *) __asm__("_ZNSt18condition_variable10notify_allEv");
void notify_all(pthread_cond_t *condition) {
  if (create_kernel.holds(__builtin_return_address(0)))
    ++kernels_built;
  pthread_cond_broadcast(condition);
}

} // namespace profile
