// Launches, and the effects of the kernels whose results rows check. No other kernel has any.
#include "emulation.hpp"

#include <cstring>

namespace level_zero {
namespace {

// By the names of the committed SPIR-V, and by those that a SYCL compiler gives the same kernels.
Kernel::Kind kind_of(const std::string &name, size_t parameters) {
  const auto has = [&](const char *part) { return name.find(part) != std::string::npos; };
  if (parameters >= 1 && (has("ZTS5GroupILi") || has("ZTS5RangeILi") || has("ZTS4TaskILi") ||
                          has("10sycl_bench10count_with") || has("__sycl_kernel_count_")))
    return Kernel::Kind::counting;
  if (parameters >= 1 &&
      (has("ZTS11LocalKernel") || has("ThroughGroupMemory") || has("WithKernelHandler")))
    return Kernel::Kind::local;
  if (parameters == 1 && has("10sycl_bench10CountLarge"))
    return Kernel::Kind::large;
  if (parameters >= 2 && (has("__usmfillIhE") || has("7handler4fillIhE")))
    return Kernel::Kind::fill;
  return Kernel::Kind::other;
}

// `given` has the address of each value, or is null for those that were set on the kernel.
template <class Value>
Value argument(const Kernel &kernel, void *const *given, size_t index) {
  Value value;
  std::memcpy(&value, given ? given[index] : &kernel.arguments[index], sizeof value);
  return value;
}

// As in kernels/large.hpp: a pointer, and then words that count down to 1.
bool arrived_whole(const void *large_argument) {
  const auto *countdown = static_cast<const uint32_t *>(large_argument) + 2;
  return countdown[0] != 0 && countdown[countdown[0] - 1] == 1;
}

// As in kernels/count.hpp, a launch counts only if the arguments 1, 2, 3... arrived. The local
// kernel's first argument is a whole counting kernel, which begins with its pointer.
bool counts(const Kernel &kernel, void *const *given) {
  if (kernel.kind == Kernel::Kind::large)
    return given ? arrived_whole(given[0]) : kernel.arguments[0] != 0;
  if (kernel.kind != Kernel::Kind::counting)
    return kernel.kind == Kernel::Kind::local;
  for (size_t index = 1; index < kernel.arguments.size(); ++index)
    if (argument<uint32_t>(kernel, given, index) != index)
      return false;
  return true;
}

Result launch(Handle list, const Kernel &kernel, void *const *given, const ze_group_count_t &groups,
              size_t group_items, Handle event) {
  if (counts(kernel, given)) {
    auto *count = reinterpret_cast<uint32_t *>(on_host(argument<void *>(kernel, given, 0)));
    return append(list, event, [=] { __atomic_fetch_add(count, 1, __ATOMIC_RELAXED); });
  }
  if (kernel.kind != Kernel::Kind::fill)
    return append(list, event, [] {});
  // A pointer and a byte. Where a SYCL compiler has rounded the range up, the true one comes first.
  const size_t last = kernel.arguments.size() - 1;
  const size_t items = group_items * groups.groupCountX * groups.groupCountY * groups.groupCountZ;
  const size_t bytes = last > 1 ? argument<size_t>(kernel, given, 0) : items;
  char *const memory = on_host(argument<void *>(kernel, given, last - 1));
  const auto byte = argument<uint8_t>(kernel, given, last);
  return append(list, event, [=] { std::memset(memory, byte, bytes); });
}

} // namespace

Kernel make_kernel(const std::string &name, size_t parameters) {
  return {name, kind_of(name, parameters), std::vector<uint64_t>(parameters)};
}

ZE_CALL zeKernelDestroy(Handle kernel) {
  destroy<Kernel>(kernel);
  PASS(kernel);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSetArgumentValue(Handle kernel, uint32_t index, size_t bytes, const void *value) {
  PASS(kernel, index, bytes, value);
  std::vector<uint64_t> &arguments = state_of<Kernel>(kernel)->arguments;
  if (index >= arguments.size())
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  uint64_t &kept = arguments[index];
  kept = 0;
  if (!value) // local memory, or a null pointer
    return ZE_RESULT_SUCCESS;
  if (state_of<Kernel>(kernel)->kind == Kernel::Kind::large && !arrived_whole(value))
    return ZE_RESULT_SUCCESS;
  // Fixed sizes, so that the usual arguments cost no call into libc.
  if (bytes >= sizeof(uint64_t))
    std::memcpy(&kept, value, sizeof(uint64_t));
  else if (bytes == sizeof(uint32_t))
    std::memcpy(&kept, value, sizeof(uint32_t));
  else
    std::memcpy(&kept, value, bytes);
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSetGroupSize(Handle kernel, uint32_t x, uint32_t y, uint32_t z) {
  PASS(kernel, x, y, z);
  state_of<Kernel>(kernel)->group_items = x * y * z;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeCommandListAppendLaunchKernel(Handle list, Handle kernel, const ze_group_count_t *groups,
                                        Handle event, uint32_t wait_count, Handle *waits) {
  PASS(list, kernel, groups, event, wait_count, waits);
  const Kernel &state = *state_of<Kernel>(kernel);
  return launch(list, state, nullptr, *groups, state.group_items, event);
}

ZE_CALL zeCommandListAppendLaunchKernelWithArguments(Handle list, Handle kernel,
                                                     ze_group_count_t groups, ze_group_size_t size,
                                                     void **arguments, const void *next,
                                                     Handle event, uint32_t wait_count,
                                                     Handle *waits) {
  PASS(list, kernel, groups, size, arguments, next, event, wait_count, waits);
  const size_t group_items = size.groupSizeX * size.groupSizeY * size.groupSizeZ;
  return launch(list, *state_of<Kernel>(kernel), arguments, groups, group_items, event);
}

} // namespace level_zero
