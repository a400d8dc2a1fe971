// The calls that only the interposer needs. The build defines REAL_LOADER, the real loader's alias.
#include "../emulation/emulation.hpp"

#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <sys/mman.h>

namespace level_zero {
namespace {

constexpr char counter_based_event[] = "zexCounterBasedEventCreate2";
void *real_counter_based_event;

// The host cannot reach device memory, so each allocation has a shadow that holds its bytes.
struct Shadow {
  const char *base = nullptr;
  size_t bytes = 0;
  char *memory = nullptr;

  bool holds(const char *address) const { return size_t(address - base) < bytes; }
};

std::shared_mutex shadows_mutex;
// By base address, highest first. Never destroyed, since the adapters free memory as they unload.
auto &shadows = *new std::map<const void *, Shadow, std::greater<>>;
std::atomic<uint64_t> shadows_removed;

Result add_shadow(const void *base, size_t bytes) {
  const std::lock_guard lock(shadows_mutex);
  if (shadows.count(base)) // a module's global variable may be asked for again
    return ZE_RESULT_SUCCESS;
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  shadows[base] = {static_cast<const char *>(base), bytes, static_cast<char *>(memory)};
  return ZE_RESULT_SUCCESS;
}

void remove_shadow(const void *base) {
  const std::lock_guard lock(shadows_mutex);
  if (const auto removed = shadows.extract(base)) {
    munmap(removed.mapped().memory, removed.mapped().bytes);
    ++shadows_removed;
  }
}

} // namespace

void *real_function(const char *name) {
  if (std::strcmp(name, counter_based_event) == 0)
    return real_counter_based_event;
  return dlsym(dlopen(REAL_LOADER, RTLD_LAZY), name);
}

char *on_host(const void *pointer) {
  // Each thread remembers its last shadow, until any is removed.
  static thread_local std::pair<Shadow, uint64_t> remembered;
  auto &[last, removed_then] = remembered;
  const char *const address = static_cast<const char *>(pointer);
  if (!last.holds(address) || removed_then != shadows_removed) {
    const std::shared_lock lock(shadows_mutex);
    const auto found = shadows.lower_bound(pointer);
    if (found == shadows.end() || !found->second.holds(address))
      return const_cast<char *>(address);
    remembered = {found->second, shadows_removed};
  }
  return last.memory + (address - last.base);
}

ZE_CALL zeMemAllocDevice(Handle context, const void *wanted, size_t bytes, size_t alignment,
                         Handle device, void **memory) {
  PASS(context, wanted, bytes, alignment, device, memory);
  return add_shadow(*memory, bytes);
}

ZE_CALL zeMemFree(Handle context, void *memory) {
  remove_shadow(memory);
  PASS(context, memory);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeMemFreeExt(Handle context, const void *policy, void *memory) {
  remove_shadow(memory);
  PASS(context, policy, memory);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeVirtualMemReserve(Handle context, const void *start, size_t bytes, void **memory) {
  PASS(context, start, bytes, memory);
  return add_shadow(*memory, bytes);
}

ZE_CALL zeVirtualMemFree(Handle context, const void *memory, size_t bytes) {
  remove_shadow(memory);
  PASS(context, memory, bytes);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeModuleGetGlobalPointer(Handle module, const char *name, size_t *size, void **memory) {
  size_t bytes;
  PASS(module, name, &bytes, memory);
  if (size)
    *size = bytes;
  return memory ? add_shadow(*memory, bytes) : ZE_RESULT_SUCCESS;
}

// Debian builds the driver without the simulator that would answer this.
ZE_CALL zeContextMakeMemoryResident(Handle, Handle, void *, size_t) {
  ANSWER_HERE("zeContextMakeMemoryResident");
  return ZE_RESULT_SUCCESS;
}

// The driver maps the memory, and then fails to make it resident for the same reason.
ZE_CALL zeVirtualMemMap(Handle context, const void *memory, size_t bytes, Handle physical,
                        size_t offset, uint32_t access) {
  static void *const real = real_function(__func__);
  const Result result = call(real, context, memory, bytes, physical, offset, access);
  return result == ZE_RESULT_ERROR_UNINITIALIZED ? ZE_RESULT_SUCCESS : result;
}

ZE_CALL zeKernelCreate(Handle module, const ze_kernel_desc_t *wanted, Handle *kernel) {
  PASS(module, wanted, kernel);
  ze_kernel_properties_t properties{};
  properties.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES;
  call(real_function("zeKernelGetProperties"), *kernel, &properties);
  return create(kernel, make_kernel(wanted->pKernelName, properties.numKernelArgs));
}

ZE_CALL zeDeviceGetProperties(Handle device, ze_device_properties_t *properties) {
  PASS(device, properties);
  describe_clock(*properties);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeDriverGetExtensionFunctionAddress(Handle driver, const char *name, void **function) {
  PASS(driver, name, function);
  if (*function && std::strcmp(name, counter_based_event) == 0)
    real_counter_based_event =
        std::exchange(*function, reinterpret_cast<void *>(zexCounterBasedEventCreate2));
  return ZE_RESULT_SUCCESS;
}

// The IP version of the first device, which tells its family. 0 if there is no device.
extern "C" __attribute__((visibility("default"))) uint32_t sycl_bench_ip_version() {
  uint32_t one = 1;
  Handle driver = nullptr, device = nullptr;
  if (call(real_function("zeInit"), 0u) || call(real_function("zeDriverGet"), &one, &driver) ||
      !driver || call(real_function("zeDeviceGet"), driver, &one, &device) || !device)
    return 0;
  ze_device_ip_version_ext_t version{ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT, nullptr, 0};
  ze_device_properties_t properties{};
  properties.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
  properties.pNext = &version;
  zeDeviceGetProperties(device, &properties);
  return version.ipVersion;
}

} // namespace level_zero
