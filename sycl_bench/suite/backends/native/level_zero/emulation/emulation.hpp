// What a GPU would have done, done on the host: copies, fills, timestamps, and the effects of the
// kernels that rows verify. Every command is complete by the time its call returns.
//
// This folder is built twice. In the stub it is part of the driver. In the interposer, which the
// build marks with ABOVE_DRIVER, each call first goes on to Intel's driver.
#pragma once

#include "../api.hpp"

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#define ZE_CALL extern "C" __attribute__((visibility("default"))) level_zero::Result

// Each of these defines the following:
//   PASS(arguments)     hands the call to the driver, if there is one, and returns if that fails
//   ANSWER_HERE(name)   notes a call that no driver gets
//   create(out, state)  attaches state to the handle in *out, and in the stub makes that handle
//   state_of<State>(h)  that state; destroy<State>(h) drops it
//   on_host(pointer)    where the host keeps the bytes at an address of any kind
#ifdef ABOVE_DRIVER
#include "../interposer/interposer.hpp"
#else
#include "../stub/stub.hpp"
#endif

namespace level_zero {

// Like a real GPU's, this clock is not the host's.
inline uint64_t device_nanoseconds() {
  constexpr std::chrono::seconds ahead_of_host(3);
  const auto now = std::chrono::steady_clock::now().time_since_epoch() + ahead_of_host;
  return std::chrono::nanoseconds(now).count();
}

void describe_clock(ze_device_properties_t &device);

struct Event {
  bool timed = false;
  uint64_t signalled_nanoseconds = 0;
};

inline void signal(Handle handle) {
  if (Event *event = handle ? state_of<Event>(handle) : nullptr; event && event->timed)
    event->signalled_nanoseconds = device_nanoseconds();
}

ZE_CALL zexCounterBasedEventCreate2(Handle, Handle, const zex_counter_based_event_desc_t *,
                                    Handle *);

struct Kernel {
  enum class Kind { counting, local, large, fill, other };

  std::string name;
  Kind kind = Kind::other;
  // The first eight bytes of each argument, as last set.
  std::vector<uint64_t> arguments;
  uint32_t group_items = 1;
};

Kernel make_kernel(const std::string &name, size_t parameters);

// An immediate list acts at once. Any other records its commands, to act when it is executed.
struct List {
  bool immediate = true;
  std::vector<std::function<void()>> recorded;
  Handle capture = nullptr; // the graph that it records into
};

template <class Work>
Result append(Handle handle, Handle event, const Work &work) {
  if (event)
    note_call("an event to signal");
  const auto command = [=] {
    work();
    signal(event);
  };
  if (List *list = state_of<List>(handle); list && !list->immediate)
    list->recorded.push_back(command);
  else
    command();
  return ZE_RESULT_SUCCESS;
}

} // namespace level_zero
