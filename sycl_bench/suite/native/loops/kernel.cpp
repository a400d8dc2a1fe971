// Independent nd_range launches.
#include "../counter.hpp"

void sycl_bench_loop(const Options &options, Loop &loop) {
  const Counter counter(options);
  loop = counted_loop(options, counter, counter.launch());
}
