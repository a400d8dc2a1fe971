// The C interface of the core library, for the C++ worker. providers/binding.py mirrors it.
//
// No exception crosses it: a call returns false, and the status and the message then say why.
#pragma once

#include <cstddef>
#include <cstdint>

#define EXPORT __attribute__((visibility("default")))

namespace sycl_bench {

// How a batch reports to its caller.
struct Callbacks {
  // Called when submitting begins (1) and ends (0), for the route probe and the instruction
  // counter. Null in a timed process.
  void (*observe)(int submitting);
  void (*figure)(const char *name, double value);
  // Null unless tracing. The times are: host begin and end, then device submit, start and end,
  // which are 0 where the command has no profiled event.
  void (*span)(const char *label, long thread, int queue, const std::int64_t *nanoseconds);
};

struct Totals {
  std::int64_t submissions, submit_nanoseconds, complete_nanoseconds;
};

} // namespace sycl_bench

extern "C" {

EXPORT const char *sycl_bench_status();
EXPORT const char *sycl_bench_message();

// An empty filter leaves the choice to the runtime and ONEAPI_DEVICE_SELECTOR. If no device
// matches, the message lists those that there are.
EXPORT bool sycl_bench_open(const char *filter, const char *kernels, std::uint32_t (*launches)());
EXPORT bool sycl_bench_device(void (*report)(const char *backend, const char *type,
                                             const char *name, const char *driver,
                                             const char *platform, bool takes_spirv));
EXPORT bool sycl_bench_describe(void (*report)(bool has_fp64, const char *pci_address,
                                               const char *command_lists));

// `make` is a loop's sycl_bench_loop. `words` alternates names and values, and ends with a null.
EXPORT bool sycl_bench_prepare(void *make, const char **words, void **loop);
// Runs batches back to back, and fills one of `totals` for each.
EXPORT bool sycl_bench_run(void *loop, std::size_t count, int batches,
                           const sycl_bench::Callbacks *callbacks, sycl_bench::Totals *totals);
// A host task always takes a handler and the scheduler, so it shows whether a route probe works.
EXPORT bool sycl_bench_run_host_task();

// The memory lasts as long as the process.
EXPORT bool sycl_bench_allocate(std::size_t size_bytes, bool on_device, void **memory);
EXPORT bool sycl_bench_copy(void *to, const void *from, std::size_t size_bytes);
}
