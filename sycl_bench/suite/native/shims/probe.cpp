// Preloaded into the untimed probe process, to count the command groups that reach a handler.
// libsycl calls handler::finalize through its PLT, so a definition loaded earlier sees each one.
#include "finalize.hpp"

#include <atomic>

static std::atomic<long> calls;

void before_finalize() {
  ++calls;
}

extern "C" __attribute__((visibility("default"))) long sycl_bench_handler_calls() {
  return calls;
}
