// A Level Zero GPU that is not there. Built as libze_loader.so.1 together with ../emulation, it
// stands in for the loader and the driver under the runtime's real adapters.
//
// Device memory is host memory, and a handle is the address of its object's state.
#pragma once

#include "../../../../native/shims/driver_calls.hpp"
#include "../api.hpp"

#define PASS(...) note_call(__func__, __VA_ARGS__)
#define ANSWER_HERE(name) note_call(name)

namespace level_zero {

constexpr bool above_driver = false;

// The one device and its driver. Their addresses are their handles.
inline char the_driver, the_device, the_context;

template <class... Unused>
void note_call(const char *name, const Unused &...) {
  driver_calls::note(name);
}

// Records a call that the stub does not implement, for the row's failure to name.
Result unsupported(const char *call);

// An object that the stub keeps no state for still needs a handle of its own.
template <class State = char>
Result create(Handle *handle, State state = {}) {
  *handle = new State(std::move(state));
  return ZE_RESULT_SUCCESS;
}

template <class State>
State *state_of(Handle handle) {
  return static_cast<State *>(handle);
}

template <class State = char>
Result destroy(Handle handle) {
  delete state_of<State>(handle);
  return ZE_RESULT_SUCCESS;
}

inline char *on_host(const void *pointer) {
  return static_cast<char *>(const_cast<void *>(pointer));
}

// Answers a call that lists handles or properties: first their number, then the items.
template <class Item, class Fill>
Result enumerate(uint32_t available, uint32_t *count, Item *items, const Fill &fill) {
  if (*count == 0 || *count > available)
    *count = available;
  for (uint32_t index = 0; items && index < *count; ++index)
    fill(items[index], index);
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero
