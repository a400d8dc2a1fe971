// Preloaded, it adds a system call and an atomic instruction to handler::finalize.
#include "../../sycl_bench/suite/native/shims/finalize.hpp"

#include <sys/syscall.h>

static long entries;

__attribute__((noinline)) void before_finalize() {
  long number = SYS_getppid;
  __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
  __atomic_fetch_add(&entries, 1, __ATOMIC_SEQ_CST);
}
