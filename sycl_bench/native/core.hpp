// What every loop is written against. Each file in loops/ is built into a library of its own,
// which defines `sycl_bench_loop` and finds the rest in the core library. `choose_route` turns the
// flags into a call before any clock starts, and `Batch::figure` reports further numbers, with the
// unit in their name.
//
// Hazards for a new loop:
// - Threads that each wait on an out-of-order queue deadlock in the CPU driver. Join, then wait.
// - A process that exits with work pending aborts, or hangs on a blocked host task. Always drain.
// - Kernels on an out-of-order queue race, so count with an atomic.
// - On runtime 2025.3, if two modules in one worker launch the same kernel, the second misses the
//   kernel cache every time. Mark such an axis `own_worker`.
// - Too few kernel arguments silently reuse those of the last launch.
#pragma once

#include "core_api.hpp"

#include <sycl/sycl.hpp>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sycl_bench {

namespace oneapi = sycl::ext::oneapi::experimental;

// A case's flags and axes by name. A flag that does not apply is absent.
struct Options {
  std::map<std::string, std::string> values;

  const std::string &text(const std::string &name) const { return values.at(name); }
  std::size_t number(const std::string &name) const { return std::stoull(text(name)); }
  bool has(const std::string &name) const { return values.count(name) != 0; }
  bool on(const std::string &name) const { return has(name) && text(name) == "on"; }
  bool off(const std::string &name) const { return has(name) && text(name) == "off"; }
};

// Ends a case with a failure status, such as "wrong-result", in place of a figure.
struct EXPORT Fault : std::runtime_error {
  Fault(const char *status, const std::string &message) : runtime_error(message), status(status) {}
  const char *status;
};

inline std::int64_t now_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// One timed run of a loop: start(), the submissions, submitted(), the wait, completed().
class EXPORT Batch {
public:
  Batch(std::size_t count, const Callbacks &callbacks)
      : count(count), submissions(count), callbacks(callbacks) {}

  const std::size_t count; // as asked for
  std::size_t submissions; // what the times are divided by
  std::int64_t submit_nanoseconds = 0, complete_nanoseconds = 0;
  bool starts_turn = true, ends_turn = true;

  void start() {
    if (callbacks.observe)
      callbacks.observe(1);
    started = now_nanoseconds();
  }
  void submitted() {
    submit_nanoseconds += now_nanoseconds() - started;
    if (callbacks.observe)
      callbacks.observe(0);
  }
  void completed() { complete_nanoseconds += now_nanoseconds() - started; }
  void figure(const char *name, double value) const { callbacks.figure(name, value); }
  bool observed() const { return callbacks.observe != nullptr; }
  bool tracing() const { return callbacks.span != nullptr; }

  // The timed loop itself.
  template <class Submit>
  void repeat(std::size_t times, sycl::queue &queue, const Submit &submit) {
    if (tracing())
      for (std::size_t index = 0; index < times; ++index)
        trace("", queue, [&] { return submit(queue, index); });
    else
      for (std::size_t index = 0; index < times; ++index)
        submit(queue, index);
  }

  // The whole of a plain batch.
  template <class Submit>
  void time(std::size_t times, sycl::queue &queue, const Submit &submit) {
    start();
    repeat(times, queue, submit);
    submitted();
    queue.wait_and_throw();
    completed();
  }

  template <class Call>
  void trace(const char *label, const sycl::queue &queue, const Call &call) {
    std::optional<sycl::event> event;
    const std::int64_t begin = now_nanoseconds();
    if constexpr (std::is_void_v<decltype(call())>)
      call();
    else
      event = call();
    keep({label, queue, begin, now_nanoseconds(), std::move(event), 0});
  }

  void report_spans();

private:
  struct Span {
    const char *label;
    sycl::queue queue;
    std::int64_t begin, end;
    std::optional<sycl::event> event;
    long thread;
  };
  void keep(Span span);

  const Callbacks callbacks;
  std::int64_t started = 0;
  std::mutex spans_mutex;
  std::vector<Span> spans;
};

using Loop = std::function<void(Batch &)>;

EXPORT sycl::queue make_queue(const Options &options);
// For setting up and reading back, so that a measured queue sees only measured commands.
EXPORT sycl::queue &side_queue();
EXPORT std::string read_spirv(const std::string &path);
// Registers a file of kernels/spirv with the runtime, once in a process.
EXPORT void use_kernels(const std::string &file, const std::vector<std::string> &names);
EXPORT std::string kernel_spirv(const std::string &file);
// The launches that the stub driver has counted and not run, if it is in use.
EXPORT std::optional<std::uint32_t> stubbed_launches();

template <class T>
std::shared_ptr<T> device_array(std::size_t size) {
  T *memory = sycl::malloc_device<T>(size, side_queue());
  if (!memory)
    throw std::runtime_error("the device is out of memory");
  return {memory, [](T *memory) { sycl::free(memory, side_queue()); }};
}

} // namespace sycl_bench

extern "C" EXPORT void sycl_bench_loop(const sycl_bench::Options &, sycl_bench::Loop &);
