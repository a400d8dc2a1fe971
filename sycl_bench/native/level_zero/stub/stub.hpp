// A Level Zero GPU that is not there. Built as libze_loader.so.1, it stands in for the loader and
// the driver under the runtime's real adapters.
//
// Device memory is host memory, and every command is done by the time its call returns. No kernel
// runs: the counting and fill kernels are imitated, so that rows are verified as on a real device.
#pragma once

#include "../api.hpp"

#include <string>
#include <vector>

#define ZE_CALL extern "C" __attribute__((visibility("default"))) level_zero::Result

namespace level_zero {

// The one device and its driver. Their addresses are their handles.
inline char the_driver, the_device, the_context;

// Records a call that the stub does not implement, for the row's failure to name.
Result unsupported(const char *call);

// Like a real GPU's, this clock is not the host's.
uint64_t device_nanoseconds();

struct Event {
  bool timed = false;
  uint64_t signalled_nanoseconds = 0;
};

inline void signal(Event *event) {
  if (event && event->timed)
    event->signalled_nanoseconds = device_nanoseconds();
}

struct Kernel {
  enum class Kind { counting, local, fill, other };

  std::string name;
  Kind kind;
  // The first eight bytes of each argument, as last set.
  std::vector<uint64_t> arguments;
  uint32_t group_items = 1;
};

// What one launch does to memory.
struct Effect {
  uint32_t *count = nullptr;
  uint8_t *fill = nullptr;
  size_t fill_bytes = 0;
  uint8_t fill_value = 0;

  void operator()() const;
};

// `arguments` has the address of each value, or is null for those that were set on the kernel.
Effect effect_of(const Kernel &kernel, void *const *arguments, size_t items);

// Answers a call that lists handles or properties: first their number, then the items.
template <class Item, class Fill>
Result enumerate(uint32_t available, uint32_t *count, Item *items, const Fill &fill) {
  if (*count == 0 || *count > available)
    *count = available;
  for (uint32_t index = 0; items && index < *count; ++index)
    fill(items[index], index);
  return ZE_RESULT_SUCCESS;
}

// An object that the stub keeps no state for still needs a handle of its own.
inline Result create_handle(Handle *handle) {
  *handle = new char;
  return ZE_RESULT_SUCCESS;
}

inline Result destroy_handle(Handle handle) {
  delete static_cast<char *>(handle);
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero
