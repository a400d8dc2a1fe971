// Tells callgrind where submitting begins and ends. The request sequence is valgrind's fixed
// x86-64 convention, spelt out because some distributions ship valgrind without its headers.
#include <cstdint>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

enum Request : std::uint64_t { dump = 0x43540000, zero, start_instrumenting = dump + 4, stop };

void ask(Request request) {
  volatile std::uint64_t arguments[6] = {request};
  std::uint64_t result = 0;
  __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                   "xchgq %%rbx, %%rbx"
                   : "+d"(result)
                   : "a"(arguments)
                   : "cc", "memory");
}

} // namespace

// Start-up and compiling kernels run much faster uninstrumented.
EXPORT void sycl_bench_instrument(int on) {
  ask(on ? start_instrumenting : stop);
}

// Each dump holds the calling thread's costs and calls since submitting began.
EXPORT void sycl_bench_observe(int submitting) {
  ask(submitting ? zero : dump);
}
