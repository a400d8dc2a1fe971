// Lists the calls that a stub driver takes in place of the real one, while a route is observed.
// A time measured on a stub carries over to a device only if these calls stay the same.
#pragma once

#include <atomic>
#include <pthread.h>
#include <string>

namespace driver_calls {

inline std::atomic<pthread_t> watched_thread;
inline std::string &names = *new std::string;

[[gnu::cold, gnu::noinline]] inline void add(const char *name) {
  if (watched_thread == pthread_self())
    names.append(name).append("\n");
}

inline void note(const char *name) {
  if (watched_thread.load(std::memory_order_relaxed))
    add(name);
}

// Called when the calling thread begins (1) and ends (0) submitting. Gives a line for each call
// since it began.
extern "C" [[gnu::used, gnu::visibility("default")]] inline const char *
sycl_bench_stub_watch(int submitting) {
  watched_thread = submitting ? pthread_self() : 0;
  if (submitting)
    names.clear();
  return names.c_str();
}

} // namespace driver_calls
