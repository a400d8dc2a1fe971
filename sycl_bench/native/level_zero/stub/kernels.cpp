// Kernels' arguments, and the imitation of the kernels whose results rows check.
#include "stub.hpp"

#include <cstring>

namespace level_zero {
namespace {

template <class Value>
Value argument(const Kernel &kernel, void *const *given, size_t index) {
  Value value;
  std::memcpy(&value, given ? given[index] : &kernel.arguments[index], sizeof value);
  return value;
}

// As in kernels/count.hpp, a launch counts only if the arguments 1, 2, 3... arrived.
Effect counting(const Kernel &kernel, void *const *given) {
  for (size_t index = 1; index < kernel.arguments.size(); ++index)
    if (argument<uint32_t>(kernel, given, index) != index)
      return {};
  return {argument<uint32_t *>(kernel, given, 0)};
}

// A pointer and a byte. Where a SYCL compiler has rounded the range up, the true one comes first.
Effect filling(const Kernel &kernel, void *const *given, size_t items) {
  const size_t last = kernel.arguments.size() - 1;
  return {nullptr, argument<uint8_t *>(kernel, given, last - 1),
          last > 1 ? argument<size_t>(kernel, given, 0) : items,
          argument<uint8_t>(kernel, given, last)};
}

uint32_t largest_divisor(uint32_t items) {
  uint32_t size = 256;
  while (items % size != 0)
    size /= 2;
  return size;
}

} // namespace

Effect effect_of(const Kernel &kernel, void *const *arguments, size_t items) {
  if (kernel.kind == Kernel::Kind::counting && !kernel.arguments.empty())
    return counting(kernel, arguments);
  // Its first argument is the whole counting kernel, which begins with its pointer.
  if (kernel.kind == Kernel::Kind::local && !kernel.arguments.empty())
    return {argument<uint32_t *>(kernel, arguments, 0)};
  if (kernel.kind == Kernel::Kind::fill && kernel.arguments.size() >= 2)
    return filling(kernel, arguments, items);
  return {};
}

void Effect::operator()() const {
  if (count)
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
  if (fill)
    std::memset(fill, fill_value, fill_bytes);
}

ZE_CALL zeKernelDestroy(Kernel *kernel) {
  delete kernel;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelGetProperties(Kernel *kernel, ze_kernel_properties_t *properties) {
  properties->numKernelArgs = kernel->arguments.size();
  properties->maxSubgroupSize = 32;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSetArgumentValue(Kernel *kernel, uint32_t index, size_t bytes, const void *value) {
  if (index >= kernel->arguments.size())
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  uint64_t &kept = kernel->arguments[index];
  kept = 0;
  if (!value) // local memory, or a null pointer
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

ZE_CALL zeKernelSetGroupSize(Kernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
  kernel->group_items = x * y * z;
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSuggestGroupSize(Kernel *, uint32_t items_x, uint32_t, uint32_t, uint32_t *x,
                                 uint32_t *y, uint32_t *z) {
  *x = largest_divisor(items_x);
  *y = *z = 1;
  return ZE_RESULT_SUCCESS;
}

// The imitated kernels can reach all memory, and take no notice of their items' ids.
ZE_CALL zeKernelSetIndirectAccess(Kernel *, uint32_t) {
  return ZE_RESULT_SUCCESS;
}

ZE_CALL zeKernelSetGlobalOffsetExp(Kernel *, uint32_t, uint32_t, uint32_t) {
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero
