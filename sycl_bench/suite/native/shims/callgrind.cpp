// Tells callgrind where submitting begins and ends.
#include "callgrind.hpp"

#define EXPORT extern "C" __attribute__((visibility("default")))

using namespace callgrind;

// Start-up and compiling kernels run much faster uninstrumented.
EXPORT void sycl_bench_instrument(int on) {
  ask(on ? start_instrumenting : stop_instrumenting);
}

// Each dump holds the calling thread's costs and calls since submitting began.
EXPORT void sycl_bench_observe(int submitting) {
  ask(submitting ? zero : dump);
}
