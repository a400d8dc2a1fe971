// Unified shared memory of all three kinds, as host memory that the stub keeps a list of.
#include "stub.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

namespace level_zero {
namespace {

constexpr size_t page_bytes = 4096;

struct Allocation {
  char *base = nullptr;
  size_t bytes = 0;
  uint32_t type = ZE_MEMORY_TYPE_UNKNOWN;
};

std::mutex mutex;
// By base address. Never destroyed, since the adapters free memory as they unload.
auto &allocations = *new std::map<const void *, Allocation>;

Result allocate(uint32_t type, size_t bytes, size_t alignment, void **memory) {
  if (posix_memalign(memory, std::max(alignment, page_bytes), bytes) != 0)
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  const std::lock_guard lock(mutex);
  allocations[*memory] = {static_cast<char *>(*memory), bytes, type};
  return ZE_RESULT_SUCCESS;
}

Result release(void *memory) {
  const std::lock_guard lock(mutex);
  if (allocations.erase(memory) == 0)
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  std::free(memory);
  return ZE_RESULT_SUCCESS;
}

// Empty for memory that is not ours.
Allocation allocation_at(const void *address) {
  const std::lock_guard lock(mutex);
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return {};
  const Allocation &found = std::prev(after)->second;
  return address < found.base + found.bytes ? found : Allocation{};
}

} // namespace

ZE_CALL zeMemAllocHost(Handle, const void *, size_t bytes, size_t alignment, void **memory) {
  return allocate(ZE_MEMORY_TYPE_HOST, bytes, alignment, memory);
}

ZE_CALL zeMemAllocDevice(Handle, const void *, size_t bytes, size_t alignment, Handle,
                         void **memory) {
  return allocate(ZE_MEMORY_TYPE_DEVICE, bytes, alignment, memory);
}

ZE_CALL zeMemAllocShared(Handle, const void *, const void *, size_t bytes, size_t alignment, Handle,
                         void **memory) {
  return allocate(ZE_MEMORY_TYPE_SHARED, bytes, alignment, memory);
}

ZE_CALL zeMemFree(Handle, void *memory) {
  return release(memory);
}

ZE_CALL zeMemFreeExt(Handle, const void *, void *memory) {
  return release(memory);
}

ZE_CALL zeMemGetAllocProperties(Handle, const void *address,
                                ze_memory_allocation_properties_t *properties, Handle *device) {
  const Allocation found = allocation_at(address);
  properties->type = found.type;
  properties->id = reinterpret_cast<std::uintptr_t>(found.base);
  properties->pageSize = page_bytes;
  const bool on_device = found.type == ZE_MEMORY_TYPE_DEVICE || found.type == ZE_MEMORY_TYPE_SHARED;
  if (device)
    *device = on_device ? &the_device : nullptr;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeMemGetAddressRange(Handle, const void *address, void **base, size_t *bytes) {
  const Allocation found = allocation_at(address);
  if (base)
    *base = found.base;
  if (bytes)
    *bytes = found.bytes;
  return found.base ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

// Host memory is always resident.
ZE_CALL zeContextMakeMemoryResident(Handle, Handle, void *, size_t) {
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeContextEvictMemory(Handle, Handle, void *, size_t) {
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero
