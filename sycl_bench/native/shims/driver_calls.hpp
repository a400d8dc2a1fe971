// Counts the calls that a stub driver takes in place of the real one, while a route is observed.
// A time measured on a stub carries over to a device only if these calls stay the same.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <thread>
#include <utility>

namespace driver_calls {

inline std::atomic<std::thread::id> watched_thread;
inline auto &counts = *new std::map<std::string, long>;

[[gnu::cold, gnu::noinline]] inline void add(const char *name) {
  if (watched_thread == std::this_thread::get_id())
    ++counts[name];
}

inline void note(const char *name) {
  if (watched_thread.load(std::memory_order_relaxed) != std::thread::id())
    add(name);
}

// Told when the calling thread begins (1) and ends (0) submitting. The caller clears the counts.
extern "C" [[gnu::used, gnu::visibility("default")]] inline std::map<std::string, long> *
sycl_bench_stub_watch(int submitting) {
  watched_thread = submitting ? std::this_thread::get_id() : std::thread::id();
  return &counts;
}

} // namespace driver_calls
