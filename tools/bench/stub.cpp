// Stands in front of the real Level Zero loader, over Intel's driver in its no-hardware mode.
// That mode executes nothing, so launches are counted here. Every other function is found in the
// real loader, which this library depends on. The build defines REAL_LOADER, its path.
#include "../sycl_bench/native/level_zero/api.hpp"

#include <atomic>
#include <dlfcn.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

using namespace level_zero;

namespace {

std::atomic<uint32_t> launches;

template <class Function>
Function *real(const char *name) {
  return reinterpret_cast<Function *>(dlsym(dlopen(REAL_LOADER, RTLD_LAZY), name));
}

} // namespace

EXPORT uint32_t sycl_bench_stub_launches() {
  return launches;
}

EXPORT Result zeCommandListAppendLaunchKernel(Handle list, Handle kernel, const void *groups,
                                              Handle event, uint32_t wait_count, Handle *waits) {
  static const auto call = real<decltype(zeCommandListAppendLaunchKernel)>(__func__);
  ++launches;
  return call(list, kernel, groups, event, wait_count, waits);
}

EXPORT Result zeCommandListAppendLaunchKernelWithArguments(Handle list, Handle kernel,
                                                           ze_group_count_t groups,
                                                           ze_group_size_t size, void **arguments,
                                                           const void *next, Handle event,
                                                           uint32_t wait_count, Handle *waits) {
  static const auto call = real<decltype(zeCommandListAppendLaunchKernelWithArguments)>(__func__);
  ++launches;
  return call(list, kernel, groups, size, arguments, next, event, wait_count, waits);
}

// Debian's driver is built without the simulator that would answer this, and v2 needs it.
EXPORT Result zeContextMakeMemoryResident(Handle, Handle, void *, size_t) {
  return ZE_RESULT_SUCCESS;
}
