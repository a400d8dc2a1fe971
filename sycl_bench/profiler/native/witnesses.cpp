// What happens inside a call. This relies on the runtime's private interface: libsycl reaches all
// of these functions through its PLT, and the return address tells which of its own is calling.
#include "profile.hpp"

#include <pthread.h>

namespace profile {

std::atomic<long> pending_host_tasks, kernels_built;

namespace {

constexpr std::uint8_t kernel_type = 1, host_task_type = 14; // of sycl::detail::CGType

Call *submission() {
  return current_call && current_call->submits() ? current_call : nullptr;
}

// The handler's copy of the name may be gone before the call is counted.
void see_kernel(Call &call, const void *group) {
  if (!kernel_name_offset)
    return;
  const char *name = field(group, kernel_name_offset);
  // Since 2026.2 a free function is launched by its description alone.
  if (!(name && *name) && call.kernel_info) {
    name = field(call.kernel_info, 0);
    call.seen |= free_function;
  }
  if (name && !call.kernel)
    call.kernel = interned(name);
  if (field(group, kernel_object_offset))
    call.seen |= kernel_object;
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

#define FINALIZE SYCL "7handler8finalizeEv"

// Every release returns the result through a hidden first argument.
EXPORT void *finalize(void *result, void *group) __asm__(FINALIZE);
void *finalize(void *result, void *group) {
  static Lazy<void *(void *, void *)> real(FINALIZE);
  static Lazy<unsigned(void *)> type_of("_ZNK4sycl3_V17handler7getTypeEv");
  if (Call *call = submission()) {
    const unsigned type = (*type_of)(group);
    // The runtime adds commands of its own around a kernel with a stream or a reduction.
    if (!(call->seen & handler) || type == kernel_type)
      call->command_type = type;
    if (type == kernel_type)
      see_kernel(*call, group);
    call->seen |= handler;
    call->is_finalizing_host_task = type == host_task_type;
  }
  return (*real)(result, group);
}

#define SET_KERNEL_INFO SYCL "7handler22setDeviceKernelInfoPtrEPNS0_6detail16DeviceKernelInfoE"

EXPORT void set_kernel_info(void *group, const void *info) __asm__(SET_KERNEL_INFO);
void set_kernel_info(void *group, const void *info) {
  static Lazy<void(void *, const void *)> real(SET_KERNEL_INFO);
  if (Call *call = submission())
    call->kernel_info = info;
  (*real)(group, info);
}

// What a command group function uses.
#define DEFINE(function, name, flag)                                                               \
  EXPORT Function function __asm__(name);                                                          \
  Word function(TEN_WORDS) {                                                                       \
    static Lazy<Function> real(name);                                                              \
    if (Call *call = submission())                                                                 \
      call->seen |= flag;                                                                          \
    return (*real)(a, b, c, d, e, f, g, h, i, j);                                                  \
  }
#define WITNESS(name, flag) DEFINE(NUMBERED(witness_, __COUNTER__), name, flag)
#define ASSOCIATE SYCL "7handler20associateWithHandlerEPNS0_6detail"

#define ASSOCIATE_ACCESSOR ASSOCIATE "16AccessorBaseHostENS0_6access6targetE"

EXPORT void associate(void *group, const void *given, int target) __asm__(ASSOCIATE_ACCESSOR);
void associate(void *group, const void *given, int target) {
  static Lazy<void(void *, const void *, int)> real(ASSOCIATE_ACCESSOR);
  if (Call *call = submission()) {
    call->seen |= accessor;
    see_accessor(*call, given);
  }
  (*real)(group, given, target);
}

WITNESS(ASSOCIATE "28SampledImageAccessorBaseHostENS0_12image_targetE", accessor)
WITNESS(ASSOCIATE "30UnsampledImageAccessorBaseHostENS0_12image_targetE", accessor)
WITNESS(SYCL "6detail21LocalAccessorBaseHostC2ENS0_5rangeILi3EEEiiRKNS0_13property_listE",
        local_accessor)
WITNESS(SYCL "6streamC1EmmRNS0_7handlerE", stream)
WITNESS(SYCL "6streamC1EmmRNS0_7handlerERKNS0_13property_listE", stream)
WITNESS(SYCL "7handler17use_kernel_bundleERKNS0_13kernel_bundleILNS0_12bundle_stateE2EEE",
        kernel_object)

// Scheduler::addCG takes the graph's lock once for each command. Scheduler::removeMemoryObject
// takes it only when it has waited for a buffer's commands.
EXPORT int lock_for_writing(pthread_rwlock_t *) __asm__("pthread_rwlock_wrlock");
int lock_for_writing(pthread_rwlock_t *lock) {
  static Lazy<int(pthread_rwlock_t *), next_function> real("pthread_rwlock_wrlock");
  if (add_command_group.holds(__builtin_return_address(0)))
    see_scheduler();
  if (remove_buffer.holds(__builtin_return_address(0)) && current_call &&
      current_call->entry == Entry::buffer_release)
    current_call->entry = Entry::buffer_wait;
  return (*real)(lock);
}

// Scheduler::NotifyHostTaskCompletion unlocks it once the task's dependents are enqueued.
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
  if (create_kernel.holds(__builtin_return_address(0))) {
    if (!current_call)
      see_build_outside_calls();
    ++kernels_built;
  }
  pthread_cond_broadcast(condition);
}

} // namespace profile
