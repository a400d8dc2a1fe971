// Names a part of a program for `sycl-bench profile`. Copy this file: there is nothing to link, and
// without the profiler a region does nothing.
//
//   { const sycl_bench::Region region("solve"); solve(queue); }
#pragma once

// A plain weak reference would be fixed at null in a program that is not position independent.
#if defined(__x86_64__) && defined(__linux__) && !defined(__SYCL_DEVICE_ONLY__)
#define SYCL_BENCH_FIND(name, to)                                                                  \
  __asm__(".weak " name "\nmovq " name "@GOTPCREL(%%rip), %0" : "=r"(to))
#else
#define SYCL_BENCH_FIND(name, to)
#endif

namespace sycl_bench {

class Region {
public:
  explicit Region(const char *name) {
    void (*begin)(const char *) = nullptr;
    SYCL_BENCH_FIND("sycl_bench_region_begin", begin);
    SYCL_BENCH_FIND("sycl_bench_region_end", end);
    if (begin)
      begin(name);
  }
  Region(const Region &) = delete;
  Region &operator=(const Region &) = delete;
  ~Region() {
    if (end)
      end();
  }

private:
  void (*end)() = nullptr;
};

} // namespace sycl_bench
