// Requests to callgrind, which do nothing without it. The sequence is valgrind's fixed x86-64
// convention, spelt out because some distributions ship valgrind without its headers.
#pragma once

#include <cstdint>

namespace callgrind {

enum Request : std::uint64_t {
  dump = 0x43540000,
  zero,
  dump_as = dump + 3,
  start_instrumenting,
  stop_instrumenting
};

inline void ask(Request request, const char *label = nullptr) {
  volatile std::uint64_t arguments[6] = {request, reinterpret_cast<std::uint64_t>(label)};
  std::uint64_t result = 0;
  __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                   "xchgq %%rbx, %%rbx"
                   : "+d"(result)
                   : "a"(arguments)
                   : "cc", "memory");
}

} // namespace callgrind
