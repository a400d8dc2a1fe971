// Unified shared memory of all three kinds, as host memory that the stub keeps a list of.
#include "../emulation/emulation.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sys/mman.h>

namespace level_zero {
namespace {

constexpr size_t page_bytes = 4096;

struct Allocation {
  char *base = nullptr;
  size_t bytes = 0;
  uint32_t type = ZE_MEMORY_TYPE_UNKNOWN;
  uint32_t access = 0; // of virtual memory, as last set on any part of it
};

std::mutex mutex;
// By base address. Never destroyed, since the adapters free memory as they unload.
auto &allocations = *new std::map<const void *, Allocation>;

Result add(uint32_t type, void *memory, size_t bytes) {
  const std::lock_guard lock(mutex);
  allocations[memory] = {static_cast<char *>(memory), bytes, type};
  return ZE_RESULT_SUCCESS;
}

Result allocate(uint32_t type, size_t bytes, size_t alignment, void **memory) {
  note_call("zeMemAlloc");
  if (posix_memalign(memory, std::max(alignment, page_bytes), bytes) != 0)
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  return add(type, *memory, bytes);
}

Result release(void *memory) {
  note_call("zeMemFree");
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

Result set_access(const void *address, uint32_t access) {
  const char *const base = allocation_at(address).base;
  if (!base)
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  const std::lock_guard lock(mutex);
  allocations[base].access = access;
  return ZE_RESULT_SUCCESS;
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
  note_call(__func__);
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

ZE_CALL zeVirtualMemQueryPageSize(Handle, Handle, size_t, size_t *bytes) {
  *bytes = page_bytes;
  return ZE_RESULT_SUCCESS;
}

// A reserved range is usable at once, and takes host memory only where it is touched.
ZE_CALL zeVirtualMemReserve(Handle, const void *start, size_t bytes, void **memory) {
  *memory = mmap(on_host(start), bytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return *memory == MAP_FAILED ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                               : add(ZE_MEMORY_TYPE_DEVICE, *memory, bytes);
}

ZE_CALL zeVirtualMemFree(Handle, const void *memory, size_t bytes) {
  const std::lock_guard lock(mutex);
  const bool freed = allocations.erase(memory) && munmap(on_host(memory), bytes) == 0;
  return freed ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

ZE_CALL zeVirtualMemMap(Handle, const void *memory, size_t, Handle, size_t, uint32_t access) {
  return set_access(memory, access);
}

ZE_CALL zeVirtualMemUnmap(Handle, const void *memory, size_t) {
  return set_access(memory, 0);
}

ZE_CALL zeVirtualMemSetAccessAttribute(Handle, const void *memory, size_t, uint32_t access) {
  return set_access(memory, access);
}

ZE_CALL zeVirtualMemGetAccessAttribute(Handle, const void *memory, size_t bytes, uint32_t *access,
                                       size_t *bytes_alike) {
  *access = allocation_at(memory).access;
  *bytes_alike = bytes;
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero
